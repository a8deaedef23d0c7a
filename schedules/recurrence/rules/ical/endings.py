"""Patterns that stop by themselves, as an iCal rule does with UNTIL or COUNT."""

from abc import abstractmethod
from itertools import islice

from schedules.recurrence import bits, clock, days
from schedules.recurrence.clock import DAY, Transition
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.patterns import Anchor, Pattern


class Ending(Pattern):
    __slots__ = ("_anchor", "_inner")

    def __init__(self, inner: Pattern, anchor: Anchor) -> None:
        super().__init__(all_hours=inner.all_hours)
        self._inner = inner
        self._anchor = anchor

    @abstractmethod
    def _last(self, year: int) -> int:
        """The last instant at which it may fire, or any instant after this year if it outlasts the year."""

    def _last_wall(self, year: int) -> int:
        return clock.wall_at(self._last(year), self._anchor.zone)

    def _days(self, year: int) -> int:
        # One day more, as a clock that goes back over midnight shows the next day before the last instant.
        chosen = self._inner.days(year)
        return chosen and chosen & days.between(0, self._last_wall(year) // DAY + 1, year)

    def times(self, day: int) -> int:
        last = self._last_wall(days.year_of(day)) - day * DAY
        times = bits.below(self._inner.times(day), last + 1)
        change = None if self.all_hours else clock.change_on(day, self._anchor.zone)
        if change and change.jump > 0:  # A skipped time may be pushed past the end.
            skipped = change.walls.start - day * DAY
            times &= ~bits.span(max(skipped, last + 1 - change.jump), skipped + change.jump)
        return times

    @property
    def least_gap(self) -> int:
        return self._inner.least_gap

    def possible_times(self) -> int:
        return self._inner.possible_times()

    def placed(self, day: int, change: Transition) -> int:
        return bits.below(self._inner.placed(day, change), self._last(days.year_of(change.days[-1])) - change.base + 1)

    def count_on(self, year: int, chosen: int) -> int:
        whole = chosen & days.between(0, self._last_wall(year) // DAY - 1, year)
        return self._inner.count_on(year, whole) + super().count_on(year, chosen & ~whole)


class Until(Ending):
    __slots__ = ("_until",)

    def __init__(self, inner: Pattern, anchor: Anchor, until: int) -> None:
        super().__init__(inner, anchor)
        self._until = max(anchor.instant - 1, min(until, clock.end_of_time(anchor.zone)))

    def _last(self, year: int) -> int:
        return self._until


class Counted(Ending):
    """Counts only as far as it is asked about, and remembers where it got to."""

    __slots__ = ("_occurrences", "_progress")

    def __init__(self, inner: Pattern, anchor: Anchor, count: int) -> None:
        super().__init__(inner, anchor)
        self._occurrences = Occurrences([inner], anchor)
        self._progress = (anchor.instant - 1, count)  # Counted up to this instant, with so many left.

    def _last(self, year: int) -> int:
        reached, left = self._progress
        goal = (days.of_year(year).stop + 2) * DAY
        if left and reached < goal and self._most_in(goal - reached) < left:
            return goal
        while left and reached < goal:
            stop = min(goal, reached + 3660 * DAY)
            if (found := self._occurrences.count(reached + 1, stop)) < left:
                reached, left = stop, left - found
            else:
                reached, left = self._nth(reached + 1, stop, left), 0
            self._progress = (reached, left)
        return reached

    def _most_in(self, seconds: int) -> int:
        """An upper bound on its count in so long, found without counting. Clock changes add under two days a year."""
        per_day = min(self._inner.possible_times().bit_count(), DAY // self._inner.least_gap + 1)
        return per_day * (seconds // DAY * 101 // 100 + 5)

    def _nth(self, first: int, last: int, n: int) -> int:
        while n > 8 and last - first > DAY // 24:
            middle = (first + last) // 2
            if (found := self._occurrences.count(first, middle)) < n:
                first, n = middle + 1, n - found
            else:
                last = middle
        return next(islice(self._occurrences.instants(first, last), n - 1, None))
