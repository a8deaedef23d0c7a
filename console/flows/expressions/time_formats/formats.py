"""A time's format, which is understood whole or refused. In reading, no part of the text is ignored or guessed."""

import re
from collections import Counter
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from console.common.times import in_zone
from console.flows.expressions.time_formats.codes import CODES, FormatCode, read_zone
from console.flows.expressions.time_formats.tokens import BadFormat, FormatToken, parts_of, unknown
from console.flows.records.values import as_moment

MAX_LENGTH = 200
CENTURY = (
    "A two-digit year doesn't say its century. Add century=1900, 2000, or 1950 for the years 1950 to 2049, "
    'as in date("DD-MM-YY", century=1900), or use a conversion “Two-digit year”.'
)

_HOURS = frozenset({"hour", "hour of 12"})
_YEARS = frozenset({"year", "short year", "week's year"})
_FIXED_ZONE = re.compile(r"(?<![A-Za-z])(?:Z|UTC|GMT)(?![A-Za-z+-])|\+\d\d:?\d\d$|-(?:0\d|1[0-2]):[03]0$")
# For reading, each field needs one of these beside it.
_NEEDS = {
    "day": {"month"},
    "hour of 12": {"afternoon"},
    "afternoon": _HOURS,
    "minute": _HOURS,
    "second": {"minute"},
    "microsecond": {"second"},
    "week": {"week's year"},
    "week's year": {"week"},
}


class TimeFormat:
    def __init__(self, format: str) -> None:
        if len(format) > MAX_LENGTH:
            raise BadFormat(f"A time's format can be at most {MAX_LENGTH} characters long.")
        self._parts = parts_of(format)
        self._codes = [CODES[part.code] for part in self._parts if part.code]
        self._fields = {code.field for code in self._codes}
        self._pieces = [CODES[part.code].write if part.code else part.text for part in self._parts]
        self._zone = None if "zone" in self._fields else _fixed_zone(self._parts)
        self._check_minutes()

    @property
    def has_date(self) -> bool:
        return bool(self._fields & _YEARS)

    @property
    def is_bare_clock(self) -> bool:
        """Whether it writes a time of day and nothing that says in which zone."""
        return bool(self._fields & _HOURS) and not self._zone and "zone" not in self._fields

    @cached_property
    def strftime(self) -> str | None:
        """The same in strftime's codes, for reading a column at once."""
        pattern = "".join(f"%{part.code}" if part.code else part.text.replace("%", "%%") for part in self._parts)
        return pattern if bool(self._zone) == pattern.endswith("%SZ") else None

    def check_words(self) -> None:
        """A new format must quote its words. One in a stored version writes them as they are."""
        for part in self._parts:
            if part.unquoted:
                raise unknown(part.text)

    def _check_minutes(self) -> None:
        """%m and %M are easily mistaken for each other."""
        for before, between, part in zip(self._parts, self._parts[1:], self._parts[2:], strict=False):
            if part.code == "m" and between.text == ":" and before.code in ("H", "I"):
                raise BadFormat("In a time's format %m is the month. For minutes, write %M.")
        if "minute" in self._fields and self._fields & {"day", *_YEARS} and not self._fields & _HOURS:
            raise BadFormat("A time's format has minutes and no hour. For the month, write MM or %m.")

    def write(self, time: date) -> str:
        moment = as_moment(time)
        if self._zone and isinstance(time, datetime) and time.tzinfo:
            moment = in_zone(moment, self._zone)
        return "".join([piece if isinstance(piece, str) else piece(moment) for piece in self._pieces])

    def check_readable(self, century: int | None) -> None:
        if "short year" in self._fields and century is None:
            raise BadFormat(CENTURY)
        if century is not None and not 1000 <= century <= 9900:
            raise BadFormat("`century` is the first year that two digits may stand for, such as 1900 or 2000.")
        _ = self._pattern

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        fields = self._fields
        if not fields & _YEARS:
            raise BadFormat("A format for reading dates needs a year.")
        for field, others in _NEEDS.items():
            if field in fields and not fields & others:
                needed = "AM/PM" if field == "hour of 12" else f"the {min(others)}"
                raise BadFormat(f"A format for reading dates needs {needed} too, or the date would be a guess.")
        counts = Counter(code.field.removeprefix("short ").removesuffix(" of 12") for code in self._codes)
        if repeated := [field for field, count in counts.items() if count > 1]:
            raise BadFormat(f"A format for reading dates has the {repeated[0]} twice.")
        pattern = ""
        for is_number, run in groupby(self._parts, lambda part: bool(part.code and CODES[part.code].digits)):
            parts = list(run)
            pattern += _numbers([CODES[part.code] for part in parts]) if is_number else _others(parts)
        return re.compile(pattern, re.IGNORECASE | re.ASCII)

    def read(self, text: str, century: int | None = None) -> date:
        """Raises ValueError for text that is not a real date in this format."""
        self.check_readable(century)
        if not (match := self._pattern.fullmatch(text)):
            raise ValueError
        found = {code.field: code.read(piece) for code, piece in zip(self._codes, match.groups(), strict=True)}
        day = _day(found, century or 0)
        if not self._fields & {"zone", *_HOURS}:
            return day
        minute, second, microsecond = (found.get(field, 0) for field in ("minute", "second", "microsecond"))
        zone = found.get("zone", self._zone)
        return datetime(day.year, day.month, day.day, _hour(found), minute, second, microsecond, zone)


