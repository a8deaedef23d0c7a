"""Future runs as a month's calendar."""

import calendar
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from heapq import nsmallest
from operator import attrgetter

from console.times import SECOND
from schedules.models import Schedule
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetable_of

SHOWN_A_DAY = 3
MOST_AT_FIRST = 200  # schedules. Each takes about a millisecond, so more are worked out only on request.


@dataclass(slots=True)
class Share:
    """One schedule's runs on one day."""

    first: datetime
    runs: int
    schedule: Schedule


@dataclass(slots=True)
class Day:
    date: date
    shares: list[Share] = field(default_factory=list)

    @property
    def shown(self) -> list[Share]:
        return nsmallest(SHOWN_A_DAY, self.shares, key=attrgetter("first", "runs"))

    @property
    def more(self) -> int:
        return max(len(self.shares) - SHOWN_A_DAY, 0)

    @property
    def runs(self) -> int:
        return sum(share.runs for share in self.shares)


def weeks_of(month: date, schedules: Iterable[Schedule], zone: tzinfo) -> list[list[Day]]:
    weeks = [[Day(day) for day in week] for week in calendar.Calendar().monthdatescalendar(month.year, month.month)]
    days = [day for week in weeks for day in week if day.date.month == month.month]
    edges = [midnight(days[0].date + timedelta(days=n), zone) for n in range(len(days) + 1)]
    for schedule in schedules:
        for index, share in _shares(schedule, edges):
            days[index].shares.append(share)
    return weeks


def _shares(schedule: Schedule, edges: list[datetime]) -> Iterator[tuple[int, Share]]:
    """The next due time is one whether or not a rule gives it, and the rules take over from there."""
    if not (coming := schedule.next_due_at):
        return
    shares = dict(_by_rule(timetable_of(schedule.revision), tuple(max(edge, coming + SECOND) for edge in edges)))
    if edges[0] <= coming < edges[-1]:
        index = bisect_right(edges, coming) - 1
        shares[index] = coming, 1 + shares.get(index, (coming, 0))[1]
    skipped = Counter(bisect_right(edges, datetime.fromisoformat(text)) - 1 for text in schedule.skips)
    for index, (first, count) in shares.items():
        if runs := count - skipped.get(index, 0):
            yield index, Share(first, runs, schedule)


_by_rule = lru_cache(maxsize=2 * MOST_AT_FIRST)(Timetable.shares)


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
