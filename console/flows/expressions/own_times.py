"""`run` and `params` as expressions see them: with their times in the schedule's zone, for calendar work."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from console.common.times import EPOCH, in_zone
from console.flows.host import RunFacts

OWN_NAMES = frozenset({"run", "params"})

_TIMES = ("started_at", "event_time", "previous_event_time", "previous_success_time")


def is_utc(zone: str) -> bool:
    return zone == "UTC" or ZoneInfo(zone).utcoffset(None) == timedelta()


def own_names(run: RunFacts, parameters: Mapping[str, Any], from_records: Collection[str]) -> dict[str, Any]:
    """The parameters named in `from_records` stay in UTC, which is how a record's time with no zone is stored."""
    if is_utc(run.time_zone):
        return {"params": parameters, "run": run}
    zone = ZoneInfo(run.time_zone)
    times = {name: getattr(run, name) for name in _TIMES}

    def local(value: Any) -> Any:
        """A parameter that was given a bare date holds its midnight in UTC, and must stay that date."""
        if type(value) is not datetime or value == EPOCH or (value.time() == time() and value not in times.values()):
            return value
        return in_zone(value, zone)

    return {
        "params": {name: value if name in from_records else local(value) for name, value in parameters.items()},
        "run": replace(run, **{name: local(value) for name, value in times.items()}),
    }
