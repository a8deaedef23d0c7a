"""Every change of a run's status. Each function takes a list, with the runs' deployments locked.

    waiting → queued → running → succeeded, failed, aborted or interrupted
    A run that has not begun may also end as aborted or skipped.

Each deployment has two lanes: its sequence, and its backfill runs. In a lane one run has the turn (it is queued or
running), and the others wait in order of id. An ad hoc run that is in neither never waits. A run whose time
has not come, or that its conditions hold back, is not yet in line, and so holds up no other.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from console.db import bulk
from console.db.compiled_query import compiled_query
from console.integrations.models import Deployment
from runs.alerts import run_events
from runs.dashboard import counting, incidents
from runs.deliveries import settling as deliveries
from runs.deliveries import tallies
from runs.lifecycle import logs
from runs.models import HAS_TURN, Cause, Run, Status, Trigger
from runs.runtimes import clock

STARTING = [
    "status",
    "worker",
    "version",
    "started_at",
    "previous_event_time",
    "previous_success_time",
    "parameters_before",
]
ENDING = [
    *("status", "started_at", "finished_at", "not_before", "cause", "reason", "reason_detail", "faulty_connection"),
    *("summary", "aborted_by", "parameters_after", "steps", "gives_up_at"),
]


def add(runs: Sequence[Run]) -> None:
    """Saves new runs, which come from `creation`. One that has a `cause` is a skipped entry."""
    taken = set(_lanes_taken({run.deployment_id for run in runs if not run.cause}))
    for run in runs:
        lane = _lane(run)
        if run.cause:
            run.status, run.finished_at = Status.SKIPPED, run.created_at
        elif run.not_before or run.gives_up_at or lane in taken:
            run.status = Status.WAITING
        else:
            run.status = Status.QUEUED
            if lane:
                taken.add(lane)
    bulk.insert(runs)
    _after_ending([run for run in runs if run.cause])


def extend(entries: Sequence[Run], times: int) -> None:
    """Saves skipped entries that now cover this many more due times between them."""
    if entries:
        bulk.update(entries, ["last_due_at", "event_time", "covers"])
        counting.count_further_skips(times)
        incidents.record(entries)


def start(runs: Sequence[Run], worker_id: int) -> None:
    now = clock.now()
    for run in runs:
        run.status, run.worker_id, run.started_at = Status.RUNNING, worker_id, now
    bulk.update(runs, STARTING)


def end(endings: Iterable[tuple[Run, Status]]) -> None:
    """Ends the runs, with what the caller has put on them, and gives the turn to those that waited."""
    now, runs = clock.now(), []
    for run, status in endings:
        run.status, run.finished_at, run.not_before, run.gives_up_at = status, now, None, None
        runs.append(run)
    tallies.add_to_reports(runs)
    bulk.update(runs, ENDING)
    _advance(runs)
    _after_ending(runs)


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
    _advance(retries)


def stop_waiting(runs: Sequence[Run]) -> None:
    """Lets runs that were held back into their sequences, with the conditions and release that the caller put on."""
    now = clock.now()
    for run in runs:
        run.gives_up_at, run.waited_until = None, now
    bulk.update(runs, ["gives_up_at", "waited_until", "conditions", "release"])
    _advance(runs)


def _after_ending(runs: Sequence[Run]) -> None:
    """All that follows from the end of a run. It is in the same transaction, so none of it may be slow."""
    if runs:
        logs.log_once_committed(runs)
        deliveries.after_ending(runs)
        run_events.raise_alerts(runs)
        counting.count_endings(runs)
        incidents.record(runs)
        incidents.clear_made_good(runs)


def _advance(runs: Iterable[Run]) -> None:
    """Gives the turn to the first in line, in each of these runs' lanes where nobody has it."""
    lanes = {lane for run in runs if (lane := _lane(run))}
    firsts: dict[tuple[int, bool], int] = {}
    for in_sequence in {in_sequence for _, in_sequence in lanes}:
        found = _first_in_line([pk for pk, kind in lanes if kind == in_sequence], in_sequence=in_sequence)
        firsts |= {(deployment, in_sequence): run for deployment, run in found if run}
    # Asked apart: as one query, PostgreSQL compares each deployment with every queued run of a burst.
    taken = set(_lanes_taken({deployment for deployment, _ in firsts}))
    if ids := [run for lane, run in firsts.items() if lane not in taken]:
        Run.objects.filter(pk__in=ids).update(status=Status.QUEUED)


@compiled_query
def _first_in_line(deployment_ids: Any, *, in_sequence: bool) -> QuerySet[Deployment, tuple[int, int | None]]:
    # `__in`, because a bare boolean column is not a comparison that SQLite can look up in an index.
    lane = Run.objects.filter(deployment=OuterRef("pk"), in_sequence__in=[in_sequence])
    first = lane.filter(status=Status.WAITING, not_before=None, gives_up_at=None).order_by("id").values("id")[:1]
    return Deployment.objects.filter(pk__in=deployment_ids).values_list("pk", Subquery(first))


@compiled_query
def _lanes_taken(deployment_ids: Any) -> QuerySet[Run, tuple[int | None, bool]]:
    in_lanes = Run.objects.filter(Q(in_sequence=True) | Q(trigger=Trigger.BACKFILL), deployment__in=deployment_ids)
    return in_lanes.filter(status__in=HAS_TURN).values_list("deployment", "in_sequence")


def _lane(run: Run) -> tuple[int, bool] | None:
    is_in_lane = run.in_sequence or run.trigger == Trigger.BACKFILL
    return (run.deployment_id, run.in_sequence) if is_in_lane and run.deployment_id else None
