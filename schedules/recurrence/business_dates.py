"""Which day a due time belongs to, on a clock whose day need not turn at midnight, and when its deadline is."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

from schedules.recurrence import clock
from schedules.recurrence.clock import DAY
from schedules.recurrence.deadlines import Deadline
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.timetable import Timetable

MIDNIGHT = time()
ONE_DAY = timedelta(days=1)


def day_of(moment: datetime, zone: tzinfo, day_starts_at: time = MIDNIGHT) -> date:
    """The day in which a moment really falls. When clocks go back, a day that has begun stays begun."""
    local = moment.astimezone(zone)
    day = local.date()
    return day if local.time() >= day_starts_at or moment >= start_of(day, zone, day_starts_at) else day - ONE_DAY


def start_of(day: date, zone: tzinfo, day_starts_at: time = MIDNIGHT) -> datetime:
    """The first moment of which `day_of` gives this day, in UTC."""
    wall = datetime.combine(day, day_starts_at, zone)
    change = clock.change_on(day.toordinal(), zone)
    is_skipped = change and change.jump > 0 and clock.wall_of(wall) in change.walls
    return clock.time_at(change.at) if change and is_skipped else wall.astimezone(UTC)


def business_date(timetable: Timetable, due_at: datetime, day_starts_at: time = MIDNIGHT) -> date:
    """The day that a due time was meant for, before a closed day or a clock change moved it.

    A time that merged with the open day's own belongs to that day. One that stands for several closed days has the
    last of them.
    """
    occurrences = timetable.occurrences
    may_differ = occurrences.closed_days.direction or day_starts_at != MIDNIGHT or _is_pushed(due_at, timetable.zone)
    if may_differ and (wall := _meant_for(occurrences, clock.instant_of(due_at))):
        return date.fromordinal(wall // DAY - (clock.time_at(wall).time() < day_starts_at))
    return day_of(due_at, timetable.zone, day_starts_at)


def deadline_after(due_at: datetime, deadline: Deadline, zone: tzinfo) -> datetime:
    """A time of day that clocks going forward leave out falls as they change."""
    if deadline.at is None:
        return due_at + deadline.longest
    at = time.fromisoformat(deadline.at)
    return start_of(day_of(due_at, zone, at) + ONE_DAY, zone, at)


def _is_pushed(due_at: datetime, zone: tzinfo) -> bool:
    """Whether clocks that went forward may have pushed it here from the day before."""
    local = due_at.astimezone(zone)
    return local.hour == 0 and clock.change_on(local.toordinal(), zone) is not None


def _meant_for(occurrences: Occurrences, instant: int) -> int | None:
    """The wall time that the rules gave, if it was moved."""
    zone = occurrences.anchor.zone
    walls = [shown := clock.wall_at(instant, zone)]
    change = clock.change_on(shown // DAY, zone)
    if change and change.at <= instant < change.at + change.jump:
        walls.append(shown - change.jump)
    for wall in walls:
        day, second = divmod(wall, DAY)
        if any(pattern.times(day) >> second & 1 for pattern in occurrences.patterns_on(day)):
            return None if wall == shown else wall
        if closed_days := [closed for closed, _, times in occurrences.moved_to(day) if times >> second & 1]:
            return max(closed_days) * DAY + second
    return None
