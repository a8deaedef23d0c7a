"""The one form that every kind of rule compiles to: days, and the times of day on each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import date, datetime, tzinfo
from functools import lru_cache, partial
from math import gcd
from typing import NamedTuple

from schedules.recurrence import bits, days
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.recurrence.clock import DAY, HOUR, MINUTE, WHOLE_DAY, Transition, time_at, wall_of
from schedules.recurrence.days import Days


class Anchor(NamedTuple):
    """Where a schedule starts counting, and what else its rules are read against."""

    wall: datetime
    instant: int
    zone: tzinfo
    business_days: BusinessDays
    shared_second: int | None = None  # Set for aligned iCal rules: see rules/ical/alignment.py.

    @property
    def day(self) -> int:
        return self.wall.toordinal()

    @property
    def time_of_day(self) -> int:
        return wall_of(self.wall) % DAY

    def date_at(self, instant: int) -> date:
        return time_at(instant).astimezone(self.zone).date()


class TimeGrid(NamedTuple):
    """Each of these seconds, in each of these minutes, in each of these hours."""

    hours: Sequence[int] = range(24)
    minutes: Sequence[int] = range(60)
    seconds: Sequence[int] = range(60)

    def times(self) -> int:
        return _grid_times(self)

    def listed(self) -> list[int]:
        return list(bits.rising(self.times()))

    @property
    def size(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def nth(self, index: int) -> int:
        rest, second = divmod(index, len(self.seconds))
        hour, minute = divmod(rest, len(self.minutes))
        return self.hours[hour] * HOUR + self.minutes[minute] * MINUTE + self.seconds[second]


@lru_cache(maxsize=512)
def _grid_times(grid: TimeGrid) -> int:
    one_minute = bits.of(grid.seconds)
    one_hour = bits.union(one_minute << minute * MINUTE for minute in grid.minutes)
    return bits.union(one_hour << hour * HOUR for hour in grid.hours)


@lru_cache(maxsize=512)
def all_day(times: int, stride: int) -> int:
    return bits.repeated(times, stride, DAY)


class Pattern(ABC):
    """Stores no day's times, which take 11 kB. Its cache is replaced in one assignment, so threads can share it."""

    __slots__ = ("_latest", "all_hours")

    def __init__(self, *, all_hours: bool) -> None:
        self.all_hours = all_hours  # Whether it fires in every hour, and so runs on through a clock change.
        self._latest = (0, 0)

    def days(self, year: int) -> int:
        """The days on which it may fire."""
        latest = self._latest
        if latest[0] != year:
            self._latest = latest = (year, self._days(year))
        return latest[1]

    @abstractmethod
    def _days(self, year: int) -> int: ...

    @abstractmethod
    def times(self, day: int) -> int:
        """Its wall times on one of its days, as seconds after 00:00."""

    @property
    def uniform(self) -> bool:
        """Whether all its days have the same times."""
        return False

    @property
    def elapsed_step(self) -> int:
        """The seconds from one time to the next if it counts elapsed time, and 0 if it goes by the wall clock."""
        return 0

    @property
    def least_gap(self) -> int:
        """No two of its wall times are closer than this."""
        return 1

    def possible_times(self) -> int:
        """Every time of day at which it might ever fire."""
        return WHOLE_DAY

    def placed(self, day: int, change: Transition) -> int:
        """Its instants on one of its days that a clock change touches, as seconds after `change.base`."""
        return change.place(day, self.times(day), all_hours=self.all_hours)

    def count_on(self, year: int, chosen: int) -> int:
        """How often it fires on some of its days, none of them touched by a clock change."""
        return sum(self.times(day).bit_count() for day in days.listed(year, chosen))


