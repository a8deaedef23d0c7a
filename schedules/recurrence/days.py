"""Sets of days, worked out a year at a time.

A day is its ordinal, as `date.toordinal` gives it. A year's days are bits, with 1 January as bit 0. Weekdays run
from 0 for Monday, and a negative position counts from the end.
"""

from calendar import isleap, monthrange
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any

from dateutil import rrule

from schedules.recurrence import bits

FIRST_YEAR = 1900
LAST_YEAR = 2199

Days = Callable[[int], int]


@cache
def of_year(year: int) -> range:
    return range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())


@cache
def months_of(year: int) -> tuple[range, ...]:
    """Each month's positions in the year."""
    lengths = (monthrange(year, month)[1] for month in range(1, 13))
    return tuple(range(*ends) for ends in pairwise(accumulate(lengths, initial=0)))


def year_of(day: int) -> int:
    return date.fromordinal(day).year


def weekday_of(day: int) -> int:
    return (day - 1) % 7


def holds(days: Days, day: int) -> bool:
    year = year_of(day)
    return bool(days(year) >> day - of_year(year).start & 1)


def listed(year: int, chosen: int) -> Iterator[int]:
    first = of_year(year).start
    return (first + position for position in bits.rising(chosen))


def between(first: int, last: int, year: int) -> int:
    whole = of_year(year)
    return bits.span(first - whole.start, min(last + 1, whole.stop) - whole.start)


@cache
def every_day(year: int) -> int:
    return bits.span(0, len(of_year(year)))


def both(one: Days, other: Days) -> Days:
    if every_day in (one, other):
        return other if one is every_day else one
    return lambda year: (chosen := one(year)) and chosen & other(year)


def either(one: Days, other: Days) -> Days:
    return lambda year: one(year) | other(year)


def day_after(days: Days) -> Days:
    return lambda year: (days(year) << 1 | holds(days, of_year(year).start - 1)) & every_day(year)


def in_years(years: Collection[int]) -> Days:
    return lambda year: every_day(year) if year in years else 0


def every_nth_day(step: int, first: int, length: int = 1) -> Days:
    """`length` days in every `step`, in phase with the day `first`."""

    def days(year: int) -> int:
        phase = (first - of_year(year).start + length) % step
        if phase > 366 + length:
            return 0
        return bits.repeated(bits.span(0, length), step, 366 + length) << phase >> length & every_day(year)

    return every_day if step == length else days


def every_nth_week(step: int, start: date, week_start: int = 0) -> Days:
    return every_nth_day(7 * step, start.toordinal() - (start.weekday() - week_start) % 7, 7)


def every_nth_month(step: int, start: date) -> Days:
    def days(year: int) -> int:
        phase = ((start.year - year) * 12 + start.month - 1) % step
        return bits.union(bits.span(month.start, month.stop) for month in months_of(year)[phase::step])

    return every_day if step == 1 else days


def nth_of_month(positions: Sequence[int], among: Days = every_day) -> Days:
    """Counts through each month's days `among` those given. A position that a month lacks becomes its last."""

    def days(year: int) -> int:
        return _nth_of_month(tuple(positions), among(year), months_of(year))

    return days


@lru_cache(maxsize=4096)
def _nth_of_month(positions: tuple[int, ...], among: int, months: tuple[range, ...]) -> int:
    counted = ([day for day in month if among >> day & 1] for month in months)
    return bits.of(month[n - (n > 0) if abs(n) <= len(month) else -1] for month in counted if month for n in positions)


def matching(
    *,
    months: Sequence[int] = (),
    month_days: Sequence[int] = (),
    year_days: Sequence[int] = (),
    weekdays: Sequence[int] = (),
    numbered: Sequence[tuple[int, int]] = (),
) -> Days:
    """The days that match every part given. `numbered` is (position, weekday), in the month if `months` are given."""
    parts = (tuple(months), tuple(month_days), tuple(year_days), tuple(weekdays), tuple(numbered))
    return (lambda year: _matching(_year_like(year), *parts)) if any(parts) else every_day


@cache
def _year_like(year: int) -> int:
    """There are only fourteen different years, so one of each is all that has to be worked out."""
    shape = (isleap(year), date(year, 1, 1).weekday())
    return next(other for other in range(2000, 2028) if (isleap(other), date(other, 1, 1).weekday()) == shape)


@lru_cache(maxsize=8192)
def _matching(year: int, months: Any, month_days: Any, year_days: Any, weekdays: Any, numbered: Any) -> int:
    found = rrule.rrule(
        rrule.YEARLY,
        interval=10_000,
        dtstart=datetime(year, 1, 1),
        bymonth=months or None,
        bymonthday=month_days or None,
        byyearday=year_days or None,
        byweekday=range(7) if numbered else weekdays or range(7),
    )
    first = of_year(year).start
    chosen = bits.of(day.toordinal() - first for day in found)
    if not numbered:
        return chosen
    # dateutil wants a day to match both the plain and the numbered weekdays, and fails on a 53rd Monday.
    periods = months_of(year) if months else [range(len(of_year(year)))]
    nth = [
        alike[n - (n > 0)]
        for period in periods
        for n, weekday in numbered
        if abs(n) <= len(alike := period[(weekday - weekday_of(first + period.start)) % 7 :: 7])
    ]
    return chosen & (bits.of(nth) | (matching(weekdays=weekdays)(year) if weekdays else 0))


def in_weeks(numbers: Sequence[int], week_start: int) -> Days:
    """Each day whose own week has one of these numbers, even where that week belongs to a neighbouring year."""

    def first_week(year: int) -> int:
        fourth = of_year(year).start + 3
        return fourth - (weekday_of(fourth) - week_start) % 7

    def days(year: int) -> int:
        years = (range(first_week(own), first_week(own + 1), 7) for own in (year - 1, year, year + 1))
        starts = (weeks[n - (n > 0)] for weeks in years for n in numbers if abs(n) <= len(weeks))
        first = of_year(year).start
        return bits.union(bits.span(day - first, day - first + 7) for day in starts) & every_day(year)

    return days
