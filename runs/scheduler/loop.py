"""The scheduler's loop: fire what is due, wake workers, sleep. It needs no leader, so any number may run."""

import logging
import time
from datetime import datetime
from threading import Event
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from console import watchdog
from console.db import recovery
from console.db.compiled_query import compiled_query, use_compiled_queries
from console.db.pg_settings import keep_to_indexes
from runs.lifecycle import leases, retries
from runs.runtimes import clock
from runs.runtimes.heartbeat import HeartbeatSender
from runs.scheduler.firing import fire
from runs.scheduler.waking import Waker
from schedules.models import Schedule

BATCH = 250
POLL_SECONDS = 0.2  # how soon work that the web process queued is noticed
HOUSEKEEPING_SECONDS = 1.0
BACKOFF_SECONDS = 30.0  # before a schedule that could not be fired is tried again

logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(self) -> None:
        self.waker = Waker()
        self.heartbeat = HeartbeatSender()
        self.lease_monitor = leases.LeaseMonitor()
        self.passed_over = 0  # due schedules that someone else has locked
        self.housekeeping_at = 0.0
        self.broken: dict[int, float] = {}  # by deployment: until when it is left alone

    @keep_to_indexes()
    def run(self, stopping: Event) -> None:
        while not stopping.is_set():
            watchdog.beat("scheduler")
            try:
                pause = self.tick()
            except Exception as error:
                recovery.recover_from(error)
                pause, self.lease_monitor = HOUSEKEEPING_SECONDS, leases.LeaseMonitor()
            stopping.wait(pause)

    @use_compiled_queries()
    def tick(self) -> float:
        """Does what is due, and returns how many seconds to sleep."""
        coming = [row for row in _soonest(limit=len(self.broken) + 1) if row[0] not in self.broken]
        soonest = coming[0][1] if coming else None
        self.lease_monitor.seconds_connected()  # which notes that the database has answered
        now, error = clock.watch.read()
        if error:
            pause = POLL_SECONDS
        elif soonest and soonest <= now:
            rows = _due_by(now, limit=len(self.broken) + self.passed_over + BATCH)
            due = [pk for (pk,) in rows if pk not in self.broken][self.passed_over :][:BATCH]
            taken = self._fire(due)
            # Look past the others: another scheduler has them, and may have frozen.
            self.passed_over = self.passed_over + BATCH - taken if len(due) == BATCH else 0
            pause = 0.0 if self.passed_over or (taken and len(due) == BATCH) else 0.02
        else:
            pause = min(POLL_SECONDS, (soonest - now).total_seconds()) if soonest else POLL_SECONDS
        self.waker.wake()
        # Not around a due time, when a worker in this process needs the interpreter, unless they are overdue.
        if time.monotonic() >= self.housekeeping_at + (0 if pause == POLL_SECONDS else HOUSEKEEPING_SECONDS):
            self._do_housekeeping()
        return max(0.0, pause - abs(timezone.now() - now).total_seconds())  # the clock may have just gone back

    def _fire(self, deployment_ids: list[int]) -> int:
        try:
            return fire(deployment_ids)
        except Exception as error:
            if recovery.is_outage(error):
                raise
            # One bad schedule must not hold up the others. Its times stay due, so none is lost.
            if len(deployment_ids) > 1:
                return sum(self._fire([deployment_id]) for deployment_id in deployment_ids)
            logger.exception("The schedule of deployment %s can't be fired.", deployment_ids[0])
            self.broken[deployment_ids[0]] = time.monotonic() + BACKOFF_SECONDS
            return 0

    def _do_housekeeping(self) -> None:
        """Not background jobs: these start runs or end them, and the heartbeat must prove that this loop is alive."""
        now = time.monotonic()
        self.housekeeping_at = now + HOUSEKEEPING_SECONDS
        self.broken = {deployment: until for deployment, until in self.broken.items() if until > now}
        if deployment_ids := [pk for (pk,) in _paused_no_longer(timezone.now()) if pk not in self.broken]:
            self._fire(deployment_ids[:BATCH])
        with recovery.log_and_continue("Retries could not be released."):
            retries.release_due()
        with recovery.log_and_continue("The scheduler's heartbeat could not be saved."):
            if self.heartbeat.has_lapsed():  # then the database's clock has jumped, and so workers seem dead too
                self.lease_monitor = leases.LeaseMonitor()
            self.heartbeat.beat()
        if self.lease_monitor.seconds_connected() > settings.LEASE_SECONDS:
            leases.reap()


@compiled_query
def _soonest(*, limit: int) -> QuerySet[Schedule, tuple[int, datetime | None]]:
    return (
        Schedule.objects.filter(next_due_at__isnull=False)
        .order_by("next_due_at")
        .values_list("pk", "next_due_at")[:limit]
    )


@compiled_query
def _due_by(now: Any, *, limit: int) -> QuerySet[Schedule, tuple[int]]:
    return Schedule.objects.filter(next_due_at__lte=now).order_by("next_due_at").values_list("pk")[:limit]


@compiled_query
def _paused_no_longer(now: Any) -> QuerySet[Schedule, tuple[int]]:
    return Schedule.objects.filter(paused_until__lte=now).values_list("pk")
