"""A scheduler's heartbeat. It also names the stalled runtimes, whose workers are alive but claim no runs."""

import os
import socket
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from runs.models import Worker
from runs.runtimes import clock, health, workload
from runs.runtimes.models import Heartbeat

EVERY = timedelta(seconds=5)  # each beat is a write to disk, even on an idle installation


class HeartbeatSender:
    def __init__(self) -> None:
        self.heartbeat_id = 0
        self.sent_at: datetime | None = None
        self.unclaimed_since: dict[int, datetime] = {}  # by run: since when a free slot could have taken it

    def beat(self) -> None:
        """Does nothing if the last one is recent."""
        now = timezone.now()
        if self.sent_at and abs(now - self.sent_at) < EVERY:  # the clock may have been set back
            return
        self.sent_at = now
        stalled = self._stalled(now)
        with transaction.atomic():
            error = clock.watch.vouch().error.total_seconds()
            self._save({"heartbeat_at": Now(), "stalled": [] if error else stalled, "clock_error": error})
        # After the database's clock has gone back, a part that died meanwhile would seem alive until it had caught up.
        for model in (Heartbeat, Worker):
            if (ahead := model.objects.filter(heartbeat_at__gt=Now() + health.heartbeat_timeout())).exists():
                ahead.update(heartbeat_at=Now())

    def has_lapsed(self) -> bool:
        return Heartbeat.objects.filter(pk=self.heartbeat_id, heartbeat_at__lt=Now() - 3 * EVERY).exists()

    def _save(self, fields: dict[str, Any]) -> None:
        if not Heartbeat.objects.filter(pk=self.heartbeat_id).update(**fields):
            Heartbeat.objects.filter(heartbeat_at__lt=Now() - health.heartbeat_timeout()).delete()
            self.heartbeat_id = Heartbeat.objects.create(name=f"{socket.gethostname()}:{os.getpid()}", **fields).pk

    def _stalled(self, now: datetime) -> list[str]:
        """Workers take the oldest run first, so however long the queue is, its head changes while they are at work."""
        heads = {
            code: load.first_queued
            for code, load in workload.of_all().items()
            if load.first_queued and load.busy < load.slots and not load.hold
        }
        self.unclaimed_since = {run: self.unclaimed_since.get(run, now) for run in heads.values()}
        return [code for code, run in heads.items() if now - self.unclaimed_since[run] >= health.heartbeat_timeout()]
