"""Tells workers that there are queued runs. Saying so again each second is all the recovery that a broker needs."""

import logging
import time

from django.db.models import Sum

from console.celery import WAKE_UP, app, queue_of
from runs import leases
from runs.models import Run, Status
from runs.runtimes.models import Hold

AGAIN_AFTER_SECONDS = 1.0
EXPIRES_SECONDS = 10

logger = logging.getLogger(__name__)


class Waker:
    def __init__(self) -> None:
        self.woken_at: dict[int, float] = {}  # by run
        self.quiet_until = 0.0
        self.is_failing = False

    def wake(self) -> None:
        now = time.monotonic()
        queued = Run.objects.filter(status=Status.QUEUED)
        if now < self.quiet_until or not queued.exists():
            return
        recently = now - AGAIN_AFTER_SECONDS
        self.woken_at = {run: at for run, at in self.woken_at.items() if at > recently}
        able = leases.living().exclude(runtime__code__in=Hold.objects.on().values("runtime_code"))
        for runtime, slots in able.values_list("runtime__code").annotate(Sum("slots")):
            free = slots - Run.objects.filter(status=Status.RUNNING, runtime_code=runtime).count()
            oldest = queued.filter(runtime_code=runtime).order_by("id").values_list("id", flat=True)[: max(free, 0)]
            unwoken = [run for run in oldest if run not in self.woken_at]
            self.woken_at |= dict.fromkeys(unwoken, now)
            self._send(runtime, len(unwoken))

    def _send(self, runtime: str, count: int) -> None:
        try:
            for _ in range(count):
                app.send_task(WAKE_UP, queue=queue_of(runtime), expires=EXPIRES_SECONDS)
                self.is_failing = False
        except Exception as error:  # each broker's client has errors of its own
            if not self.is_failing:
                logger.warning("The broker can't be reached, so runs stay queued until it can: %s", error)
            self.is_failing, self.quiet_until = True, time.monotonic() + AGAIN_AFTER_SECONDS
