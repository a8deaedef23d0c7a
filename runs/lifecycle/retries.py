"""Running a failed or interrupted run again, as its schedule asks. Each retry is a run of its own."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from console.db.compiled_query import compiled_query
from console.integrations import deployments
from runs.lifecycle import creation, status
from runs.models import NOT_BEGUN, Cause, Run, Status, Trigger
from runs.policies.skip_reasons import paused
from runs.runtimes import clock
from runs.waiting import holding, rechecks
from schedules import revisions
from schedules.models import Schedule, State
from schedules.timetables import definition_of


def follow_up(ended: Sequence[Run]) -> None:
    """Adds a retry for each failure, and drops those that a success makes needless. The deployments are locked."""
    succeeded = {run.deployment_id: run for run in ended if run.status == Status.SUCCEEDED and run.moves_state}
    needless = [retry for retry in _not_begun(succeeded) if _makes_good(succeeded[retry.deployment_id], retry)]
    status.skip(needless, Cause.NOT_NEEDED, "Not needed: a later run succeeded.")

    failed = [run for run in ended if run.status in (Status.FAILED, Status.INTERRUPTED) and run.moves_state]
    schedules = {
        s.pk: s for s in revisions.schedules_of({run.deployment.pk: run.deployment for run in failed if run.deployment})
    }
    made = {run: retry for run in failed if (retry := _retry_of(run, schedules.get(run.deployment_id or 0)))}
    holding.hold_back(
        (retry, schedules[run.deployment_id or 0].revision) for run, retry in made.items() if not run.started_at
    )
    status.add(list(made.values()))


def drop_duplicates_of(resubmitted: Run, *, by: str) -> None:
    """Drops the retries that would do the same work a second time. The run's deployment is locked."""
    same = [
        retry
        for retry in _not_begun([resubmitted.deployment_id])
        if retry.original_id == resubmitted.original_id and retry.typed.items() <= resubmitted.typed.items()
    ]
    status.skip(same, Cause.NOT_NEEDED, f"Not needed: {by} resubmitted the run instead.")


def pending() -> QuerySet[Run]:
    """Not filtered by status, or SQLite would read every waiting run. A run that has ended has no such time."""
    return Run.objects.filter(not_before__isnull=False)


@compiled_query
def _not_begun(deployment_ids: Any) -> QuerySet[Run]:
    """A retry whose time has come may be in line, or have just been given the turn."""
    in_sequence = Run.objects.filter(deployment__in=deployment_ids, status__in=NOT_BEGUN, in_sequence__in=[True])
    return in_sequence.filter(trigger=Trigger.RETRY)


def _makes_good(success: Run, retry: Run) -> bool:
    """Not if the retry is for a later event, or was given values of its own, such as which order to send."""
    return success.event_time >= retry.event_time and retry.typed in ({}, success.typed)


@compiled_query
def _deployments_due(now: Any) -> QuerySet[Run, tuple[int | None]]:
    return pending().filter(not_before__lte=now).values_list("deployment")[:500]


def release_due() -> None:
    """Puts the retries whose delay is over in line."""
    reading = clock.watch.read()
    if reading.is_trusted and (deployment_ids := [pk for (pk,) in _deployments_due(reading.now) if pk]):
        due = pending().filter(not_before__lte=reading.now)
        with transaction.atomic():
            locked = deployments.lock_all(deployment_ids, skip_locked=True)
            # A pause holds back all that the schedule would have run, and that includes second attempts.
            for schedule in Schedule.objects.filter(pk__in=locked, state=State.PAUSED):
                status.skip(due.filter(deployment=schedule.pk, due_at__isnull=False), *paused(schedule))
            status.release(released := list(due.filter(deployment__in=locked)))
            rechecks.ask_about(released)


def _retry_of(run: Run, schedule: Schedule | None) -> Run | None:
    if not (schedule and run.deployment and run.deployment.version_id) or run.aborted_by:
        return None
    definition = definition_of(schedule.revision)
    if run.attempt > definition.retries or (run.due_at and schedule.state == State.STOPPED):
        return None
    return creation.retry(run, schedule, clock.now() + timedelta(minutes=definition.retry_delay_minutes))
