"""Matches a run of a schedule to the same run after an edit, so that a skip can follow it.

A run is known by the time that its rules give, before a closed day moves it. If the new rules don't give that time,
it is known by its place in its day, week, month, quarter or year: January's one run is still January's one run.
"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice

from dateutil.relativedelta import MO, relativedelta

from schedules.recurrence import clock
from schedules.recurrence.clock import DAY
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.timetable import Timetable

MONTH = 2  # its index in `_periods_around`. In a longer period, equal counts of several runs are mere chance.


def counterparts(time: datetime, old: Timetable, new: Timetable, since: datetime) -> list[datetime]:
    """Usually one. Empty if the run is gone, has passed, or is merged with another; more if it stood for several."""
    if new.first_from(time) == time:
        return [time]
    first = clock.rounded_up(since)
    origins = _origins(old.occurrences, clock.instant_of(time))
    before, after = old.occurrences.without_calendar(), new.occurrences.without_calendar()
    same = {found for origin in origins if (found := _same_run(origin, before, after, min(first, origin)))}
    landed = {instant for origin in same if (instant := _landing(new.occurrences, origin)) and instant >= first}
    return [clock.time_at(instant) for instant in sorted(landed) if _origins(new.occurrences, instant) <= same]


def _origins(occurrences: Occurrences, instant: int) -> set[int]:
    """The times that the rules gave for this run, before closed days moved them."""
    day, time = divmod(clock.wall_at(instant, occurrences.anchor.zone), DAY)
    moved = {
        _instant(occurrences, closed * DAY + time)
        for closed, _, times in occurrences.moved_to(day)
        if times >> time & 1
    }
    return moved | {instant} if _gives(occurrences.without_calendar(), instant) else moved


def _landing(occurrences: Occurrences, origin: int) -> int | None:
    day, time = divmod(clock.wall_at(origin, occurrences.anchor.zone), DAY)
    landing = None if occurrences.closed_days.keeps(day) else occurrences.closed_days.landing(day)
    instant = _instant(occurrences, landing * DAY + time) if landing else origin
    return instant if _gives(occurrences, instant) else None


def _same_run(origin: int, old: Occurrences, new: Occurrences, first: int) -> int | None:
    wall = clock.wall_at(origin, old.anchor.zone)
    if _gives(new, unchanged := _instant(new, wall)):
        return unchanged
    for size, period in enumerate(_periods_around(wall)):
        (old_start, old_end), (start, end) = (_span(occurrences, period, first) for occurrences in (old, new))
        if not (runs := new.count(start, end)):
            continue
        added, found = runs - old.count(old_start, old_end), None
        if not added and (runs == 1 or size <= MONTH):
            found = next(islice(new.instants(start, end), old.count(old_start, origin - 1), None))
        elif added > 0 and size == 0:
            found = _only_near(origin, old, new, start, end)
        return None if not found or _is_another_run(clock.wall_at(found, new.anchor.zone), old, size) else found
    return None


def _only_near(origin: int, old: Occurrences, new: Occurrences, start: int, end: int) -> int | None:
    """The one new run from `start` to `end` that is nearer to this old run than to any other, if there is just one."""
    for earlier in old.newest(origin - DAY, origin - 1, 1):
        start = max(start, (earlier + origin) // 2 + 1)
    for later in islice(old.instants(origin + 1, origin + DAY), 1):
        end = min(end, (origin + later) // 2)
    return next(new.instants(start, end)) if new.count(start, end) == 1 else None


def _is_another_run(wall: int, old: Occurrences, size: int) -> bool:
    """Whether the old rules had a run at that very time, or closer to it than the one that is sought."""
    closer = islice(_periods_around(wall), size)
    return _gives(old, _instant(old, wall)) or any(old.count(*_span(old, period, 0)) for period in closer)


def _periods_around(wall: int) -> Iterator[tuple[date, date]]:
    day = date.fromordinal(wall // DAY)
    yield day, day + timedelta(days=1)
    monday = day + relativedelta(weekday=MO(-1))
    yield monday, monday + timedelta(weeks=1)
    for months in (1, 3, 12):
        start = day.replace(month=day.month - (day.month - 1) % months, day=1)
        yield start, start + relativedelta(months=months)


def _span(occurrences: Occurrences, period: tuple[date, date], first: int) -> tuple[int, int]:
    start, stop = (clock.midnight(day.toordinal(), occurrences.anchor.zone) for day in period)
    return max(start, first), stop - 1


def _gives(occurrences: Occurrences, instant: int) -> bool:
    return bool(occurrences.count(instant, instant))


def _instant(occurrences: Occurrences, wall: int) -> int:
    return clock.instant_of(clock.time_at(wall).replace(tzinfo=occurrences.anchor.zone))
