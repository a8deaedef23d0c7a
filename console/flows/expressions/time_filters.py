"""Filters, tests and functions for times."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

from console.flows.batches import Column
from console.flows.columns import read_times
from console.flows.errors import RecordError
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS
from console.flows.expressions.spans import Span
from console.flows.numbers import ROUNDING, Number, divide, shortest
from console.flows.values import TIMES, as_moment, as_text, is_empty, shown
from console.times import EPOCH, MICROSECOND, parse_time

Period = Literal["hour", "day", "week", "month", "quarter", "year"]

_CODES = {
    "YYYY": "%Y",
    "yyyy": "%Y",
    "YY": "%y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "DD": "%d",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
}
_TIME_OF_DAY = re.compile(r"\d:\d|\dT\d|\d\s*[ap]\.?m\b|\d{8}\s?\d{4}|^\d{4}-\d\d-\d\d \d", re.IGNORECASE)
_FULL_YEAR = re.compile(r"\d{4}")


@lru_cache(maxsize=256)
def _pattern(format: str) -> str:
    """A format as Python takes it. People may write DD/MM/YYYY instead of %d/%m/%Y."""
    if len(format) > 200:
        raise RecordError("A time's format can be at most 200 characters long.")
    if "%" not in format:
        if "mm" in format and "HH" not in format and "ss" not in format:
            format = format.replace("mmmm", "MMMM").replace("mmm", "MMM").replace("mm", "MM")
        format = re.sub("|".join(_CODES), lambda code: _CODES[code[0]], re.sub("(?<=HH:)MM", "mm", format))
    codes = re.findall("%(:z|.?)", format)
    if not codes or not set(codes) <= {*"aAbBdfGHIjmMpSuVwyYzZ%", ":z"}:
        raise RecordError('That is not a format for times. Write one such as "DD/MM/YYYY HH:mm" or "%d/%m/%Y %H:%M".')
    return format


def _read(text: str, format: str | None) -> date:
    if format:
        pattern = _pattern(format).replace("%:z", "%z")
        if not re.search("%[YyG]", pattern):
            raise RecordError("A format for reading dates needs a year.")
        try:
            time = datetime.strptime(text, pattern)
        except (ValueError, re.error):
            end = f"is not a date in the format “{format}”."
            raise RecordError(f"The text {end}", detail=f"{shown(text)} {end}") from None
        return time if re.search("%[HIz]", pattern) else time.date()
    hint = 'Say how it is written, with the conversion “Date written as” or date("DD/MM/YYYY").'
    try:
        if not _FULL_YEAR.search(text):
            raise ValueError(f"{shown(text)} is not a date with a four-digit year.")
        time = parse_time(text)
    except ValueError as error:
        raise RecordError(
            f"The text is not a date, or could be more than one. {hint}", detail=f"{error} {hint}"
        ) from None
    return time if time.tzinfo or _TIME_OF_DAY.search(text) or time.hour or time.minute else time.date()


def _bare_times(texts: Column, formats: Column, zones: Column) -> Column | None:
    format = formats[0]
    if any(zones) or formats.count(format) < len(formats) or not isinstance(format, str | None):
        return None
    try:
        return read_times(texts, format and _pattern(format))
    except RecordError:
        return None


@FILTERS.add("date", '"31/01/2027 18:00" | date("DD/MM/YYYY HH:mm", zone="Europe/Berlin")', bulk=_bare_times)
def to_date(value: Any, format: str | None = None, zone: ZoneInfo | None = None) -> date | None:
    """Reads a date or a time. One that names no zone is in `zone`, or else UTC."""
    if is_empty(value):
        return None
    time: date = value if type(value) in TIMES else _read(as_text(value).strip(), format)
    if isinstance(time, datetime) and time.tzinfo:
        return time.astimezone(zone) if zone else time
    if isinstance(time, datetime) or zone:
        return as_moment(time).replace(tzinfo=zone or UTC)
    return time


@FILTERS.add("is_date", '"31/02/2027" | is_date("DD/MM/YYYY")', sees_empty=True)
@TESTS.add("date", '"2027-01-31" is date', sees_empty=True)
def is_date(value: Any, format: str | None = None) -> bool:
    """Whether `date` would give a date or a time."""
    if format:
        _pattern(format)
    try:
        return to_date(value, format) is not None
    except RecordError:
        return False


@FILTERS.add("in_zone", 'run.event_time | in_zone("Asia/Tokyo") | format("HH:mm")')
def in_zone(time: date, zone: ZoneInfo) -> date:
    """The same moment in another zone, for `format`, `start_of`, and adding days and months."""
    return as_moment(time).astimezone(zone) if isinstance(time, datetime) else as_moment(time).replace(tzinfo=zone)


@FILTERS.add("format format_date", 'run.event_time | format("DD.MM.YYYY HH:mm", zone="Europe/Berlin")')
def formatted(time: date, format: str = "%Y-%m-%dT%H:%M:%S%:z", zone: ZoneInfo | None = None) -> str:
    """A time as text. With no format it is ISO 8601, with the zone's offset."""
    moment = as_moment(in_zone(time, zone) if zone else time)
    offset = f"{moment:%z}"
    return moment.strftime(_pattern(format).replace("%:z", f"{offset[:3]}:{offset[3:5]}"))


