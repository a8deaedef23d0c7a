"""Tells workers that there are queued runs. It repeats that until they are claimed, so a lost message is harmless."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Self

from django.db.models import Count, QuerySet
from django.utils import timezone

from console.celery import WAKE_UP, app, queue_of
from console.db.compiled_query import compiled_query
from runs.models import Run, Status, Worker
from runs.runtimes.models import Hold

AGAIN_AFTER_SECONDS = 0.15  # a worker passes over a run whose deployment is locked, and then needs waking again

logger = logging.getLogger(__name__)


class WakeUps(NamedTuple):
    runtime: str
    messages: int
    slots_each: int
    max_waiting: int  # so that they don't pile up in the broker while no worker listens

    @classmethod
    def sharing(cls, runtime: str, runs: int, free: Sequence[int]) -> Self:
        """For workers with these free slots, to whom the broker deals the messages in turn."""
        share = math.ceil(runs / len(free))
        if share <= min(free):
            return cls(runtime, min(runs, len(free)), share, sum(free))
        return cls(runtime, len(free), runs, sum(free) * len(free))  # so that each takes what it has room for


class Waker:
    def __init__(self) -> None:
        self.woken_at: dict[int, float] = {}  # by run
        self._sender = Sender()
        self._thread = ThreadPoolExecutor(1, "waker")  # a broker that hangs must not hold up the firing
        self._sending: Future[None] | None = None

    def wake(self) -> None:
        if (self._sending and not self._sending.done()) or not _any_queued():
            return
        now = time.monotonic()
        self.woken_at = {run: at for run, at in self.woken_at.items() if at > now - AGAIN_AFTER_SECONDS}
        batches = []
        for runtime, free in _free_slots().items():
            oldest = [run for (run,) in _oldest_queued(runtime, limit=sum(free))] if sum(free) else []
            if unwoken := [run for run in oldest if run not in self.woken_at]:
                self.woken_at |= dict.fromkeys(unwoken, now)
                batches.append(WakeUps.sharing(runtime, len(unwoken), free))
        if batches:
            self._sending = self._thread.submit(self._sender.send, batches)


def _free_slots() -> dict[str, list[int]]:
    """How many each living worker has, by runtime. A runtime under Pause all has none."""
    busy, free = dict(_busy_slots()), defaultdict(list)
    for worker, runtime, slots in _able_workers(timezone.now()):
        free[runtime].append(max(slots - busy.get(worker, 0), 0))
    return free


@compiled_query
def _any_queued() -> QuerySet[Run, tuple[int]]:
    return Run.objects.filter(status=Status.QUEUED).values_list("id")[:1]


@compiled_query
def _oldest_queued(runtime_code: Any, *, limit: int) -> QuerySet[Run, tuple[int]]:
    return Run.objects.filter(status=Status.QUEUED, runtime_code=runtime_code).order_by("id").values_list("id")[:limit]


@compiled_query
def _busy_slots() -> QuerySet[Run, tuple[Any, ...]]:
    return Run.objects.filter(status=Status.RUNNING).values_list("worker").annotate(Count("id"))


@compiled_query
def _able_workers(now: Any) -> QuerySet[Worker, tuple[int, str, int]]:
    held = Hold.objects.lasting_beyond(now).values("runtime_code")
    return Worker.objects.living().exclude(runtime__code__in=held).values_list("pk", "runtime__code", "slots")


class Sender:
    def __init__(self) -> None:
        self.connection = app.connection_for_write()
        self.is_failing = False

    def send(self, batches: list[WakeUps]) -> None:
        try:
            for batch in batches:
                self._send(batch)
            self.is_failing = False
        except Exception as error:  # each broker's client has errors of its own
            if not self.is_failing:
                logger.warning("The broker can't be reached, so runs stay queued until it can: %s", error)
            self.is_failing = True
            broken, self.connection = self.connection, app.connection_for_write()
            broken.collect()

    def _send(self, batch: WakeUps) -> None:
        queue, channel = app.amqp.queues[queue_of(batch.runtime)], self.connection.default_channel
        # RabbitMQ answers no message, so this question is also what shows up a connection that has gone silent.
        waiting = queue.queue_declare(channel=channel).message_count
        producer = app.amqp.Producer(channel, auto_declare=False)
        for _ in range(min(batch.messages, batch.max_waiting - waiting)):
            app.send_task(WAKE_UP, [batch.slots_each], queue=queue.name, producer=producer)
