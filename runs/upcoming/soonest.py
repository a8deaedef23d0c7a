"""Finds the first few due times of many schedules from a given moment, and compiles as few of them as it can."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from itertools import chain, islice

from django.db.models import Q, QuerySet

from console.common.times import SECOND
from console.db.slices import sliced
from schedules.models import Schedule
from schedules.recurrence import daily_times
from schedules.recurrence.daily_times import DailyTimes
from schedules.recurrence.days import LAST_YEAR
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetables_of

Due = tuple[datetime, int]  # with its deployment

END = datetime(LAST_YEAR + 2, 1, 1, tzinfo=UTC)  # after every due time, and safer to count from than the year 9999
READ_AT_ONCE = 20_000
MAX_CACHED = 100_000

_daily_times: dict[int, DailyTimes] = {}  # by revision, which never changes


def after(schedules: QuerySet[Schedule], last: Due, most: int, *, once_each: bool = False) -> list[Due]:
    """In order. A paused schedule's times begin where its pause ends.

    A started schedule whose next due time is beyond `last` is found by that. The others are tried in the order of how
    soon their times of day allow: first a few, and then only those that could still beat what was found.
    """
    start, last_id = min(last[0], END), last[1]
    is_behind = Q(next_due_at__lte=start) & (Q(next_due_at__lt=start) | Q(pk__lte=last_id))
    is_paused = Q(paused_until__isnull=False)  # negated below, or SQLite would take its index and sort every schedule
    ahead = schedules.filter(~is_behind, ~is_paused, next_due_at__gte=start).order_by("next_due_at", "pk")[:most]
    paused = schedules.filter(is_paused).values_list("pk", "paused_until")
    resumes = {pk: min(until, END) for pk, until in paused if until}
    searched = is_behind | is_paused if resumes else is_behind
    waits = _least_waits(schedules.filter(searched), start, resumes)

    def firsts(some: Iterable[tuple[int, int]]) -> Iterator[tuple[int, datetime | None, Timetable]]:
        for pk, timetable in _timetables(schedules, [pk for _, pk in some]):
            yield pk, timetable.first_from(max(start + SECOND * (pk <= last_id), resumes.get(pk, start))), timetable

    likely, others = waits[: 2 * most], waits[2 * most :]
    found = list(islice(_in_order(chain(timetables_of(ahead), firsts(likely)), once_each), most))
    if len(found) == most:
        to_beat = ((found[-1][0] - start) // SECOND, found[-1][1])
        others = [wait for wait in others if wait < to_beat]
    # A set, as a schedule that fires between two of these reads is in both.
    return sorted({*found, *islice(_in_order(firsts(others), once_each), most)})[:most]


def forget() -> None:
    _daily_times.clear()


def _least_waits(
    schedules: QuerySet[Schedule], start: datetime, resumes: Mapping[int, datetime]
) -> list[tuple[int, int]]:
    """Seconds and deployments, in order."""
    if len(_daily_times) > MAX_CACHED:
        forget()
    revisions = dict(schedules.values_list("pk", "revision"))
    unknown = [pk for pk, revision in revisions.items() if revision not in _daily_times]
    for pk, timetable in _timetables(schedules, unknown):
        _daily_times[revisions[pk]] = daily_times.of(timetable)
    least_wait_from = cache(daily_times.least_wait_from)

    def least_wait(pk: int, known: DailyTimes | None) -> int:
        since = max(start, resumes.get(pk, start))
        return (since - start) // SECOND + (least_wait_from(since)(known) if known else 0)

    return sorted((least_wait(pk, _daily_times.get(revision)), pk) for pk, revision in revisions.items())


def _timetables(schedules: QuerySet[Schedule], ids: list[int]) -> Iterator[tuple[int, Timetable]]:
    for some in sliced(ids, READ_AT_ONCE):
        yield from ((pk, timetable) for pk, _, timetable in timetables_of(schedules.filter(pk__in=some)))


def _in_order(firsts: Iterable[tuple[int, datetime | None, Timetable]], once_each: bool) -> Iterator[Due]:
    coming = {pk: (due_at, pk, timetable) for pk, due_at, timetable in firsts if due_at}
    heap = sorted(coming.values())
    while heap:
        due_at, pk, timetable = heapq.heappop(heap)
        yield due_at, pk
        if not once_each and (following := timetable.first_from(due_at + SECOND)):
            heapq.heappush(heap, (following, pk, timetable))
