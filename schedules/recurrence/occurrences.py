"""Joins patterns, applies the business calendar, and places the wall times that result in the zone."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

from schedules.recurrence import bits, clock, days
from schedules.recurrence.calendars.closed_days import ClosedDays, OnClosedDay
from schedules.recurrence.clock import DAY, Transition
from schedules.recurrence.days import Days
from schedules.recurrence.patterns import Anchor, Pattern

Block = tuple[int, int]  # An instant, and the seconds after it at which something fires.


class Occurrences:
    """The instants at which some patterns fire, from the anchor on. Every range includes both its ends."""

    __slots__ = ("anchor", "closed_days", "last", "patterns")

    def __init__(
        self, patterns: Sequence[Pattern], anchor: Anchor, policy: OnClosedDay = "run", until: int | None = None
    ) -> None:
        self.patterns = patterns
        self.anchor = anchor
        self.closed_days = ClosedDays(policy, anchor.business_days)
        end = clock.end_of_time(anchor.zone)
        self.last = end if until is None else min(until, end)

    def without_calendar(self) -> "Occurrences":
        """The times that the rules give, before closed days skip or move any."""
        return Occurrences(self.patterns, self.anchor, "run", self.last)

    def instants(self, first: int, last: int) -> Iterator[int]:
        known, offsets = 0, list[int]()  # most days have the same times, which are costly to go through
        for base, seconds in self.blocks(first, last):
            if seconds is known:
                yield from map(base.__add__, offsets)
                continue
            known, offsets = seconds, []
            for second in bits.rising(seconds):
                offsets.append(second)
                yield base + second

    def newest(self, first: int, last: int, most: int) -> list[int]:
        """Newest first. It looks back over ever longer stretches, so the age of `first` costs nothing."""
        first, last = self._bounded(first, last)
        found: list[int] = []
        reach = DAY
        while len(found) < most and first <= last:
            for base, seconds in reversed(list(self.blocks(max(first, last - reach + 1), last))):
                found += (base + second for second in islice(bits.falling(seconds), most - len(found)))
            last -= reach
            reach *= 2
        return found

    def count(self, first: int, last: int) -> int:
        """Whole, ordinary days are counted by arithmetic wherever the patterns allow, and the rest one by one."""
        first, last = self._bounded(first, last)
        if first > last:
            return 0
        inner = self._days_of(first, last)[1:-1]
        alike = len(self.patterns) == 1 or all(pattern.uniform for pattern in self.patterns)
        bulk = {}
        if inner and alike and not self.closed_days.direction:
            for year in range(days.year_of(inner[0]), days.year_of(inner[-1]) + 1):
                touched = bits.of(day - days.of_year(year).start for day in clock.changes(self.anchor.zone, year))
                bulk[year] = days.between(inner[0], inner[-1], year) & ~touched
        rest = self.blocks(first, last, leave_out=lambda year: bulk.get(year, 0))
        return sum(seconds.bit_count() for _, seconds in rest) + sum(self._count_on(*item) for item in bulk.items())

    def counts_between(self, edges: Sequence[int]) -> dict[int, tuple[int, int]]:
        """The first instant and the count in each stretch that has any, by the number of its opening edge."""
        found: dict[int, tuple[int, int]] = {}
        known = offset = size = 0  # most days have the same times, which are costly to go through
        for base, seconds in self.blocks(edges[0], edges[-1] - 1):
            while seconds:
                if seconds is not known:
                    known, offset, size = seconds, next(bits.rising(seconds)), seconds.bit_count()
                first = base + offset
                stretch = bisect_right(edges, first) - 1
                part = bits.below(seconds, edges[stretch + 1] - base)
                first, count = found.get(stretch, (first, 0))
                found[stretch] = first, count + (size if part is seconds else part.bit_count())
                seconds = 0 if part is seconds else seconds ^ part
        return found

    def blocks(self, first: int, last: int, leave_out: Days | None = None) -> Iterator[Block]:
        """In order, and none empty: one for each day, or for all the days that one clock change touches."""
        first, last = self._bounded(first, last)
        if first > last:
            return
        zone, span, done = self.anchor.zone, self._days_of(first, last), None
        for year in range(days.year_of(span[0]), days.year_of(span[-1]) + 1):
            chosen = self._firing_days(year) & days.between(span[0], span[-1], year)
            for day in days.listed(year, chosen & ~leave_out(year) if leave_out else chosen):
                change = clock.changes(zone, year).get(day)
                if change is None:
                    base, seconds = clock.midnight(day, zone), self._ordinary(day)
                elif change != done:
                    base, seconds, done = change.base, self._across(change), change
                else:
                    continue
                if base < first:
                    base, seconds = first, seconds >> first - base
                if seconds := bits.below(seconds, last - base + 1):
                    yield base, seconds

    def patterns_on(self, day: int) -> list[Pattern]:
        """The patterns that fire on this day, before the calendar skips or moves it."""
        return [pattern for pattern in self.patterns if days.holds(pattern.days, day)]

    def moved_to(self, day: int) -> Iterator[tuple[int, Pattern, int]]:
        """The wall times that move to this open day, with the closed day and the pattern that they come from."""
        for closed in self.closed_days.moved_to(day):
            if closed >= self.anchor.day:
                start = self.anchor.time_of_day if closed == self.anchor.day else 0
                for pattern in self.patterns_on(closed):
                    yield closed, pattern, bits.at_least(pattern.times(closed), start)

    def _ordinary(self, day: int) -> int:
        """The times of a day on which something fires, and which no clock change touches."""
        if len(self.patterns) == 1 and not self.closed_days.direction:
            return self.patterns[0].times(day)
        times = bits.union(pattern.times(day) for pattern in self.patterns_on(day))
        if self.closed_days.direction:
            times |= bits.union(moved for _, _, moved in self.moved_to(day))
        return times

    def _across(self, change: Transition) -> int:
        seconds = 0
        for day in filter(self.closed_days.keeps, change.days):
            for pattern in self.patterns_on(day):
                seconds |= pattern.placed(day, change)
            for _, pattern, times in self.moved_to(day):
                seconds |= change.place(day, times, all_hours=pattern.all_hours)
        return seconds

    def _count_on(self, year: int, chosen: int) -> int:
        chosen &= self._firing_days(year)
        if len(self.patterns) == 1:
            return self.patterns[0].count_on(year, chosen)
        groups = [(chosen, 0)]  # Days that share their patterns, and so their times.
        for pattern in self.patterns:
            own, more = pattern.days(year), pattern.possible_times()
            halves = (((group & own, times | more), (group & ~own, times)) for group, times in groups)
            groups = [half for pair in halves for half in pair if half[0]]
        return sum(group.bit_count() * times.bit_count() for group, times in groups)

    def wanted_days(self, year: int) -> int:
        return bits.union(pattern.days(year) for pattern in self.patterns)

    def _firing_days(self, year: int) -> int:
        return self.closed_days.firing_days(self.wanted_days, year)

    def _bounded(self, first: int, last: int) -> tuple[int, int]:
        return max(first, self.anchor.instant), min(last, self.last)

    def _days_of(self, first: int, last: int) -> range:
        """The days whose times can fall between two instants."""
        zone = self.anchor.zone
        start = clock.wall_at(first, zone) // DAY
        if change := clock.change_on(start, zone):
            start = change.days[0]
        if last == clock.end_of_time(zone):
            return range(start, days.of_year(days.LAST_YEAR).stop)
        end = clock.wall_at(last, zone) // DAY
        if change := clock.change_on(end, zone):
            end = change.days[-1]
        return range(start, end + 1)