class Fixed(Pattern):
    """The same times on each of its days."""

    __slots__ = ("_chosen", "_times")

    def __init__(self, chosen: Days, times: Callable[[], int], *, all_hours: bool) -> None:
        super().__init__(all_hours=all_hours)
        self._chosen = chosen
        self._times = times

    @classmethod
    def on_grid(cls, chosen: Days, grid: TimeGrid) -> "Fixed":
        return cls(chosen, grid.times, all_hours=len(grid.hours) == 24)

    @classmethod
    def at(cls, chosen: Days, times: Sequence[int]) -> "Fixed":
        return cls(chosen if times else lambda year: 0, partial(bits.of, times), all_hours=in_all_hours(times))

    def _days(self, year: int) -> int:
        return self._chosen(year)

    def times(self, day: int) -> int:
        return self._times()

    @property
    def uniform(self) -> bool:
        return True

    def possible_times(self) -> int:
        return self._times()

    def count_on(self, year: int, chosen: int) -> int:
        return chosen.bit_count() * self._times().bit_count()


def in_all_hours(times: Sequence[int]) -> bool:
    return len({time % DAY // HOUR for time in times}) == 24


class Stepped(Pattern):
    """Every nth hour, minute or second of the wall clock, counted from the anchor's without regard to midnight.

    It fires at the seconds `within` each such unit, if the unit is `allowed` and its day is chosen.
    """

    __slots__ = ("_allowed", "_chosen", "_hits", "_origin", "_stride", "_unit", "_within")

    def __init__(
        self, chosen: Days, anchor: Anchor, unit: int, step: int, within: int, allowed: TimeGrid = TimeGrid()
    ) -> None:
        super().__init__(all_hours=unit * step <= HOUR and len(allowed.hours) == 24)
        self._chosen = chosen
        self._origin = wall_of(anchor.wall) // unit * unit
        self._unit = unit
        self._stride = unit * step
        self._within = within
        self._allowed = allowed
        self._hits: Sequence[int] = ()

    def _days(self, year: int) -> int:
        chosen = self._chosen(year) if self._within else 0
        if not chosen or (self._stride <= DAY and self._allowed.size == DAY):
            return chosen
        if self.uniform:
            return chosen if self.possible_times() else 0
        return chosen & int("".join(["1" if hits else "0" for hits in reversed(self._hits_by_day(year))]), 2)

    def times(self, day: int) -> int:
        return self._from_phase((self._origin - day * DAY) % self._stride, self._stride)

    @property
    def uniform(self) -> bool:
        return DAY % self._stride == 0

    @property
    def least_gap(self) -> int:
        return self._stride if self._within.bit_count() == 1 else 1

    def possible_times(self) -> int:
        stride = gcd(self._stride, DAY)
        return self._from_phase(self._origin % stride, stride)

    def placed(self, day: int, change: Transition) -> int:
        # A skipped time from before the first step must not be pushed past it.
        times = self.times(day) if self.all_hours else bits.at_least(self.times(day), self._origin - day * DAY)
        return change.place(day, times, all_hours=self.all_hours)

    def count_on(self, year: int, chosen: int) -> int:
        if self.uniform:
            return chosen.bit_count() * self.possible_times().bit_count()
        flags = f"{chosen:b}"[::-1]
        units = sum([hits for hits, flag in zip(self._hits_by_day(year), flags, strict=False) if flag == "1"])
        return units * self._within.bit_count()

    def _from_phase(self, phase: int, stride: int) -> int:
        return all_day(self._within, stride) << phase & self._allowed.times() if phase < DAY else 0

    def _hits_by_day(self, year: int) -> list[int]:
        """How many allowed units the steps land on, for each day of the year."""
        step, per_day = self._stride // self._unit, DAY // self._unit
        self._hits = hits = self._hits or _hits_by_phase(self._allowed, self._unit, min(step, per_day))
        first = (self._origin - days.of_year(year).start * DAY) // self._unit
        leads = range(first, first - len(days.of_year(year)) * per_day, -per_day)
        return [hits[phase] if (phase := lead % step) < per_day else 0 for lead in leads]


@lru_cache(maxsize=64)
def _hits_by_phase(allowed: TimeGrid, unit: int, step: int) -> Sequence[int]:
    flags = f"{allowed.times():0{DAY}b}"[::-unit]
    return [flags[phase::step].count("1") for phase in range(step)]
