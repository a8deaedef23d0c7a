"""The preview's month grid."""

from calendar import Calendar
from datetime import UTC, date, datetime, time, timedelta
from itertools import filterfalse, islice
from typing import NamedTuple

from console.common.times import SECOND
from schedules.proposals import ProposedSchedule
from schedules.recurrence.calendars.business_days import MONDAY_TO_FRIDAY, WEEKEND
from schedules.recurrence.days import LAST_YEAR

TIMES_NAMED = 4


class PreviewDay(NamedTuple):
    date: date
    runs: int
    first_times: list[str]
    closed: str | None
    is_today: bool

    @property
    def is_holiday(self) -> bool:
        return self.closed not in (None, WEEKEND)


class PreviewMonth(NamedTuple):
    first: date
    earlier: date
    later: date
    weeks: list[list[PreviewDay | None]]

    @property
    def runs(self) -> int:
        return sum(day.runs for week in self.weeks for day in week if day)


def month_of(proposal: ProposedSchedule, wanted: date | None) -> PreviewMonth:
    """The month asked for, or else that of the next run. Its days are those of the schedule's zone."""
    today = proposal.now.astimezone(proposal.timetable.zone).date()

    def month_holding(day: date) -> date:
        return min(max(day, today), date(LAST_YEAR, 12, 1)).replace(day=1)

    first = month_holding(wanted or proposal.preview.times[0].date())
    weeks = [
        [_day(proposal, day, today) if day.month == first.month else None for day in week]
        for week in Calendar().monthdatescalendar(first.year, first.month)
    ]
    return PreviewMonth(
        first, month_holding(first - timedelta(days=1)), month_holding(first + timedelta(days=31)), weeks
    )


def _day(proposal: ProposedSchedule, day: date, today: date) -> PreviewDay:
    timetable, extra = proposal.timetable, proposal.extra_run if day == today else None
    start, end = (datetime.combine(day + timedelta(n), time.min, timetable.zone).astimezone(UTC) for n in (0, 1))
    start = max(start, proposal.now)
    skipped = {due for due in proposal.skipped_times if start <= due < end}
    runs = timetable.count(start, end - SECOND) - len(skipped) if start < end else 0
    times = [extra] if extra else []
    times += islice(filterfalse(skipped.__contains__, timetable.times_from(start)), min(runs, TIMES_NAMED - len(times)))
    named = [f"{run.astimezone(timetable.zone):%H:%M}" for run in times]
    closed = (proposal.business_days or MONDAY_TO_FRIDAY).why_closed(day)
    return PreviewDay(day, runs + bool(extra), named, closed, day == today)
