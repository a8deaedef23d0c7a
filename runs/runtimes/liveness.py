"""The workers and schedulers, one by one, as their heartbeats show them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, F
from django.db.models.functions import Now

from runs.models import Run, Status, Worker
from runs.runtimes import health, heartbeat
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


def beating() -> list[str]:
    """The parts that are seen to beat. A fresh heartbeat alone proves nothing, since a dump may hold one."""

    def beats() -> set[tuple[str, datetime]]:
        return {(part.name, part.heartbeat_at) for part in (*schedulers(), *workers()) if part.alive}

    before = beats()
    deadline = time.monotonic() + 2 * max(heartbeat.EVERY.total_seconds(), settings.LEASE_SECONDS / 6)
    while before and time.monotonic() < deadline:
        time.sleep(0.2)
        if new := beats() - before:
            return sorted({name for name, _ in new})
    return []


def _state(row: Worker | Heartbeat, age: timedelta, most: timedelta) -> tuple[str, datetime, datetime, float, bool]:
    return row.name, row.started_at, row.heartbeat_at, max(age.total_seconds(), 0), age <= most
