"""Submit Now, and what a person can do to a run: abort it, or resubmit it."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from console.accounts.models import User
from console.audit import attempts, trail
from console.errors import Conflict, Refusal
from console.integrations import access, deployments, parameters
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.integrations.programs import program_of
from console.validation import Document
from runs import retries, runas, status
from runs.history import filters
from runs.models import Run, Trigger
from schedules.models import Schedule


class Submission(Document):
    mode: Literal["schedule", "adhoc"] = "schedule"
    parameters: dict[str, Any] = {}
    run_as: str | None = None
    reprocess: bool = False


class Resubmission(Document):
    """`schedule` takes its turn with the current parameters. `adhoc` replays the values that the run had."""

    mode: Literal["schedule", "adhoc"] = "schedule"


class Several(Document):
    runs: list[Annotated[int, Field(ge=1, le=2**63 - 1)]] = Field(min_length=1, max_length=1000)


class Outcomes(NamedTuple):
    done: list[Run]
    refused: dict[int, str]  # by run, the cause


@transaction.atomic
def submit(deployment: Deployment, submission: Submission, *, by: User) -> Run:
    locked = deployments.lock(deployment)
    version = require_active(locked)
    access.require(by, locked)
    user = runas.chosen(submission.run_as, version.connections, by=by)
    run = Run.of(
        locked,
        Trigger.ADHOC if submission.mode == "adhoc" else Trigger.SUBMIT,
        run_as=user,
        run_as_name=user.username,
        typed=parameters.read(parameters.declared(locked), submission.parameters),
        reprocess=submission.reprocess,
        event_time=timezone.now().replace(microsecond=0),
    )
    return _add(run, locked, submission.mode, "run.submit", by)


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
    names = {parameter.name for parameter in parameters.declared(locked)}
    run = retries.repeat_of(
        original,
        locked,
        Trigger.RESUBMIT,
        due_at=original.last_due_at or original.due_at,
        run_as_id=by.pk,
        run_as_name=by.username,
        typed={name: value for name, value in replayed.items() if name in names},
        previous_success_time=original.previous_success_time if replays else None,
        reprocess=False,
    )
    return _add(run, locked, mode, "run.resubmit", by)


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


def each(run_ids: Iterable[int], action: Callable[[Run], Run]) -> Outcomes:
    """Does the action to each run, oldest first. One that is refused doesn't stop the others."""
    outcomes = Outcomes([], {})
    for run_id in sorted(set(run_ids)):
        try:
            outcomes.done.append(action(filters.numbered(run_id)))
        except Refusal as refusal:
            attempts.refused(refusal)
            outcomes.refused[run_id] = refusal.detail
    return outcomes


def takes_its_turn(deployment: Deployment, mode: str, typed: dict[str, Any]) -> bool:
    """An ad hoc run with nothing typed shares its flow's memory, or a file could be sent twice; so it waits too."""
    return mode == "schedule" or (not typed and program_of(require_active(deployment)).keeps_memory)


def _add(run: Run, locked: Deployment, mode: str, action: str, by: User) -> Run:
    run.submitted_by, run.moves_state = by.username, mode == "schedule"
    run.in_sequence = takes_its_turn(locked, mode, run.typed)
    run.revision_id = Schedule.objects.filter(pk=locked.pk).values_list("revision", flat=True).first()
    status.add([run])
    asked = {
        "mode": mode,
        "run_as": run.run_as_name,
        "parameters": run.typed,
        "reprocess": run.reprocess,
        "of": run.parent_id,
    }
    trail.record(by, action, run, after={name: value for name, value in asked.items() if value})
    return run


def _locked(run: Run) -> tuple[Deployment, Run]:
    if not (locked := deployments.lock_all([run.deployment_id or 0])):
        raise Conflict(f"Run {run.pk} is of an integration that was deleted.")
    return locked[run.deployment_id or 0], Run.objects.get(pk=run.pk)