@FILTERS.add("start_of", 'run.event_time | start_of("month")')
def start_of(time: date, period: Period, zone: ZoneInfo | None = None) -> date:
    """The start of its hour, day, week (on Monday), month, quarter or year."""
    time = in_zone(time, zone) if zone else time
    if period == "hour":
        return as_moment(time).replace(minute=0, second=0, microsecond=0)
    if period == "week":
        time -= timedelta(time.weekday())
    elif period != "day":
        months = {"month": 1, "quarter": 3, "year": 12}[period]
        time = time.replace(month=time.month - (time.month - 1) % months, day=1)
    if isinstance(time, datetime):
        return as_moment(time).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    return time


@FILTERS.add("date_only", "run.event_time | date_only")
def date_only(time: date, zone: ZoneInfo | None = None) -> date:
    """Its date, without a time of day."""
    return as_moment(in_zone(time, zone) if zone else time).date()


@FILTERS.add("unix", "run.event_time | unix")
def unix(time: date) -> int:
    """Whole seconds since 1970."""
    return (as_moment(time) - EPOCH) // timedelta(seconds=1)


@FILTERS.add("from_unix", "1800000000 | from_unix")
def from_unix(seconds: Number) -> datetime:
    """The time that many seconds after 1970 began."""
    return EPOCH + _elapsed(seconds, "seconds")


def _elapsed(count: Number, unit: str) -> timedelta:
    return MICROSECOND * int(ROUNDING.multiply(count, timedelta(**{unit: 1}) // MICROSECOND))


def _declare_elapsed(unit: str) -> None:
    def span(count: Number) -> Span:
        return Span(elapsed=_elapsed(count, unit))

    span.__doc__ = f"That many {unit}, as they pass."
    FUNCTIONS.add(unit, f"run.event_time - {unit}(5)")(span)


def _declare_calendar(unit: str, months: int, days: int) -> None:
    def span(count: int) -> Span:
        return Span(count * months, count * days)

    span.__doc__ = f"That many {unit} on the calendar, at the same time of day."
    FUNCTIONS.add(unit, f"run.event_time + {unit}(1)")(span)


def _declare_measure(unit: str) -> None:
    def measure(span: Span) -> Number:
        return shortest(divide(span.length // MICROSECOND, timedelta(**{unit: 1}) // MICROSECOND))

    measure.__doc__ = f"A length of time as a number of {unit}."
    FILTERS.add(f"in_{unit}", f"(run.event_time - run.previous_success_time) | in_{unit}")(measure)


for _unit in ("seconds", "minutes", "hours"):
    _declare_elapsed(_unit)
for _unit, _months, _days in [("days", 0, 1), ("weeks", 0, 7), ("months", 1, 0), ("years", 12, 0)]:
    _declare_calendar(_unit, _months, _days)
for _unit in ("seconds", "minutes", "hours", "days"):
    _declare_measure(_unit)
