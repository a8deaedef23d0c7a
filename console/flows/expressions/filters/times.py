"""Filters, tests and functions for times."""

from calendar import monthrange
from datetime import date, datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from console.common.times import EPOCH, MICROSECOND, has_time_of_day, parse_time
from console.flows.errors import RecordError, StepError
from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.durations import Duration
from console.flows.expressions.filters.numbers import number
from console.flows.expressions.library import FILTERS, FUNCTIONS, TESTS
from console.flows.expressions.time_formats.formats import time_format
from console.flows.records.batches import Column
from console.flows.records.columns import read_times
from console.flows.records.numbers import ROUNDING, Number, divide, shortest
from console.flows.records.values import TIMES, as_clock, as_moment, as_text, is_bare_time, is_empty, shown

Period = Literal["hour", "day", "week", "month", "quarter", "year"]

DAY_ZERO = datetime(1899, 12, 30)  # from which Excel counts
SERIALS = range(61, 109_575)  # March 1900 to 2199. Any other number is far more likely a month, or 270131


def _read(text: str, format: str | None, century: int | None) -> date:
    if format:
        try:
            return time_format(format).read(text, century)
        except ValueError:
            end = f"is not a date in the format “{format}”."
            raise RecordError(f"The text {end}", detail=f"{shown(text)} {end}") from None
    hint = 'Say how it is written, with the conversion “Date written as” or date("DD/MM/YYYY").'
    try:
        time = parse_time(text)
    except ValueError as error:
        raise RecordError(
            f"The text is not a date, or could be more than one. {hint}", detail=f"{error} {hint}"
        ) from None
    return time if time.hour or time.minute or time.tzinfo or has_time_of_day(text) else time.date()


def _bare_times(texts: Column, formats: Column, zones: Column, _centuries: Column) -> Column | None:
    format = formats[0]
    if any(zones) or formats.count(format) < len(formats) or not isinstance(format, str | None):
        return None
    if not format:
        return read_times(texts)
    try:
        pattern = time_format(format).strftime
    except StepError:
        return None
    return read_times(texts, pattern) if pattern else None


def _check_reading(format: str | None = None, century: int | None = None, **_others: Any) -> None:
    if format:
        time_format(format).check_words()
        time_format(format).check_readable(century)


def _check_writing(format: str | None = None, **_others: Any) -> None:
    if format is not None:
        time_format(format).check_words()


@FILTERS.add(
    "date",
    '"31/01/2027 18:00" | date("DD/MM/YYYY HH:mm", zone="Europe/Berlin")',
    bulk=_bare_times,
    check=_check_reading,
)
def to_date(
    value: Any, format: str | None = None, zone: ZoneInfo | None = None, century: int | None = None
) -> date | None:
    """Reads a date or a time. One that names no zone is given `zone`. Two-digit years count from `century`."""
    if is_empty(value):
        return None
    time: date = value if type(value) in TIMES else _read(as_text(value).strip(), format, century)
    return as_moment(time, zone).astimezone(zone) if zone else time


@FILTERS.add("from_serial", "46418 | from_serial")
def from_serial(value: Any) -> date | None:
    """Reads Excel's number for a date. A fraction is the time of day."""
    if is_empty(value) or type(value) in TIMES:
        return value or None
    days = number(value)
    if days is None or int(days) not in SERIALS:
        end = "is not Excel's number for a date."
        raise RecordError(f"The value {end}", detail=f"{shown(value)} {end}")
    time = DAY_ZERO + timedelta(seconds=round(days * 86_400))
    return time.date() if days == int(days) else time


@FILTERS.add("is_date", '"31/02/2027" | is_date("DD/MM/YYYY")', sees_empty=True, check=_check_reading)
@TESTS.add("date", '"2027-01-31" is date', sees_empty=True, check=_check_reading)
def is_date(value: Any, format: str | None = None, century: int | None = None) -> bool:
    """Whether `date` would give a date or a time."""
    try:
        return to_date(value, format, century=century) is not None
    except RecordError:
        return False


