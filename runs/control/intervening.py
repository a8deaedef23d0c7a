"""What a person can do to a run: resubmit it, or abort it."""

from typing import Literal

from django.db import transaction
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.errors import Conflict
from console.integrations import access, deployments, parameters
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.validation import Document, Id
from runs import retries, status
from runs.control import submitting
from runs.control.outcomes import MOST_AT_ONCE
from runs.models import Run, Trigger
from schedules.models import Schedule


class Resubmission(Document):
    """`schedule` takes its turn with the current parameters. `adhoc` replays the values that the run had."""

    mode: Literal["schedule", "adhoc"] = "schedule"


class ChosenRuns(Document):
    runs: list[Id] = Field(min_length=1, max_length=MOST_AT_ONCE)


@transaction.atomic
def resubmit(original: Run, resubmission: Resubmission, *, by: User) -> Run:
    """Runs the same event again, as `by`. For a skipped stretch, that is its latest time."""
    locked, original = _locked(original)
    require_active(locked)
    access.require(by, locked)
    if original.is_live:
        raise Conflict(f"Run {original.pk} has not finished, so it can't be resubmitted yet.")
    # Later skips get an entry of their own, or this run would seem to have made up for them too.
    Schedule.objects.filter(pk=locked.pk, open_entry=original.pk).update(open_entry=None)
    mode = "adhoc" if is_of_backfill(original) else resubmission.mode
    replays = mode == "adhoc"
    replayed = (original.parameters_before or original.typed) if replays else {}
    names = {name: parameter.name for parameter in parameters.declared(locked) for name in parameter.names}
    run = retries.repeat_of(
        original,
        locked,
        Trigger.RESUBMIT,
        due_at=original.last_due_at or original.due_at,
        run_as_id=by.pk,
        run_as_name=by.username,
        typed={names[name]: value for name, value in replayed.items() if name in names},
        previous_success_time=original.previous_success_time if replays else None,
        reprocess=False,
    )
    return submitting.add(run, locked, mode, "run.resubmit", by)


def is_of_backfill(run: Run) -> bool:
    """Such a run is only ever replayed. In the sequence it would miss its own period, and move the live parameters."""
    return Run.objects.filter(pk=run.original_id or run.pk, trigger=Trigger.BACKFILL).exists()


@transaction.atomic
def abort(run: Run, *, by: User) -> Run:
    _, run = _locked(run)
    if not run.is_live:
        raise Conflict(f"Run {run.pk} has already ended as {run.status}.")
    before = {"status": run.status}
    status.abort([run], f"{by} aborted this run.", by=by.username)
    trail.record(by, "run.abort", run, before=before, after={"status": "aborting" if run.is_live else run.status})
    return run


def _locked(run: Run) -> tuple[Deployment, Run]:
    if not (locked := deployments.lock_all([run.deployment_id or 0])):
        raise Conflict(f"Run {run.pk} is of an integration that was deleted.")
    return locked[run.deployment_id or 0], Run.objects.get(pk=run.pk)
