"""Slots are threads of Celery's pool. Each has a child run one claimed run after another."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock, get_ident

from console import children
from console.flows.cancellation import Halt
from console.flows.host import Failure, FlowOutcome, Halted, Host
from console.integrations.programs import compiled
from console.isolation.hosts import ChildHost, cut_short
from console.isolation.proxies import Copied, copy_properties
from console.isolation.tasks import ChildLost, Parent, Task
from console.logs import about_run
from runs.runtimes import clock
from runs.worker.host import JobHost
from runs.worker.job import Job
from runs.worker.writer import Writer

QUICK_SECONDS = 0.01  # a new child costs as much as some fifty small runs, so a run waits this long for one in use
CORES = os.cpu_count() or 1

logger = logging.getLogger(__name__)


class Slots:
    """A run with a connection will likely wait on another system, and gets a slot of its own at once.

    The others stand in a line, which one slot for each core works through. Another joins whenever it stands still.
    """

    def __init__(self, writer: Writer, submit: Callable[..., object]) -> None:
        self._writer, self._submit = writer, submit
        self._line: deque[Job] = deque()
        self._began: dict[int, float] = {}  # by thread, when it took its run from the line
        self._watching = Lock()

    def start(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if job.connections:
                self._submit(perform, job, self._writer)
            else:
                self._line.append(job)
        moving = sum(time.monotonic() - began < QUICK_SECONDS for began in list(self._began.values()))
        joining = min(max(CORES - moving, 0), len(self._line))
        for _ in range(joining):
            self._submit(self._work_through)
        if joining < len(self._line) and not self._watching.locked():
            self._submit(self._watch)

    def _work_through(self) -> None:
        while job := self._next():
            self._began[get_ident()] = time.monotonic()
            perform(job, self._writer)
        self._began.pop(get_ident(), None)

    def _next(self) -> Job | None:
        with suppress(IndexError):
            return self._line.popleft()
        return None

    def _watch(self) -> None:
        while self._line and self._watching.acquire(blocking=False):
            with suppress(IndexError):
                first = self._line[0]
                time.sleep(QUICK_SECONDS)
                if self._line[0] is first:
                    self._submit(self._work_through)
            self._watching.release()


def perform(job: Job, writer: Writer) -> None:
    with about_run(job.run.pk):
        execute(job, writer)
    writer.hand_back(job)


def execute(job: Job, writer: Writer) -> None:
    try:
        host = JobHost(job, writer)
        connectors = list({connection.type for connection in job.connections.values()})
        arguments = [job.source.definition, copy_properties(host, Host)]
        job.outcome = children.run(Task(_run_flow, arguments, job.control, host, host.progress, connectors))
    except (Halted, ChildLost) as cause:
        job.outcome = cut_short(job.steps, cause)
    except Exception:
        logger.exception("Run %s met a fault in Tickwell.", job.run.pk)
        job.outcome = FlowOutcome(
            list(job.steps), failure=Failure("", "Something went wrong in Tickwell. The worker's log has the cause.")
        )


def enforce_time_limits(writer: Writer) -> None:
    """Needs no database, so a limit holds during an outage too. By the uptime, so a clock that jumps stops no run."""
    for job in list(writer.jobs.values()):
        if clock.uptime() - job.claimed_at >= job.limit_minutes * 60:
            job.control.stop(Halt.OUT_OF_TIME)


def _run_flow(parent: Parent, definition: bytes, copied: Copied) -> FlowOutcome:
    host = ChildHost(parent, copied)
    with about_run(host.run.id):
        return compiled(definition).run(host)
