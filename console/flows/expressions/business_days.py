"""Counting in business days, by the calendar of the run's schedule."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from datetime import date

from console.flows.errors import RecordError
from console.flows.expressions.access import Frame
from console.flows.records.batches import Column

CALENDAR = "business calendar"  # among the names of every step. No expression can spell it


class BusinessCalendar:
    """`open_days` is the host's. It is asked once for each year, and not at all by a flow that counts no days."""

    def __init__(self, open_days: Callable[[int], Sequence[int] | None]) -> None:
        self._open_days = open_days
        self._years: dict[int, Sequence[int] | None] = {}

    def _of(self, year: int) -> Sequence[int]:
        if year not in self._years:
            self._years[year] = self._open_days(year)
        if (days := self._years[year]) is None:
            fault = "The schedule's calendar doesn't know the business days of"
            raise RecordError(f"{fault} that year.", detail=f"{fault} {year}.")
        return days

    def is_open(self, day: date) -> bool:
        return bool(self.between(day, day))

    def after(self, day: date, count: int) -> date:
        """The day itself is not counted, so 0 gives it back, open or not."""
        if not count:
            return date.fromordinal(day.toordinal())
        year, days = day.year, self._of(day.year)
        at = (
            bisect_right(days, day.toordinal()) + count - 1 if count > 0 else bisect_left(days, day.toordinal()) + count
        )
        while at >= len(days):
            at, year = at - len(days), year + 1
            days = self._of(year)
        while at < 0:
            year -= 1
            days = self._of(year)
            at += len(days)
        return date.fromordinal(days[at])

    def between(self, start: date, end: date) -> int:
        """With both ends. It is negative if `end` is the earlier."""
        first, last = start.toordinal(), end.toordinal()
        if last < first:
            return -self.between(end, start)
        years = map(self._of, range(start.year, end.year + 1))
        return sum(bisect_right(days, last) - bisect_left(days, first) for days in years)


def in_frame(frame: Frame) -> Column:
    return [frame.names[CALENDAR]] * frame.size


def weekdays(year: int) -> Sequence[int] | None:
    """Monday to Friday, for a flow that is no integration yet."""
    if not 1900 <= year < 2200:
        return None
    days = range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    return [day for day in days if 0 < day % 7 < 6]
