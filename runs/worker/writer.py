"""The thread with a worker's one database connection. It batches its slots' requests into one transaction."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from operator import attrgetter
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from django.conf import settings
from django.db import Error
from django.db.models.functions import Now

from console import watchdog
from console.common.stopwatch import Stopwatch
from console.db import bulk, recovery
from console.db.compiled_query import use_compiled_queries
from console.db.pg_settings import keep_to_indexes
from console.flows.cancellation import Halt
from console.flows.host import Halted
from console.logs import about_run
from console.runtimes import Runtime
from runs.lifecycle import leases, transactions
from runs.models import Run, Worker
from runs.worker import claiming, finishing
from runs.worker.control import Lease
from runs.worker.job import Job

POLL_SECONDS = 0.4  # how often progress is saved and aborts are looked for
GATHER_SECONDS = 0.001
RETRY_SECONDS = 0.5

T = TypeVar("T")
logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class ClaimRequest:
    """Hands back a job that is done, if any, and asks for this many queued runs."""

    done: Job | None
    wanted: int
    is_answered: bool = False


@dataclass(eq=False, slots=True)
class QueryRequest:
    """A query on behalf of a job."""

    job: Job
    function: Callable[[], Any]
    writes: bool
    failures: int = 0
    reply: Future[Any] = field(default_factory=Future)

    @property
    def is_answered(self) -> bool:
        return self.reply.done()


class Writer:
    def __init__(self, runtime: Runtime, slots: int, on_claimed: Callable[[list[Job]], None]) -> None:
        self.runtime, self.slots, self.on_claimed = runtime, slots, on_claimed
        self.lease = Lease()
        self.worker_id = 0
        self.jobs: dict[int, Job] = {}  # by run; only the writer's thread changes it
        self.is_stopping = False
        self._requests: SimpleQueue[ClaimRequest | QueryRequest | None] = SimpleQueue()
        self._polled_at = 0.0
        self._polled: set[int] = set()
        self._must_reconcile = False

    # What other threads call

    def wake(self, wanted: int) -> None:
        """Asks for queued runs. Those beyond the free slots are dropped, for each run that ends asks for another."""
        if not self.is_stopping:
            self._requests.put(ClaimRequest(None, wanted))

    def hand_back(self, done: Job) -> None:
        """Returns at once. The job's slot is free when its end has been recorded."""
        self._requests.put(ClaimRequest(done, 1))

    def call(self, job: Job, function: Callable[[], T], *, writes: bool) -> T:
        request = QueryRequest(job, function, writes)
        self._requests.put(request)
        return request.reply.result()  # type: ignore[no-any-return]

    def stop(self) -> None:
        """Takes no more runs. `run` returns once those in hand have finished."""
        self.is_stopping = True
        self._requests.put(None)

    # The writer's thread

    @keep_to_indexes()
    @use_compiled_queries()
    def run(self) -> None:
        waiting: list[ClaimRequest | QueryRequest] = []
        while self.jobs or not self.is_stopping:
            watchdog.beat("writer")
            try:
                self._keep_house()
                self._take_requests(waiting)
                self._answer(waiting)
            except Exception as error:
                recovery.recover_from(error)
                self._must_reconcile = True
                time.sleep(RETRY_SECONDS)
            waiting = [request for request in waiting if not request.is_answered]
        self._retire()

    def _take_requests(self, waiting: list[ClaimRequest | QueryRequest]) -> None:
        with suppress(Empty):
            first = self._requests.get(block=not waiting, timeout=min(POLL_SECONDS, settings.LEASE_SECONDS / 12))
            waiting += filter(None, [first])
            # In a burst other runs are about to end too, and a commit costs more than the wait.
            while True:
                waiting += filter(None, [self._requests.get() for _ in range(self._requests.qsize())])
                only_endings = all(isinstance(each, ClaimRequest) and each.done for each in waiting)
                if not only_endings or len(waiting) >= len(self.jobs):
                    return
                time.sleep(GATHER_SECONDS)
                if self._requests.empty():
                    return

    def _answer(self, requests: list[ClaimRequest | QueryRequest]) -> None:
        if claims := [request for request in requests if isinstance(request, ClaimRequest)]:
            self._answer_claims(claims)
        # Those that have failed least go first, so that one which always fails holds up no other.
        for call in sorted(
            (request for request in requests if isinstance(request, QueryRequest)), key=attrgetter("failures")
        ):
            try:
                call.reply.set_result(self._call(call))
            except (Exception, Halted) as error:
                if not recovery.is_outage(error):
                    call.reply.set_exception(error)
                    continue
                call.failures += 1
                if call.job.control.halt:
                    call.reply.set_exception(Halted())
                raise

    def _answer_claims(self, claims: list[ClaimRequest]) -> None:
        try:
            self._finish_and_claim(claims)
        except Exception as error:
            if recovery.is_outage(error):
                raise  # no fault of any one run, so all of them wait for the database
            self._must_reconcile = True
            if len(claims) > 1:
                for claim in claims:
                    self._answer_claims([claim])
            elif claims[0].done and claims[0].wanted:  # the fault may be the next run's
                claims[0].wanted = 0
                self._answer_claims(claims)
            else:
                if done := claims[0].done:
                    with about_run(done.run.pk):
                        logger.exception("The run could not be recorded, and will end as interrupted.")
                    self.jobs.pop(done.run.pk, None)
                else:
                    logger.exception("A run could not be claimed.")
                claims[0].is_answered = True

    def _finish_and_claim(self, claims: list[ClaimRequest]) -> None:
        done = [claim.done for claim in claims if claim.done]
        room = 0 if self.is_stopping else self.slots - len(self.jobs) + len(done)
        wanted = min(sum(claim.wanted for claim in claims), room)
        with self._under_lease():
            if done:
                finishing.finish(done, self.worker_id)
            claimed = claiming.claim(self.runtime.code, self.worker_id, self.lease, wanted) if wanted > 0 else []
        for job in done:
            self.jobs.pop(job.run.pk, None)
        self.jobs |= {job.run.pk: job for job in claimed}
        for claim in claims:
            claim.is_answered = True
        self.on_claimed(claimed)

    def _call(self, call: QueryRequest) -> Any:
        with self._under_lease() if call.writes else nullcontext():
            if call.job.run.worker_id == self.worker_id:
                return call.function()
        raise Halted

    @contextmanager
    def _under_lease(self) -> Iterator[None]:
        """A transaction in which this worker holds a lease, and so still owns the runs claimed under it."""
        began, worker_id = Stopwatch(), self.worker_id
        try:
            with transactions.serialized():
                if not leases.renew(worker_id):
                    self._register()
                yield
                if began.seconds() > settings.LEASE_SECONDS / 6:
                    # It waited for someone's lock, and must not commit a heartbeat that has lapsed meanwhile.
                    began = Stopwatch()
                    leases.renew(self.worker_id)
        except BaseException:
            self.worker_id = worker_id
            raise
        self.lease.renewed = began

    def _register(self) -> None:
        for job in self.jobs.values():
            job.control.stop(Halt.LEASE_LOST)
        name = f"{socket.gethostname()}:{os.getpid()}"
        self.worker_id = Worker.objects.create(name=name, runtime=self.runtime, slots=self.slots, heartbeat_at=Now()).pk

    def _keep_house(self) -> None:
        if self._must_reconcile:
            # A commit can succeed and still report an error, leaving runs that are ours but in no slot.
            with recovery.log_and_continue("Runs that are in no slot could not be ended."):
                with self._under_lease():
                    leases.interrupt(self.worker_id, sparing=list(self.jobs))
                self._must_reconcile = False
        if self.lease.age() > settings.LEASE_SECONDS / 6:
            with self._under_lease():
                pass
        if self.jobs and time.monotonic() - self._polled_at > POLL_SECONDS:
            self._polled_at = time.monotonic()
            with recovery.log_and_continue("The runs' progress could not be saved."):
                self._poll()

    def _poll(self) -> None:
        """Looks for aborts, and saves the runs' progress."""
        for run_id, aborted_by in leases.owned(self.worker_id):
            if aborted_by and (job := self.jobs.get(run_id)):
                job.control.stop(Halt.ABORTED)
        # Most runs are over before anyone could look, so only those that were here last time are worth saving.
        lasting, self._polled = self._polled.intersection(self.jobs), set(self.jobs)
        progress = {job: finishing.reported(job.steps) for job in map(self.jobs.__getitem__, lasting)}
        if moved := [job for job, steps in progress.items() if steps != job.run.steps]:
            with self._under_lease():
                # Asked afresh, because a commit that reported an error may have ended one of them.
                owned = dict(leases.owned(self.worker_id))
                saved = [Run(pk=job.run.pk, steps=progress[job]) for job in moved if job.run.pk in owned]
                bulk.update(saved, ["steps"])
            for job in moved:
                job.run.steps = progress[job]

    def _retire(self) -> None:
        try:
            leases.give_up(self.worker_id)
        except Error:
            logger.warning("The worker could not give up its lease, which will lapse instead.")
