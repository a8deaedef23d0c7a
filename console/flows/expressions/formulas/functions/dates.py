"""Functions for dates. The run's own times are in the schedule's zone."""

from datetime import date, datetime, timedelta
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions.business_days import BusinessCalendar
from console.flows.expressions.filters import times
from console.flows.expressions.formulas import values
from console.flows.expressions.formulas.library import Reading, Started, function
from console.flows.expressions.formulas.values import DAY_SECONDS, WORKING, ErrorValue
from console.flows.expressions.library import read_zone
from console.flows.expressions.time_formats.formats import CENTURY, time_format
from console.flows.expressions.time_formats.tokens import BadFormat
from console.flows.records.numbers import Number
from console.flows.records.values import TIMES, as_clock, is_empty

_WEEK_STARTS = {1: 6, 2: 0, **{11 + day: day for day in range(7)}}  # by Excel's number, the day that counts as 1


@function("TODAY()")
def today(started: Started) -> date:
    """The date on which the run started. For the day that it is meant for, use run.business_date."""
    return started.date()


@function("NOW()")
def now(started: Started) -> datetime:
    """The time at which the run started."""
    return started


@function("DATE(2027, 14, 1)")
def date_(year: int, month: int, day: int) -> date:
    """That date. Months and days that are too many or too few carry over."""
    if year < 1900:  # Excel would take 27 for 1927
        raise RecordError("DATE needs a year of four digits, from 1900 on.")
    return _first_of(year, month) + timedelta(day - 1)


def _first_of(year: int, month: int) -> date:
    years, month = divmod(month - 1, 12)
    if not date.min.year <= year + years <= date.max.year:
        raise OverflowError
    return date(year + years, month + 1, 1)


@function("TIME(18, 0, 0)")
def time_(hour: int, minute: int, second: int) -> Number:
    """That time of day as a part of a day, to add to a date."""
    if (seconds := hour * 3600 + minute * 60 + second) < 0:
        raise ErrorValue("A time of day can't be negative.")
    return WORKING.divide(seconds % DAY_SECONDS, DAY_SECONDS)


def _readable(format: str) -> None:
    time_format(format).check_words()
    time_format(format).check_readable(century=2000)


@function('DATEVALUE("01/02/2027", "DD/MM/YYYY")', check=_readable)
def datevalue(text: Any, format: str = "", century: int = 0) -> date:
    """Text as a date, without any time of day unless `format` has one. Two-digit years count from `century`."""
    if not format or type(text) in TIMES or is_empty(text):
        return times.date_only(values.moment(text))
    try:
        return times.to_date(values.text(text), format, century=century or None) or date.min
    except RecordError as error:
        raise ErrorValue.of(error) from None
    except BadFormat as error:
        if error.message != CENTURY:
            raise
    raise BadFormat('A two-digit year needs the first year that it may stand for: DATEVALUE([Date], "DD/MM/YY", 1950).')


@function('INZONE(NOW(), "Asia/Tokyo")')
def inzone(time: date, zone: str) -> Any:
    """The same moment in that zone. A time with no zone is taken to be in it. Excel has no such function."""
    return times.to_date(time, zone=read_zone(zone))


@function("YEAR([Date])")
def year(day: date) -> int:
    """Its year."""
    return day.year


@function("MONTH([Date])")
def month(day: date) -> int:
    """Its month, from 1 to 12."""
    return day.month


@function("DAY([Date])")
def day_(day: date) -> int:
    """Its day of the month."""
    return day.day


def _clock(time: Any) -> datetime:
    if type(time) in TIMES:
        return as_clock(time)
    if (days := values.number(time)) < 0:
        raise ErrorValue("A time of day can't be negative.")
    return datetime.min + timedelta(seconds=round(days * DAY_SECONDS) % DAY_SECONDS)


@function('HOUR("18:30")')
def hour(time: Reading) -> int:
    """Its hour, from 0 to 23."""
    return _clock(time).hour


@function('MINUTE("18:30")')
def minute(time: Reading) -> int:
    """Its minute."""
    return _clock(time).minute


@function('SECOND("18:30:15")')
def second(time: Reading) -> int:
    """Its second."""
    return _clock(time).second


@function("WEEKDAY([Date], 2)")
def weekday(day: date, kind: int = 1) -> int:
    """Its day of the week. Sunday is 1, or with the kind 2, Monday is."""
    if kind == 3:
        return day.weekday()
    if kind not in _WEEK_STARTS:
        raise ErrorValue("The kind of week is 1 to start on Sunday, or 2 to start on Monday.")
    return (day.weekday() - _WEEK_STARTS[kind]) % 7 + 1


@function("WEEKNUM([Date], 2)")
def weeknum(day: date, kind: int = 1) -> int:
    """Its week of the year, where 1 January is in the first. The kinds are those of WEEKDAY."""
    if kind == 21:
        return isoweeknum(day)
    return (day.timetuple().tm_yday + weekday(date(day.year, 1, 1), 0 if kind == 3 else kind) + 5) // 7


@function("ISOWEEKNUM([Date])")
def isoweeknum(day: date) -> int:
    """Its week of the year, as Europe counts them."""
    return day.isocalendar().week


@function("EDATE([Date], 1)")
def edate(day: date, months: int) -> date:
    """The same day that many months later, or that month's last."""
    last = eomonth(day, months)
    return last.replace(day=min(day.day, last.day))


@function("EOMONTH([Date], 1)")
def eomonth(day: date, months: int) -> date:
    """The last day of the month that many months later. The first of this month is EOMONTH([Date], -1) + 1."""
    return times.end_of(_first_of(day.year, day.month + months), "month")


@function('DAYS("2027-03-01", [Date])')
def days(end: date, start: date) -> int:
    """The days from `start` to `end`."""
    return end.toordinal() - start.toordinal()


@function('DATEDIF("1990-05-17", [Date], "Y")')
def datedif(start: date, end: date, unit: str) -> int:
    """The whole years ("Y"), months ("M") or days ("D") between two dates, or the months beyond the years ("YM")."""
    if days(end, start) < 0:
        raise ErrorValue("DATEDIF needs the earlier date first.")
    months = (end.year - start.year) * 12 + end.month - start.month - (end.day < start.day)
    counts = {"Y": months // 12, "M": months, "YM": months % 12, "D": days(end, start)}
    if unit.upper() not in counts:
        raise RecordError('The unit of DATEDIF is "Y", "M", "D" or "YM".')
    return counts[unit.upper()]


@function("WORKDAY([Date], 3)")
def workday(calendar: BusinessCalendar, day: date, days: int) -> date:
    """That many business days later, by the schedule's calendar. Below zero, earlier."""
    return calendar.after(day, days)


@function('NETWORKDAYS([Date], "2027-02-28")')
def networkdays(calendar: BusinessCalendar, start: date, end: date) -> int:
    """The business days from `start` to `end`, both included, by the schedule's calendar."""
    return calendar.between(start, end)
