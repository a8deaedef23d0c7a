"""Future runs as a month's calendar."""

import calendar
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple

from django.db.models import QuerySet

from console.common.times import SECOND
from console.db.id_lists import id_list
from console.integrations import deployments
from runs.upcoming import outlook
from runs.upcoming.outlook import Outlook
from schedules.models import Schedule
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetables_of

SHOWN_A_DAY = 3
MAX_AT_FIRST = 200  # schedules. Each is worked out for every day, so more are only on request.

Counts = dict[int, tuple[datetime, int]]  # by the day's index, the first time and how many there are


class Share(NamedTuple):
    """One schedule's runs on one day."""

    first: datetime
    runs: int
    schedule: Schedule


@dataclass(slots=True)
class UpcomingDay:
    date: date
    runs: int = 0
    shown: list[Share] = field(default_factory=list)
    more: int = 0  # schedules


def outlooks_of(schedules: QuerySet[Schedule]) -> dict[int, Outlook]:
    """With no more of each schedule than a month needs."""
    needed = ["state", "next_due_at", "paused_until", "skips", "deployment__runtime"]
    return outlook.of_all(schedules.select_related(None).select_related("deployment").only(*needed))


def weeks_of(month: date, outlooks: Mapping[int, Outlook], zone: tzinfo) -> list[list[UpcomingDay]]:
    """Only the due times that will run are counted."""
    weeks = [
        [UpcomingDay(day) for day in week] for week in calendar.Calendar().monthdatescalendar(month.year, month.month)
    ]
    days = [day for week in weeks for day in week if day.date.month == month.month]
    edges = [midnight(days[0].date + timedelta(days=n), zone) for n in range(len(days) + 1)]
    shares: list[list[tuple[datetime, int, int]]] = [[] for _ in days]

    @lru_cache(maxsize=2048)  # schedules with the same rules share a timetable
    def counted(timetable: Timetable, start: datetime) -> Counts:
        return timetable.counts_between([max(edge, start) for edge in edges])

    for pk, _, timetable in timetables_of(Schedule.objects.filter(pk__in=id_list(outlooks)), edges[0]):
        for index, (first, runs) in _by_day(timetable, outlooks[pk], edges, counted).items():
            shares[index].append((first, runs, pk))

    earliest = [nsmallest(SHOWN_A_DAY, of_day) for of_day in shares]
    named = deployments.joined(Schedule.objects.select_related("revision"))
    loaded = named.in_bulk({pk for of_day in earliest for _, _, pk in of_day})
    for day, every, few in zip(days, shares, earliest, strict=True):
        day.shown = [Share(first, runs, loaded[pk]) for first, runs, pk in few if pk in loaded]
        day.runs, day.more = sum(runs for _, runs, _ in every), len(every) - len(day.shown)
    return weeks


def _by_day(
    timetable: Timetable, ahead: Outlook, edges: list[datetime], counted: Callable[[Timetable, datetime], Counts]
) -> Counts:
    """The next due time is one whether or not a rule gives it, and the rules take over from there."""
    if not (start := ahead.runs_from):
        return {}
    is_due = start == ahead.schedule.next_due_at
    by_rule = start + SECOND if is_due else start
    shares = dict(counted(timetable, max(by_rule, edges[0])))
    if is_due and edges[0] <= start < edges[-1]:
        index = bisect_right(edges, start) - 1
        shares[index] = start, 1 + shares.get(index, (start, 0))[1]
    skips = {time for text in ahead.schedule.skips if (time := datetime.fromisoformat(text)) >= start}
    for index, skipped in Counter(bisect_right(edges, time) - 1 for time in skips).items():
        first, count = shares.pop(index, (start, skipped))
        if runs := count - skipped:
            times = timetable.times_from(first) if first in skips else [first]
            shares[index] = next(time for time in times if time not in skips), runs
    return shares


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
