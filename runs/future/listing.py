"""The runs that are to come. They are worked out when asked for, and never stored."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from console.paging import Page, cut, place_in
from console.times import EPOCH, SECOND, iso
from schedules import revisions
from schedules.models import Schedule, State
from schedules.timetables import timetable_of


@dataclass(order=True, slots=True)
class FutureRun:
    due_at: datetime
    deployment_id: int
    schedule: Schedule = field(compare=False)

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
    return schedules.select_related("deployment__integration", "deployment__runtime").defer(
        "deployment__integration__draft"
    )


def page(
    schedules: QuerySet[Schedule], *, start: datetime = EPOCH, cursor: str | None = None, limit: int = 50
) -> Page[FutureRun]:
    """The runs of these schedules from `start` on, soonest first."""
    last = (start, 0)
    if cursor:
        text, deployment_id = place_in(__name__, cursor)
        last = (datetime.fromisoformat(text), deployment_id)
    runs = (run for run in _merged(schedules, last[0], limit) if (run.due_at, run.deployment_id) > last)
    return cut(__name__, list(islice(runs, limit + 1)), limit, lambda run: [run.due_text, run.deployment_id])


def first_from(schedule: Schedule, start: datetime) -> datetime | None:
    if schedule.next_due_at is None or start <= schedule.next_due_at:
        return schedule.next_due_at
    return timetable_of(schedule.revision).first_from(start)


def _merged(schedules: QuerySet[Schedule], start: datetime, limit: int) -> Iterator[FutureRun]:
    """Reads a schedule only once its next due time could be the soonest, so a first page reads few of them."""
    heap: list[FutureRun] = []

    def push(schedule: Schedule, start: datetime) -> None:
        if due_at := first_from(schedule, start):
            heapq.heappush(heap, FutureRun(due_at, schedule.pk, schedule))

    def pop() -> FutureRun:
        run = heapq.heappop(heap)
        push(run.schedule, run.due_at + SECOND)
        return run

    for schedule in schedules.order_by("next_due_at", "pk").iterator(chunk_size=limit + 2):
        while heap and (heap[0].due_at, heap[0].deployment_id) < (schedule.next_due_at, schedule.pk):
            yield pop()
        push(schedule, start)
    while heap:
        yield pop()
