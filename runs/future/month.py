"""Future runs as a month's calendar."""

import calendar
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from console.times import SECOND
from runs.future.listing import first_from
from schedules.models import Schedule
from schedules.timetables import timetable_of

SHOWN_A_DAY = 3


@dataclass(order=True, slots=True)
class Share:
    """One schedule's runs on one day."""

    first: datetime
    runs: int
    schedule: Schedule = field(compare=False)


@dataclass(slots=True)
class Day:
    date: date
    shares: list[Share] = field(default_factory=list)

    @property
    def shown(self) -> list[Share]:
        return sorted(self.shares)[:SHOWN_A_DAY]

    @property
    def more(self) -> int:
        return max(len(self.shares) - SHOWN_A_DAY, 0)

    @property
    def runs(self) -> int:
        return sum(share.runs for share in self.shares)


def weeks_of(month: date, schedules: Iterable[Schedule], zone: tzinfo) -> list[list[Day]]:
    weeks = [[Day(day) for day in week] for week in calendar.Calendar().monthdatescalendar(month.year, month.month)]
    days = {day.date: day for week in weeks for day in week if day.date.month == month.month}
    for schedule in schedules:
        first = first_from(schedule, midnight(min(days), zone))
        while first and (day := days.get(first.astimezone(zone).date())):
            tomorrow = midnight(day.date + timedelta(days=1), zone)
            later = timetable_of(schedule.revision).count(first + SECOND, tomorrow - SECOND)
            skipped = sum(first <= datetime.fromisoformat(text) < tomorrow for text in schedule.skips)
            if runs := 1 + later - skipped:
                day.shares.append(Share(first, runs, schedule))
            first = first_from(schedule, tomorrow)
    return weeks


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
