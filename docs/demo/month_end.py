"""The demo's month-end chain, placed so that it is half done whenever the demo is made."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import yaml

DAYS = 5
LABELS = ["Finance", "Month end"]


def integrations(hour: datetime, history_days: int) -> Iterator[tuple[dict[str, Any], dict[str, Any], timedelta]]:
    """Each one's file, its schedule, and how long its runs take."""
    days = min(DAYS, history_days - 1)  # so that the first day is whole
    for entry in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()):
        due, deadline = (hour + timedelta(minutes=entry.get(name, 0)) for name in ("due", "deadline"))
        schedule = {
            "name": "During the close",
            "from": f"{due - timedelta(days=days):%Y-%m-%d %H:%M}",
            "rules": [{"kind": "simple", "days": {"every": 1}, "at": [f"{due:%H:%M}"]}],
            "wait_for": entry.get("wait_for"),
            "deadline": {"at": f"{deadline:%H:%M}"} if "deadline" in entry else None,
        }
        yield entry["file"], schedule, timedelta(minutes=entry["takes"])
