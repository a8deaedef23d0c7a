"""Future runs as a month's calendar."""

import calendar
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from heapq import nsmallest
from typing import NamedTuple

from django.db.models import QuerySet

from console.integrations import deployments
from console.times import SECOND
from schedules.models import Schedule
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetables_of

SHOWN_A_DAY = 3
MOST_AT_FIRST = 200  # schedules. Each is worked out for every day, so more are only on request.


class Share(NamedTuple):
    """One schedule's runs on one day."""

    first: datetime
    runs: int
    schedule: Schedule


@dataclass(slots=True)
class Day:
    date: date
    runs: int = 0
    shown: list[Share] = field(default_factory=list)
    more: int = 0  # schedules


def weeks_of(month: date, schedules: QuerySet[Schedule], zone: tzinfo) -> list[list[Day]]:
    weeks = [[Day(day) for day in week] for week in calendar.Calendar().monthdatescalendar(month.year, month.month)]
    days = [day for week in weeks for day in week if day.date.month == month.month]
    edges = [midnight(days[0].date + timedelta(days=n), zone) for n in range(len(days) + 1)]
    skips = dict(schedules.exclude(skips={}).values_list("pk", "skips"))
    shares: list[list[tuple[datetime, int, int]]] = [[] for _ in days]
    for pk, next_due_at, timetable in timetables_of(schedules):
        for index, first, runs in _by_day(timetable, next_due_at, skips.get(pk, ()), edges):
            shares[index].append((first, runs, pk))

    earliest = [nsmallest(SHOWN_A_DAY, of_day) for of_day in shares]
    named = deployments.joined(Schedule.objects.select_related("revision"))
    loaded = named.in_bulk({pk for of_day in earliest for _, _, pk in of_day})
    for day, every, few in zip(days, shares, earliest, strict=True):
        day.shown = [Share(first, runs, loaded[pk]) for first, runs, pk in few if pk in loaded]
        day.runs, day.more = sum(runs for _, runs, _ in every), len(every) - len(day.shown)
    return weeks


def _by_day(
    timetable: Timetable, coming: datetime, skips: Iterable[str], edges: list[datetime]
) -> Iterator[tuple[int, datetime, int]]:
    """The next due time is one whether or not a rule gives it, and the rules take over from there."""
    by_rule = coming + SECOND
    shares = timetable.shares([max(edge, by_rule) for edge in edges])
    if edges[0] <= coming < edges[-1]:
        index = bisect_right(edges, coming) - 1
        shares[index] = coming, 1 + shares.get(index, (coming, 0))[1]
    skipped = Counter(bisect_right(edges, datetime.fromisoformat(text)) - 1 for text in skips)
    for index, (first, count) in shares.items():
        if runs := count - skipped.get(index, 0):
            yield index, first, runs


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
