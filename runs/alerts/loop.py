"""The alerts' own thread in a scheduler's process. Any number may run."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from django.db import connection

from console.db import recovery
from runs.alerts import delivery, pruning
from runs.alerts.models import Condition
from runs.alerts.watching import LASTING, ConditionMonitor

TURN_SECONDS = 1
WATCH_SECONDS = 10
SLOW_SECONDS = 120  # for pruning, and for the ends of schedules, which are days away
SENDERS = 8  # so that a server that doesn't answer holds up no other


def keep_alerting(stopping: Event) -> None:
    with ThreadPoolExecutor(SENDERS, "alerts") as senders:
        loop = Loop(senders)
        while not stopping.wait(TURN_SECONDS):
            try:
                loop.turn()
            except Exception as error:
                recovery.recover_from(error)
        senders.shutdown(cancel_futures=True)
    connection.close()


class Loop:
    def __init__(self, senders: ThreadPoolExecutor) -> None:
        self.senders, self.watcher = senders, ConditionMonitor()
        self.sending: dict[int, Future[None]] = {}  # by destination
        self.watch_at = self.ends_at = self.prune_at = 0.0

    def turn(self) -> None:
        self.sending = {pk: future for pk, future in self.sending.items() if not future.done()}
        for pk in set(delivery.due()) - self.sending.keys():
            self.sending[pk] = self.senders.submit(_deliver, pk)
        now = time.monotonic()
        if now >= self.watch_at:
            self.watch_at = now + WATCH_SECONDS
            self.watcher.look(condition for condition in LASTING if condition != Condition.ENDING)
        if now >= self.ends_at:
            self.ends_at = now + SLOW_SECONDS
            self.watcher.look([Condition.ENDING])
        if now >= self.prune_at and not pruning.prune():
            self.prune_at = now + SLOW_SECONDS


def _deliver(destination_id: int) -> None:
    try:
        delivery.deliver(destination_id)
    except Exception as error:
        recovery.recover_from(error)
    connection.close()