time_format = lru_cache(maxsize=256)(TimeFormat)


def _fixed_zone(parts: list[FormatToken]) -> tzinfo | None:
    """The zone that the format's own text names, as a Z at its end does."""
    text = "".join("0" if part.code else part.text for part in parts)
    named = _FIXED_ZONE.search(text)
    has_hour = any(part.code[-1:] in ("H", "I") for part in parts) or "00:00" in text
    try:
        return read_zone(named[0]) if named and has_hour else None
    except ValueError:
        return None


def _numbers(codes: list[FormatCode]) -> str:
    """Numbers that touch must have all their digits, or 2027111 could be 11 January or 1 November."""
    if len(codes) > 1 and sum(not code.padded for code in codes) > 1:
        raise BadFormat("In a format for reading dates, numbers that touch need all their digits, as in YYYYMMDD.")
    loose = [code.field not in _YEARS and (len(codes) == 1 or not code.padded) for code in codes]
    return "".join(
        rf"(\d{{{1 if is_loose else code.digits},{code.digits}}})" for code, is_loose in zip(codes, loose, strict=True)
    )


def _others(parts: list[FormatToken]) -> str:
    pattern = ""
    for is_code, run in groupby(parts, lambda part: bool(part.code)):
        if is_code:
            pattern += "".join(f"({CODES[part.code].pattern})" for part in run)
        else:
            words = re.split(r"\s+", "".join(part.text for part in run))
            pattern += "[\\s\xa0\u202f]+".join(map(re.escape, words))
    return pattern


def _day(found: dict[str, Any], century: int) -> date:
    if "short year" in found:
        found["year"] = century + (found["short year"] - century) % 100
    if "week" in found and "day" not in found:
        day = date.fromisocalendar(found["week's year"], found["week"], found.get("weekday", 1))
    elif "year" not in found:
        raise ValueError
    elif "day of the year" in found:
        day = date(found["year"], 1, 1) + timedelta(found["day of the year"] - 1)
    else:
        day = date(found["year"], found.get("month", 1), found.get("day", 1))
    real = {"year": day.year, "month": day.month, "day": day.day, "weekday": day.isoweekday()}
    if "week" in found:
        real["week's year"], real["week"], _ = day.isocalendar()
    if any(found.get(field, value) != value for field, value in real.items()):
        raise ValueError
    return day


def _hour(found: dict[str, Any]) -> int:
    hour: int = found.get("hour", found.get("hour of 12", 0))
    if "afternoon" not in found:
        return hour
    if hour > 23 or (hour > 12 and not found["afternoon"]) or (hour == 0 and found["afternoon"]):
        raise ValueError
    return hour % 12 + (12 if found["afternoon"] else 0)
