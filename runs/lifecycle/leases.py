"""Leases: a worker owns its runs for as long as its heartbeat is fresh, by the database's clock."""

import time
from collections.abc import Collection
from datetime import timedelta
from itertools import takewhile
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from console.common.stopwatch import Stopwatch
from console.db import recovery
from console.db.compiled_query import compiled_query
from console.integrations import deployments
from runs.lifecycle import retries, status
from runs.models import Run, Status, Worker

INTERRUPTED = "Its worker stopped before the run had finished. Steps that had begun may have written or sent something."


class LeaseMonitor:
    """Times how long a scheduler has reached the database without a break.

    An outage may have kept workers from renewing too, so after one they get a whole lease before any is reaped.
    """

    def __init__(self) -> None:
        self._since = 0.0
        self._last: Stopwatch | None = None

    def seconds_connected(self) -> float:
        """Call when the database has answered. Returns for how many seconds it has done so without a break."""
        if not self._last or self._last.seconds() > settings.LEASE_SECONDS / 2:
            self._since = time.monotonic()
        self._last = Stopwatch()
        return time.monotonic() - self._since


def renew(worker_id: int) -> bool:
    """False if the lease was lost. Otherwise nobody can take it until this transaction ends."""
    return bool(Worker.objects.filter(pk=worker_id).update(heartbeat_at=Now()))


def reap() -> None:
    """Ends the runs of every worker whose heartbeat has lapsed, or whose lease is gone."""
    for (worker_id,) in _lapsed_ids(lease=settings.LEASE_SECONDS):
        with recovery.log_and_continue("A lapsed worker's runs could not be ended."), transaction.atomic():
            if _lapsed(settings.LEASE_SECONDS).filter(pk=worker_id).select_for_update(skip_locked=True).first():
                give_up(worker_id)
    for (worker_id,) in _gone_with_runs():
        with recovery.log_and_continue("Runs that have no worker could not be ended."):
            give_up(worker_id)


def _lapsed(lease: float) -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat_at__lt=Now() - timedelta(seconds=lease))


@compiled_query
def _lapsed_ids(*, lease: float) -> QuerySet[Worker, tuple[int]]:
    return _lapsed(lease).values_list("id")


@compiled_query
def _gone_with_runs() -> QuerySet[Run, tuple[Any]]:
    orphans = Run.objects.filter(status=Status.RUNNING).exclude(worker__in=Worker.objects.all())
    return orphans.values_list("worker").distinct()


@transaction.atomic
def give_up(worker_id: int) -> None:
    """Ends the worker's lease, and interrupts its runs."""
    Worker.objects.filter(pk=worker_id).delete()
    interrupt(worker_id)


def running_on(worker_id: int) -> QuerySet[Run]:
    return Run.objects.filter(status=Status.RUNNING, worker=worker_id)


@compiled_query
def owned(worker_id: Any) -> QuerySet[Run, tuple[int, str]]:
    """Each of the worker's runs, and who has asked to abort it."""
    return running_on(worker_id).values_list("pk", "aborted_by")


def interrupt(worker_id: int, *, sparing: Collection[int] = ()) -> None:
    abandoned = running_on(worker_id).exclude(pk__in=sparing)
    locked = deployments.lock_all(abandoned.values_list("deployment", flat=True))
    runs = list(abandoned)
    for run in runs:
        run.deployment, run.reason = locked[run.deployment_id or 0], INTERRUPTED
        run.steps = _interrupted(run.steps)
    status.end((run, Status.INTERRUPTED) for run in runs)
    retries.follow_up(runs)


def _interrupted(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The reports as they were last saved. Those that follow a running step are of the steps inside it."""
    ended = list(takewhile(lambda step: step["status"] != "running", steps))
    stale = [step | {"is_stale": True} for step in steps[len(ended) :]]
    return ended + [step | {"status": "interrupted"} if step["status"] == "running" else step for step in stale]
