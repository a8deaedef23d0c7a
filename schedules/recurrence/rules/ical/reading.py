"""Reads an iCal expression as people type it, and refuses by name whatever is wrong with it."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, NamedTuple

from schedules.recurrence.clock import HOUR, MINUTE
from schedules.recurrence.fields import MONTHS, WEEKDAYS, quoted
from schedules.recurrence.rules.base import MAX_RULES, TOO_MANY

MAX_COUNT = 100_000
MAX_INTERVAL = 1_000_000_000
UNITS = {"SECONDLY": 1, "MINUTELY": MINUTE, "HOURLY": HOUR}
PERIODS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
FREQUENCIES = (*UNITS, *PERIODS)

_PART_ON_A_NEW_LINE = re.compile(r"\n(?= {0,40}(?:FREQ|INTERVAL|COUNT|UNTIL|WKST|BY[A-Z ]{3,10}) ?=)")
_IDLE_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # Between digits it stays, so that “1 2” is never taken for 12.
_NUMBER = re.compile(r"([+-]?)0*(\d{1,12})", re.ASCII)
_BYDAY = re.compile(r"([+-]?\d{1,12})?([A-Z]+)", re.ASCII)
_UNTIL = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)?(Z)?)?", re.ASCII)


class Recur(NamedTuple):
    """One rule's parts, under the RFC's names. BYDAY's entries are (position, weekday), with 0 for a plain one."""

    freq: str
    interval: int = 1
    total: int | None = None  # COUNT, whose name a tuple has already taken.
    until: datetime | None = None
    wkst: int = 0
    bysecond: tuple[int, ...] = ()
    byminute: tuple[int, ...] = ()
    byhour: tuple[int, ...] = ()
    byday: tuple[tuple[int, int], ...] = ()
    bymonthday: tuple[int, ...] = ()
    byyearday: tuple[int, ...] = ()
    byweekno: tuple[int, ...] = ()
    bymonth: tuple[int, ...] = ()
    bysetpos: tuple[int, ...] = ()

    @property
    def weekdays(self) -> list[int]:
        return [weekday for position, weekday in self.byday if not position]

    @property
    def numbered(self) -> list[tuple[int, int]]:
        return [entry for entry in self.byday if entry[0]]

    @property
    def counts_in_month(self) -> bool:
        """Whether 2MO is the month's second Monday, and not the year's."""
        return self.freq == "MONTHLY" or bool(self.bymonth)


@lru_cache(maxsize=4096)
def read(expression: str) -> tuple[Recur, ...]:
    text = " ".join(_PART_ON_A_NEW_LINE.sub(";", expression.upper()).split())
    if "DTSTART" in text:
        raise ValueError("Remove the DTSTART line, and put that date and time in From instead.")
    rules = [rule for rule in re.split(r"&(?:AMP;)?|RRULE ?:", text) if rule.strip("; ")] or [""]
    if len(rules) > MAX_RULES:
        raise ValueError(TOO_MANY)
    recurs = []
    for number, rule in enumerate(rules, start=1):
        try:
            recurs.append(_consistent(_recur(rule)))
        except ValueError as error:
            raise ValueError(f"Rule {number} of {len(rules)}: {error}" if len(rules) > 1 else str(error)) from None
    return tuple(recurs)


def _recur(rule: str) -> Recur:
    parts: dict[str, Any] = {}
    for part in filter(str.strip, rule.split(";")):
        name, equals, value = _IDLE_SPACE.sub("", part).partition("=")
        if not equals or re.search(r"\d", name):
            raise ValueError(f"{quoted(part.strip())} can't be read. Write each part as NAME=VALUE, with ; between.")
        if name not in _READERS:
            guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name[:20], _READERS, n=1))
            raise ValueError(f"iCal has no part called {quoted(name)}.{guess or f' Use {_PART_NAMES}.'}")
        if name in parts:
            remedy = "Put & between rules." if name == "FREQ" else "Give it once, with commas between any values."
            raise ValueError(f"{name} is given twice. {remedy}")
        if "=" in value:
            raise ValueError(f"A ; or & is missing in {quoted(part.strip())}. Put ; between parts and & between rules.")
        try:
            parts[name] = _READERS[name](value)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    if "FREQ" not in parts:
        raise ValueError("FREQ is missing. Start with how often it repeats, as in FREQ=DAILY;BYHOUR=8.")
    return Recur(**{"total" if name == "COUNT" else name.lower(): value for name, value in parts.items()})


def _consistent(recur: Recur) -> Recur:
    """Parts that the RFC keeps apart simply narrow each other. Only a number with nothing to count in is refused."""
    if recur.numbered and recur.freq not in ("MONTHLY", "YEARLY"):
        raise ValueError("A numbered BYDAY, such as 2MO, counts within a month or year. Use FREQ=MONTHLY or YEARLY.")
    if recur.byday and recur.counts_in_month and all(abs(position) > 5 for position, _ in recur.byday):
        raise ValueError("BYDAY counts from 1 to 5, or -1 to -5, within a month. A higher number never runs.")
    return recur


def _number(text: str, low: int, high: int, names: Mapping[str, int] = {}) -> int:
    match = _NUMBER.fullmatch(text)
    number = int(match[1] + match[2]) if match else names.get(text)
    if number is None or not low <= number <= high or (low < 0 and not number):
        allowed = f"1 to {high}, or -1 (the last) to {low}" if low < 0 else f"{low} to {high:,}"
        raise ValueError(f"must be a whole number from {allowed}, not {quoted(text)}.")
    return number


def _list(reader: Callable[..., Any], *limits: Any) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(sorted({reader(item, *limits) for item in text.rstrip(",").split(",")}))


def _frequency(text: str) -> str:
    if text not in FREQUENCIES:
        raise ValueError(f"must be one of {', '.join(FREQUENCIES)}, not {quoted(text)}.")
    return text


def _weekday(text: str) -> int:
    if text not in WEEKDAYS:
        raise ValueError(f"must be MO, TU, WE, TH, FR, SA or SU, not {quoted(text)}.")
    return WEEKDAYS[text]


def _byday(text: str) -> tuple[int, int]:
    position, name = match.groups() if (match := _BYDAY.fullmatch(text)) else (None, text)
    return _number(position, -53, 53) if position else 0, _weekday(name)


def _until(text: str) -> datetime:
    fault = ValueError(f"must be a date such as 20271231, or a time such as 20271231T180000Z, not {quoted(text)}.")
    if not (match := _UNTIL.fullmatch(text)):
        raise fault
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    if match[4] is None:
        hour, minute, second = 23, 59, 59
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC if match[7] else None)
    except ValueError:
        raise fault from None


_READERS: dict[str, Callable[[str], Any]] = {
    "FREQ": _frequency,
    "INTERVAL": partial(_number, low=1, high=MAX_INTERVAL),
    "COUNT": partial(_number, low=1, high=MAX_COUNT),
    "UNTIL": _until,
    "WKST": _weekday,
    "BYSECOND": _list(_number, 0, 59),
    "BYMINUTE": _list(_number, 0, 59),
    "BYHOUR": _list(_number, 0, 23),
    "BYDAY": _list(_byday),
    "BYMONTHDAY": _list(_number, -31, 31),
    "BYYEARDAY": _list(_number, -366, 366),
    "BYWEEKNO": _list(_number, -53, 53),
    "BYMONTH": _list(_number, 1, 12, MONTHS),
    "BYSETPOS": _list(_number, -366, 366),
}
_PART_NAMES = ", ".join(_READERS)
