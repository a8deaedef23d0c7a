"""A worker: Celery with a pool of threads, and the writer that those threads share."""

from threading import Event, Thread

from celery.worker import state

from console.celery import WAKE_UP, app, queue_of
from console.errors import NotFound
from console.integrations.models import Runtime
from runs.runtimes import zones
from runs.worker import slots
from runs.worker.writer import Writer

DEFAULT_SLOTS = 64  # runs mostly wait on other systems
MOST_SLOTS = 1000


class WorkerProcess:
    def __init__(self, runtime_code: str, slot_count: int) -> None:
        if not (runtime := Runtime.objects.filter(code=runtime_code).first()):
            raise NotFound(f"There is no runtime with the code “{runtime_code}”.")
        zones.adopt(runtime)
        self.writer = Writer(runtime, slot_count)

    def run(self, stopping: Event) -> None:
        """Returns when `stopping` is set and the runs in hand have finished."""
        writer = self.writer

        @app.task(name=WAKE_UP, shared=False)
        def wake_up() -> None:
            slots.work(writer)

        celery = app.WorkController(
            pool_cls="threads",
            concurrency=writer.slots,
            queues=[queue_of(writer.runtime.code)],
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
            slots.enforce_time_limits(writer)
            writing.join(0.25)