@FILTERS.add("in_zone", 'run.event_time | in_zone("Asia/Tokyo") | format("HH:mm")')
def in_zone(time: date, zone: ZoneInfo) -> date:
    """The same moment in another zone, for `format`, `start_of`, and adding days and months."""
    return as_moment(time).astimezone(zone) if isinstance(time, datetime) else as_moment(time, zone)


@FILTERS.add(
    "format format_date", 'run.event_time | format("DD.MM.YYYY HH:mm", zone="Europe/Berlin")', check=_check_writing
)
def formatted(time: date, format: str | None = None, zone: ZoneInfo | None = None) -> str:
    """A time as text. With no format it is ISO 8601, with its zone's offset if it has one."""
    time = in_zone(time, zone) if zone else time
    if format is None:
        format = "%Y-%m-%dT%H:%M:%S" if is_bare_time(time) else "%Y-%m-%dT%H:%M:%S%:z"
    return time_format(format).write(time)


@FILTERS.add("start_of", 'run.event_time | start_of("month")')
def start_of(time: date, period: Period, zone: ZoneInfo | None = None) -> date:
    """The start of its hour, day, week (on Monday), month, quarter or year."""
    time = in_zone(time, zone) if zone else time
    if period == "hour":
        return as_clock(time).replace(minute=0, second=0, microsecond=0)
    if period == "week":
        time -= timedelta(time.weekday())
    elif period != "day":
        months = {"month": 1, "quarter": 3, "year": 12}[period]
        time = time.replace(month=time.month - (time.month - 1) % months, day=1)
    if isinstance(time, datetime):
        return time.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    return time


@FILTERS.add("end_of", 'run.event_time | end_of("quarter")')
def end_of(time: date, period: Literal["week", "month", "quarter", "year"], zone: ZoneInfo | None = None) -> date:
    """The date of the last day of its week (Sunday), month, quarter or year."""
    first = start_of(date_only(time, zone), period)
    if period == "week":
        return first + timedelta(6)
    month = first.month + {"month": 0, "quarter": 2, "year": 11}[period]
    return date(first.year, month, monthrange(first.year, month)[1])


@FILTERS.add("add_business_days", "run.event_time | add_business_days(3)")
def add_business_days(time: date, count: int, calendar: BusinessCalendar) -> date:
    """That many business days later, by the schedule's calendar, at the same time of day. Below zero, earlier."""
    return Duration(days=calendar.after(time, count).toordinal() - time.toordinal()).after(time)


@TESTS.add("business_day", "run.event_time is business_day")
def is_business_day(time: date, calendar: BusinessCalendar) -> bool:
    """Whether the schedule's calendar is open on its date."""
    return calendar.is_open(time)


@FILTERS.add("date_only", "run.event_time | date_only")
def date_only(time: date, zone: ZoneInfo | None = None) -> date:
    """Its date, without a time of day."""
    return as_clock(in_zone(time, zone) if zone else time).date()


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
    def span(count: Number) -> Duration:
        return Duration(elapsed=_elapsed(count, unit))

    span.__doc__ = f"That many {unit}, as they pass."
    FUNCTIONS.add(unit, f"run.event_time - {unit}(5)")(span)


def _declare_calendar(unit: str, months: int, days: int) -> None:
    def span(count: int) -> Duration:
        return Duration(count * months, count * days)

    span.__doc__ = f"That many {unit} on the calendar, at the same time of day."
    FUNCTIONS.add(unit, f"run.event_time + {unit}(1)")(span)


def _declare_measure(unit: str) -> None:
    def measure(span: Duration) -> Number:
        if unit == "days" and span.whole_days is not None:
            return span.whole_days
        return shortest(divide(span.length // MICROSECOND, timedelta(**{unit: 1}) // MICROSECOND))

    measure.__doc__ = f"A length of time as a number of {unit}."
    FILTERS.add(f"in_{unit}", f"(run.event_time - run.previous_success_time) | in_{unit}")(measure)


for _unit in ("seconds", "minutes", "hours"):
    _declare_elapsed(_unit)
for _unit, _months, _days in [("days", 0, 1), ("weeks", 0, 7), ("months", 1, 0), ("years", 12, 0)]:
    _declare_calendar(_unit, _months, _days)
for _unit in ("seconds", "minutes", "hours", "days"):
    _declare_measure(_unit)
