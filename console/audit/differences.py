"""An entry's before and after as lines that a person can read: each names one value, however deep it lies."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from console.common import exactjson

EMPTY: list[Any] = [None, "", []]
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?")


class ChangedValue(NamedTuple):
    label: str
    before: Any
    after: Any


def lines(changes: Mapping[str, Mapping[str, Any]]) -> list[ChangedValue]:
    return [
        line
        for field, change in changes.items()
        for line in _between(field.replace("_", " "), change["before"], change["after"])
    ]


def as_line(value: Any) -> str:
    """A stored value as one line of text."""
    if value in (None, "", [], {}):
        return "–"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else exactjson.encode(value).decode()


def _between(label: str, before: Any, after: Any) -> Iterator[ChangedValue]:
    old, new = _parts(before), _parts(after)
    if old is None or new is None:
        if before != after and not (before in EMPTY and after in EMPTY):
            yield ChangedValue(label, _worded(before), _worded(after))
        return
    if isinstance(after, list) and [name for name in old if name in new] != [name for name in new if name in old]:
        yield ChangedValue(f"{label} › order", list(old), list(new))
    for name in old | new:
        yield from _between(f"{label} › {name}", old.get(name), new.get(name))


def _parts(value: Any) -> dict[str, Any] | None:
    """What a value is made of, by name, or None for a plain one. Steps go by their id, so moving one changes none."""
    if value is None or isinstance(value, dict):
        return value or {}
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return None
    for key in ("id", "name", "date"):
        named = {str(item[key]): {f: v for f, v in item.items() if f != key} for item in value if key in item}
        if len(named) == len(value) and all(named.values()):
            return named
    return {str(number): item for number, item in enumerate(value, start=1)}


def _worded(value: Any) -> Any:
    if isinstance(value, str) and _TIME.fullmatch(value):
        with suppress(ValueError):
            time = datetime.fromisoformat(value)
            # One with no zone is a schedule's, and goes by that schedule's clock.
            return time if time.tzinfo else f"{time.day} {time:%b %Y, %H:%M:%S}"
    return ("yes" if value else "no") if isinstance(value, bool) else value
