"""The runs that are to come. They are worked out when asked for, and never stored."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.utils import timezone

from console.integrations import deployments
from console.paging import Page, cut, place_in
from console.times import EPOCH, SECOND, iso
from schedules import revisions
from schedules.models import Schedule, State
from schedules.timetables import timetable_of, timetables_of


@dataclass(slots=True)
class FutureRun:
    due_at: datetime
    deployment_id: int
    schedule: Schedule

    @property
    def due_text(self) -> str:
        return iso(self.due_at)

    @property
    def is_due(self) -> bool:
        """It is listed until the scheduler takes it, but can no longer be skipped."""
        return self.due_at <= timezone.now()

    @property
    def local_time(self) -> str:
        """On the schedule's own clock."""
        return f"{self.due_at.astimezone(ZoneInfo(self.schedule.revision.time_zone)):%a %H:%M}"

    @property
    def skipped_by(self) -> str | None:
        return self.schedule.skips.get(self.due_text)  # type: ignore[no-any-return]


def started() -> QuerySet[Schedule]:
    schedules = revisions.whole().filter(state=State.STARTED, next_due_at__isnull=False)
    return deployments.joined(schedules)


def page(
    schedules: QuerySet[Schedule], *, start: datetime = EPOCH, cursor: str | None = None, limit: int = 50
) -> Page[FutureRun]:
    """The runs of these schedules from `start` on, soonest first."""
    last = (start, 0)
    if cursor:
        text, deployment_id = place_in(__name__, cursor)
        last = (datetime.fromisoformat(text), deployment_id)
    soonest = list(islice(_after(schedules, *last, limit + 1), limit + 1))
    loaded = started().in_bulk({pk for _, pk in soonest})
    runs = [FutureRun(due_at, pk, loaded[pk]) for due_at, pk in soonest if pk in loaded]
    return cut(__name__, runs, limit, lambda run: [run.due_text, run.deployment_id])


def first_from(schedule: Schedule, start: datetime) -> datetime | None:
    if schedule.next_due_at is None or start <= schedule.next_due_at:
        return schedule.next_due_at
    return timetable_of(schedule.revision).first_from(start)


def _after(schedules: QuerySet[Schedule], start: datetime, last_id: int, most: int) -> Iterator[tuple[datetime, int]]:
    """Due times with their deployments, in order, and right for the first `most`.

    Of the schedules whose next due time is yet to come only the soonest are read, so a first page reads few.
    """
    is_behind = Q(next_due_at__lte=start) & (Q(next_due_at__lt=start) | Q(pk__lte=last_id))
    ahead = schedules.filter(~is_behind, next_due_at__gte=start).order_by("next_due_at", "pk")[:most]
    firsts = {
        pk: (timetable.first_from(start + SECOND * (pk <= last_id)), timetable)
        for pk, _, timetable in timetables_of(schedules.filter(is_behind))
    }
    firsts |= {pk: (next_due_at, timetable) for pk, next_due_at, timetable in timetables_of(ahead)}
    heap = sorted((due_at, pk) for pk, (due_at, _) in firsts.items() if due_at)
    while heap:
        due_at, pk = heapq.heappop(heap)
        yield due_at, pk
        if following := firsts[pk][1].first_from(due_at + SECOND):
            heapq.heappush(heap, (following, pk))
