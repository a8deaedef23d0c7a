"""Every change of a run's status. Each function takes a list, in a transaction that holds the runs' deployments.

    waiting → queued → running → succeeded, failed, aborted or interrupted
    A run that has not begun may also end as aborted or skipped.

In each deployment's sequence one run has the turn (it is queued or running), and the others wait in order of id.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Min, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from console import bulk
from runs.models import HAS_TURN, Cause, Run, Status

ended = Signal()  # runs; sent inside the transaction that ends them, which a receiver must not slow down

STARTING = ["status", "worker", "version", "started_at", "previous_event_time", "parameters_before"]
ENDING = [
    *("status", "finished_at", "not_before", "cause", "reason", "reason_detail", "faulty_connection"),
    *("summary", "aborted_by", "parameters_after", "steps"),
]


def add(runs: Sequence[Run]) -> None:
    """Saves new runs. One that has a `cause` is a skipped entry."""
    taken = _having_turn(run.deployment_id for run in runs if run.in_sequence and not run.cause)
    for run in runs:
        if run.cause:
            run.status, run.finished_at = Status.SKIPPED, run.created_at
        elif run.not_before or (run.in_sequence and run.deployment_id in taken):
            run.status = Status.WAITING
        else:
            run.status = Status.QUEUED
            if run.in_sequence:
                taken.add(run.deployment_id)
    bulk.insert(runs)
    _announce([run for run in runs if run.cause])


def start(runs: Sequence[Run], worker_id: int) -> None:
    now = timezone.now()
    for run in runs:
        run.status, run.worker_id, run.started_at = Status.RUNNING, worker_id, now
    bulk.update(runs, STARTING)


def end(endings: Iterable[tuple[Run, Status]]) -> None:
    """Ends the runs, with what the caller has put on them, and gives the turn to those that waited."""
    now, runs = timezone.now(), []
    for run, status in endings:
        run.status, run.finished_at, run.not_before = status, now, None
        runs.append(run)
    bulk.update(runs, ENDING)
    _advance(run.deployment_id for run in runs if run.in_sequence)
    _announce(runs)


def skip(runs: Iterable[Run], cause: Cause, reason: str) -> None:
    runs = list(runs)
    for run in runs:
        run.cause, run.reason = cause, reason
    end((run, Status.SKIPPED) for run in runs)


def abort(runs: Iterable[Run], reason: str, *, by: str) -> None:
    """A run that has not begun ends at once. A running one ends when its worker sees who asked."""
    runs = list(runs)
    for run in runs:
        run.aborted_by, run.reason = by, reason
    bulk.update([run for run in runs if run.status == Status.RUNNING], ["aborted_by", "reason"])
    end((run, Status.ABORTED) for run in runs if run.status != Status.RUNNING)


def release(retries: Sequence[Run]) -> None:
    """Lets retries whose time has come into their sequences."""
    Run.objects.filter(pk__in=[run.pk for run in retries]).update(not_before=None)
    _advance(run.deployment_id for run in retries)


def in_line() -> QuerySet[Run]:
    """The runs that wait only for their turn."""
    return Run.objects.filter(status=Status.WAITING, not_before=None)


def _announce(runs: Sequence[Run]) -> None:
    if runs:
        ended.send(Run, runs=runs)


def _advance(deployment_ids: Iterable[int | None]) -> None:
    firsts = in_line().filter(deployment__in=set(deployment_ids)).values_list("deployment").annotate(Min("id"))
    if first_of := dict(firsts):
        free = first_of.keys() - _having_turn(first_of)
        Run.objects.filter(pk__in=[first_of[deployment] for deployment in free]).update(status=Status.QUEUED)


def _having_turn(deployment_ids: Iterable[int | None]) -> set[int | None]:
    runs = Run.objects.filter(deployment__in=set(deployment_ids), status__in=HAS_TURN, in_sequence=True)
    return set(runs.values_list("deployment", flat=True))
