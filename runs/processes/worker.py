"""A worker: Celery with a pool of threads, and the writer that those threads share."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from celery.worker import consumer, state

from console.celery import WAKE_UP, app, queues_of
from console.common.errors import NotFound
from console.runtimes import Runtime
from runs.operations import runtimes
from runs.worker.slots import Slots, enforce_time_limits
from runs.worker.writer import Writer

DEFAULT_SLOTS = 64  # runs mostly wait on other systems
MAX_SLOTS = 1000

logger = logging.getLogger(__name__)


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Tries each second, where Celery would soon be waiting 30."""

        def complain(error: Exception, _: float) -> None:
            logger.warning("Waiting for the broker: %s", error)

        return conn.ensure_connection(
            complain, interval_start=1, interval_step=0, interval_max=1, callback=state.maybe_shutdown
        )


class WorkerProcess:
    def __init__(self, runtime_code: str, slot_count: int) -> None:
        if not (runtime := Runtime.objects.filter(code=runtime_code).first()):
            raise NotFound(f"There is no runtime with the code “{runtime_code}”.")
        runtimes.adopt_zone(runtime)
        self.runtime, self.slot_count = runtime, slot_count

    def run(self, stopping: Event) -> None:
        """Returns when `stopping` is set and the runs in hand have finished."""

        def submit(function: Callable[..., None], *arguments: object) -> None:
            try:
                celery.pool.executor.submit(function, *arguments)
            except RuntimeError:  # Celery has stopped, and the runs that were claimed must still finish
                Thread(target=function, args=arguments).start()

        writer = Writer(self.runtime, self.slot_count, lambda jobs: slots.start(jobs))
        slots = Slots(writer, submit)

        @app.task(name=WAKE_UP, shared=False)
        def wake_up(wanted: int) -> None:
            writer.wake(wanted)

        celery = app.WorkController(
            pool_cls="threads",
            consumer_cls=Consumer,
            concurrency=writer.slots + 2,  # one to take wake-ups while every slot is busy, and one to watch their line
            queues=queues_of(writer.runtime.code),
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        consuming = Thread(target=celery.start, name="celery", daemon=True)
        writing = Thread(target=writer.run, name="writer", daemon=True)
        consuming.start()
        writing.start()
        while writing.is_alive():
            if not writer.is_stopping and (stopping.is_set() or not consuming.is_alive()):
                state.should_stop = 0
                writer.stop()
            enforce_time_limits(writer)
            writing.join(0.25)
