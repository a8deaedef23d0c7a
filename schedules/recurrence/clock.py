"""Wall clocks, and the days on which they change.

An instant is a count of whole seconds in UTC, and a wall time the same count on the zone's clock. Both start at
day 0, so dividing a wall time by `DAY` gives its day.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from console.common.times import SECOND
from schedules.recurrence import bits, days

MINUTE = 60
HOUR = 3600
DAY = 86400
WHOLE_DAY = bits.span(0, DAY)

_DAY_ONE = datetime(1, 1, 1, tzinfo=UTC)
_PROBE = 6 * DAY  # Since 1940, no zone has changed its clocks twice in less time than this.


def instant_of(time: datetime) -> int:
    """Drops any fraction of a second."""
    return (time - _DAY_ONE) // SECOND + DAY


def rounded_up(time: datetime) -> int:
    return instant_of(time) + bool(time.microsecond)


def time_at(instant: int) -> datetime:
    return _DAY_ONE + timedelta(0, instant - DAY)


def wall_of(time: datetime) -> int:
    return time.toordinal() * DAY + time.hour * HOUR + time.minute * MINUTE + time.second


def wall_at(instant: int, zone: tzinfo) -> int:
    return wall_of(time_at(instant).astimezone(zone))


@lru_cache(maxsize=4096)
def midnight(day: int, zone: tzinfo) -> int:
    return day * DAY - (zone.utcoffset(datetime.fromordinal(day)) or timedelta()) // SECOND


def end_of_time(zone: tzinfo) -> int:
    return midnight(days.of_year(days.LAST_YEAR).stop, zone) - 1


class Transition(NamedTuple):
    """The instant at which a zone's offset changes, with the offset on each side."""

    at: int
    before: int
    after: int

    @property
    def jump(self) -> int:
        return self.after - self.before

    @property
    def walls(self) -> range:
        """The wall times that are skipped or repeated."""
        return range(self.at + min(self.before, self.after), self.at + max(self.before, self.after))

    @property
    def days(self) -> range:
        """The days that hold those times, or that a skipped time is pushed into."""
        return range(self.walls.start // DAY, (self.walls.stop - 1 + max(self.jump, 0)) // DAY + 1)

    @property
    def base(self) -> int:
        """An instant no later than any on those days."""
        return self.days.start * DAY - max(self.before, self.after)

    def place(self, day: int, times: int, *, all_hours: bool) -> int:
        """Turns one day's wall times into seconds after `base`."""
        start = day * DAY
        old_until = self.at + self.before if all_hours else self.walls.stop
        new_from = self.at + self.after if all_hours else self.walls.stop
        old = bits.below(times, old_until - start) << start - self.before - self.base
        new = bits.at_least(times, new_from - start) << start - self.after - self.base
        return old | new


@lru_cache(maxsize=8192)
def changes(zone: tzinfo, year: int) -> dict[int, Transition]:
    """The days of the year that a change touches. On every other day, the zone keeps one offset throughout."""

    def offset(instant: int) -> timedelta | None:
        return time_at(instant).astimezone(zone).utcoffset()

    def change_in(start: int) -> Transition:
        before = offset(start)
        at = start + bisect_left(range(start, start + _PROBE), True, key=lambda instant: offset(instant) != before)
        return Transition(at, wall_at(start, zone) - start, wall_at(at, zone) - at)

    whole = days.of_year(year)
    probes = [(at, offset(at)) for at in range((whole.start - 3) * DAY, (whole.stop + 3) * DAY + _PROBE, _PROBE)]
    found = [change_in(start) for (start, before), (_, after) in pairwise(probes) if before != after]
    return {day: change for change in found for day in change.days if day in whole}


def change_on(day: int, zone: tzinfo) -> Transition | None:
    return changes(zone, days.year_of(day)).get(day)


def stretches(day: int, zone: tzinfo) -> list[tuple[range, int]]:
    """The instants at which the clock shows this day, each run of them with its offset."""
    start, stop = day * DAY, (day + 1) * DAY
    if change := change_on(day, zone):
        at, before, after = change
        return [
            (range(start - before, min(at, stop - before)), before),
            (range(max(at, start - after), stop - after), after),
        ]
    first = midnight(day, zone)
    return [(range(first, first + DAY), start - first)]
