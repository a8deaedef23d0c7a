"""The workers and schedulers, one by one, as their heartbeats show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, F
from django.db.models.functions import Now

from runs.models import Run, Status, Worker
from runs.runtimes import health
from runs.runtimes.models import Heartbeat


@dataclass(frozen=True)
class SchedulerState:
    name: str
    started_at: datetime
    heartbeat_at: datetime
    silent_seconds: float
    alive: bool


@dataclass(frozen=True)
class WorkerState(SchedulerState):
    runtime: str
    slots: int
    busy: int


def schedulers() -> list[SchedulerState]:
    rows = Heartbeat.objects.annotate(age=Now() - F("heartbeat_at")).order_by("id")
    return [SchedulerState(*_state(row, row.age, health.heartbeat_timeout())) for row in rows]


def workers() -> list[WorkerState]:
    rows = Worker.objects.annotate(age=Now() - F("heartbeat_at"), code=F("runtime__code")).order_by("id")
    running = Run.objects.filter(status=Status.RUNNING).values_list("worker")
    busy: Mapping[int, int] = dict(running.annotate(Count("id")))
    lease = timedelta(seconds=settings.LEASE_SECONDS)
    return [WorkerState(*_state(row, row.age, lease), row.code, row.slots, busy.get(row.pk, 0)) for row in rows]


def _state(row: Worker | Heartbeat, age: timedelta, most: timedelta) -> tuple[str, datetime, datetime, float, bool]:
    return row.name, row.started_at, row.heartbeat_at, max(age.total_seconds(), 0), age <= most
