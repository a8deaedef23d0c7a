"""What a scheduler's process does besides firing schedules. Any number of schedulers may do all of it at once."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from threading import Event

from django.db import connection

from console.db import recovery
from console.runtimes import Runtime
from runs.alerts import delivery
from runs.alerts.models import Condition
from runs.alerts.watching import LASTING, OF_DEADLINES, ConditionMonitor
from runs.dashboard import counting, reviews
from runs.lifecycle import waits
from runs.processes import future_times, retention
from runs.reports import data_versions
from runs.runtimes import clock
from runs.seals import sealing
from runs.worker.file_watch import FileWatcher

Work = Callable[[], Iterator[None] | None]  # long work yields after each batch
MAX_DELAY = 120  # seconds, to which a job's share may stretch its interval


@dataclass(frozen=True)
class BackgroundJob:
    """A function that is called again and again. Each has a thread, so that it delays no due time and no other job."""

    work: Work
    every: float  # seconds, from the end of one call to the start of the next
    first: float = 1  # seconds until the first call, so that what fell due during a restart goes ahead
    rest: float = 0.1  # between batches: the longest that SQLite lets a waiting writer sleep, so each gets its turn
    on_stop: Work | None = None
    share: float = 1  # of a core, at most. Work that grows with the installation is done less often to keep within it.

    def run(self, stopping: Event) -> None:
        delay = self.first
        while not stopping.wait(delay):
            began = time.thread_time()
            self._call(self.work, stopping)
            delay = max(self.every, min((time.thread_time() - began) * (1 / self.share - 1), MAX_DELAY))
            if delay >= 60:  # too long to hold on to a connection
                connection.close()
        if self.on_stop:
            self._call(self.on_stop, stopping)
        connection.close()

    def _call(self, work: Work, stopping: Event) -> None:
        try:
            for _ in work() or ():
                if stopping.wait(self.rest):
                    break
        except Exception as error:
            recovery.recover_from(error)


def all_jobs() -> list[BackgroundJob]:
    dispatcher = delivery.AlertDispatcher()
    return [
        BackgroundJob(waits.recheck, every=0.5, rest=0.02),
        BackgroundJob(waits.recheck_all, every=3600, first=3),
        # Not at once after a restart, so that files which came meanwhile are noticed first.
        BackgroundJob(waits.give_up, every=5, first=20),
        BackgroundJob(dispatcher.send_due, every=1, on_stop=dispatcher.close),
        BackgroundJob(partial(ConditionMonitor().look, [c for c in LASTING if c != Condition.ENDING]), every=10),
        BackgroundJob(partial(ConditionMonitor().look, [Condition.ENDING]), every=120),  # ends are days away
        BackgroundJob(partial(ConditionMonitor().look, OF_DEADLINES), every=10, share=0.01),
        # No more often, as each seal is an entry that is kept for good. Nothing lies unsealed while Tickwell is down.
        BackgroundJob(_seal, every=15, first=2, rest=0.05, on_stop=_seal),
        BackgroundJob(lambda: chain(retention.prune(), retention.give_back_disk()), every=300, first=5),
        BackgroundJob(future_times.bring_back, every=10),
        BackgroundJob(counting.merge, every=60),
        BackgroundJob(reviews.review_all, every=60, first=60, rest=0.25),
    ]


def file_watch(runtime: Runtime) -> BackgroundJob:
    """The one job that is a worker's."""
    return BackgroundJob(FileWatcher(runtime).tick, every=1)


def _seal() -> Iterator[None] | None:
    if clock.watch.read().error > clock.NONE:
        return None  # a seal is kept for good, and so would be its wrong time
    _record_versions_once()
    return sealing.seal()


_record_versions_once = cache(data_versions.record)
