"""Turns one iCal rule into a pattern."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from schedules.recurrence import bits, clock, days
from schedules.recurrence.clock import DAY, HOUR, MINUTE
from schedules.recurrence.days import Days
from schedules.recurrence.patterns import Anchor, Fixed, Pattern, Stepped, TimeGrid, in_all_hours
from schedules.recurrence.rules.ical.endings import Counted, Until
from schedules.recurrence.rules.ical.reading import UNITS, Recur


def pattern_of(recur: Recur, anchor: Anchor) -> Pattern:
    pattern = _counted(recur, anchor, recur.total) if recur.total else endless(with_zeros(recur), anchor)
    if recur.until:
        return Until(pattern, anchor, clock.instant_of(recur.until.replace(tzinfo=recur.until.tzinfo or anchor.zone)))
    return pattern


@lru_cache(maxsize=256)
def _counted(recur: Recur, anchor: Anchor, total: int) -> Pattern:
    """Shared, so that a preview's checks, times and notes don't each count from the anchor afresh."""
    return Counted(endless(with_zeros(recur), anchor), anchor, total)


@lru_cache(maxsize=4096)
def with_zeros(recur: Recur) -> Recur:
    """Departs from the RFC, so that BYHOUR=8 means 08:00:00 whenever the schedule is started."""
    if recur.byhour and not recur.byminute and recur.freq != "MINUTELY":
        recur = recur._replace(byminute=(0,))
    if (recur.byhour or recur.byminute) and not recur.bysecond:
        recur = recur._replace(bysecond=(0,))
    return recur


def lacks_days(recur: Recur) -> bool:
    return recur.freq in ("WEEKLY", "MONTHLY", "YEARLY") and not (recur.byday or recur.bymonthday or recur.byyearday)


def with_start(recur: Recur, start: datetime) -> Recur:
    """Fills in from the start whatever the rule leaves unsaid."""
    unit = UNITS.get(recur.freq, DAY)
    recur = recur._replace(
        byhour=recur.byhour or ((start.hour,) if unit > HOUR else ()),
        byminute=recur.byminute or ((start.minute,) if unit > MINUTE else ()),
        bysecond=recur.bysecond or ((start.second,) if unit > 1 else ()),
    )
    if not lacks_days(recur):
        return recur
    if recur.freq == "WEEKLY" or recur.byweekno:
        return recur._replace(byday=((0, start.weekday()),))
    months = recur.bymonth or ((start.month,) if recur.freq == "YEARLY" else ())
    return recur._replace(bymonthday=(start.day,), bymonth=months)


def picked(positions: Sequence[int], size: int) -> list[int]:
    """The indexes that BYSETPOS takes from so many candidates."""
    return sorted({n - 1 if n > 0 else size + n for n in positions if abs(n) <= size})


def picked_times(positions: Sequence[int], grid: TimeGrid) -> list[int]:
    return [grid.nth(index) for index in picked(positions, grid.size)]


def endless(recur: Recur, anchor: Anchor) -> Pattern:
    """The rule without its COUNT or UNTIL."""
    recur = with_start(recur, anchor.wall)
    grid = TimeGrid(recur.byhour or range(24), recur.byminute or range(60), recur.bysecond or range(60))
    chosen = _matching_days(recur)
    if unit := UNITS.get(recur.freq):
        # Parts finer than the unit say where in it to fire. The others say which units are allowed.
        coarse = list(UNITS)[::-1].index(recur.freq) + 1
        inside, allowed = TimeGrid(*[(0,)] * coarse, *grid[coarse:]), TimeGrid(*grid[:coarse])
        within = bits.of(picked_times(recur.bysetpos, inside)) if recur.bysetpos else inside.times()
        return Stepped(chosen, anchor, unit, recur.interval, within, allowed)
    chosen = days.both(_periods_in_step(recur, anchor), chosen)
    if not recur.bysetpos:
        return Fixed.on_grid(chosen, grid)
    if recur.freq == "DAILY":
        return Fixed.at(chosen, picked_times(recur.bysetpos, grid))
    return Picked(recur, chosen, grid)


def _matching_days(recur: Recur) -> Days:
    chosen = days.matching(
        months=recur.bymonth or (range(1, 13) if recur.numbered and recur.counts_in_month else ()),
        month_days=recur.bymonthday,
        year_days=recur.byyearday,
        weekdays=recur.weekdays,
        numbered=recur.numbered,
    )
    return days.both(chosen, days.in_weeks(recur.byweekno, recur.wkst)) if recur.byweekno else chosen


def _periods_in_step(recur: Recur, anchor: Anchor) -> Days:
    match recur.freq:
        case "DAILY":
            return days.every_nth_day(recur.interval, anchor.day)
        case "WEEKLY":
            return days.every_nth_week(recur.interval, anchor.wall, recur.wkst)
        case "MONTHLY":
            return days.every_nth_month(recur.interval, anchor.wall)
    first = anchor.wall.year
    return days.in_years(range(first - recur.interval, days.LAST_YEAR + 2, recur.interval))


class Picked(Pattern):
    """BYSETPOS over a week, month or year: some of the period's days and times, by their position."""

    __slots__ = ("_chosen", "_grid", "_picks", "_recur")

    def __init__(self, recur: Recur, chosen: Days, grid: TimeGrid) -> None:
        self._recur = recur
        self._chosen = chosen
        self._grid = grid
        self._picks: tuple[int, dict[int, list[int]]] = (0, {})
        super().__init__(all_hours=len(grid.hours) == 24 and in_all_hours(self._possible()))

    def _days(self, year: int) -> int:
        first = days.of_year(year).start
        return bits.of(day - first for day in self._times_by_day(year))

    def times(self, day: int) -> int:
        return bits.of(self._times_by_day(days.year_of(day)).get(day, ()))

    def possible_times(self) -> int:
        return bits.of(self._possible())

    def count_on(self, year: int, chosen: int) -> int:
        times = self._times_by_day(year)
        return sum(len(times[day]) for day in days.listed(year, chosen))

    def _possible(self) -> list[int]:
        return [self._grid.nth((n - (n > 0)) % self._grid.size) for n in self._recur.bysetpos]

    def _times_by_day(self, year: int) -> dict[int, list[int]]:
        picks = self._picks
        if picks[0] != year:
            whole = days.of_year(year)
            found = _picks(self._recur.bysetpos, self._grid, self._periods(year))
            self._picks = picks = (year, {whole.start + day: times for day, times in found if 0 <= day < len(whole)})
        return picks[1]

    def _periods(self, year: int) -> tuple[tuple[int, int], ...]:
        """Each period that touches the year: its position there, and its candidate days."""
        whole, chosen = days.of_year(year), self._chosen(year)
        if self._recur.freq == "YEARLY":
            return ((0, chosen),)
        if self._recur.freq == "MONTHLY":
            return tuple((month.start, bits.below(chosen >> month.start, len(month))) for month in days.months_of(year))
        before = len(days.of_year(year - 1))
        around = self._chosen(year - 1) | chosen << before | self._chosen(year + 1) << before + len(whole)
        first = -((days.weekday_of(whole.start) - self._recur.wkst) % 7)
        return tuple((start, around >> before + start & 0b1111111) for start in range(first, len(whole), 7))


@lru_cache(maxsize=1024)
def _picks(
    positions: tuple[int, ...], grid: TimeGrid, periods: tuple[tuple[int, int], ...]
) -> list[tuple[int, list[int]]]:
    by_candidates = {chosen: _period_picks(positions, grid, chosen) for chosen in {chosen for _, chosen in periods}}
    return [(start + day, times) for start, chosen in periods for day, times in by_candidates[chosen].items()]


@lru_cache(maxsize=1024)
def _period_picks(positions: tuple[int, ...], grid: TimeGrid, chosen: int) -> dict[int, list[int]]:
    candidates, size = list(bits.rising(chosen)), grid.size
    picks: dict[int, list[int]] = {}
    for index in picked(positions, len(candidates) * size):
        picks.setdefault(candidates[index // size], []).append(grid.nth(index % size))
    return picks
