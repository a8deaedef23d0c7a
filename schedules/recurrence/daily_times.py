"""A timetable's times of day, which are enough to rule out most of many schedules without compiling them."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import cache
from typing import NamedTuple

from schedules.recurrence import bits, clock
from schedules.recurrence.clock import DAY
from schedules.recurrence.timetable import Timetable

MAX_TIMES = 96  # with more, it is never far from firing


class DailyTimes(NamedTuple):
    zone: tzinfo
    times: tuple[int, ...]  # every second of the day at which it might fire, or none if they are too many to keep


def of(timetable: Timetable) -> DailyTimes:
    times = bits.union(pattern.possible_times() for pattern in timetable.occurrences.patterns)
    return DailyTimes(timetable.zone, tuple(bits.rising(times)) if times.bit_count() <= MAX_TIMES else ())


def least_wait_from(start: datetime) -> Callable[[DailyTimes], int]:
    """Gives, for some daily times, a number of seconds after `start` within which their timetable can't fire."""

    @cache
    def time_of_day(zone: tzinfo) -> int | None:
        """None near a clock change, which can move a time to where no rule has it."""
        day, second = divmod(clock.wall_at(clock.instant_of(start), zone), DAY)
        return None if any(clock.change_on(near, zone) for near in (day, day + 1)) else second

    def least_wait(daily: DailyTimes) -> int:
        zone, times = daily
        if not times or (second := time_of_day(zone)) is None:
            return 0
        return (times[bisect_left(times, second) % len(times)] - second) % DAY

    return least_wait
