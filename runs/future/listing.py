"""The runs that are to come. They are worked out when asked for, and never stored."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from console.connections import grants
from console.integrations import deployments
from console.paging import Page, cut, place_in
from console.times import EPOCH, iso
from runs import runas
from runs.future import soonest
from runs.runas import Obstacle
from schedules import revisions
from schedules.models import Schedule, State
from schedules.timetables import timetable_of


@dataclass(slots=True)
class FutureRun:
    due_at: datetime
    deployment_id: int
    schedule: Schedule
    obstacle: Obstacle | None  # why it will be skipped, unless that is mended first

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
    times = soonest.after(schedules, last, limit + 1)
    loaded = started().in_bulk({pk for _, pk in times})
    obstacles = obstacles_to(loaded.values())
    runs = [FutureRun(due_at, pk, loaded[pk], obstacles[pk]) for due_at, pk in times if pk in loaded]
    return cut(__name__, runs, limit, lambda run: [run.due_text, run.deployment_id])


def obstacles_to(schedules: Collection[Schedule]) -> dict[int, Obstacle | None]:
    loaded = grants.load({code for schedule in schedules for code in runas.connections_of(schedule)})
    return {schedule.pk: runas.obstacle_to(schedule, loaded) for schedule in schedules}


def first_from(schedule: Schedule, start: datetime) -> datetime | None:
    if schedule.next_due_at is None or start <= schedule.next_due_at:
        return schedule.next_due_at
    return timetable_of(schedule.revision).first_from(start)
