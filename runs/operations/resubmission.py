"""What a person can do to a run: resubmit it, or abort it."""

from collections.abc import Sequence
from typing import Any, Literal

from django.db import transaction
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid
from console.common.validation import Document, Id
from console.flows.uploads import no_longer_kept
from console.integrations import access, deployments, parameters, uploads
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from console.uploads import store
from runs import repeats
from runs.lifecycle import creation, retries, status
from runs.models import LIVE, NOT_BEGUN, Run, Trigger
from runs.operations import submission
from runs.operations.bulk_actions import MAX_AT_ONCE
from runs.waiting import holding, rechecks, usage
from schedules import revisions
from schedules.models import Schedule


class Resubmission(Document):
    """`schedule` takes its turn with the current parameters. `adhoc` replays the values that the run had."""

    mode: Literal["schedule", "adhoc"] = "schedule"
    again: bool = Field(False, description="Resubmit it even if it was made good, or is being run again.")
    dependents: bool = Field(False, description="Also resubmit the runs that depended on it, down the whole chain.")


class ChosenRuns(Document):
    runs: list[Id] = Field(min_length=1, max_length=MAX_AT_ONCE)


@proposable
@transaction.atomic
def resubmit(original: Run, resubmission: Resubmission, *, by: User, run_as: User | None = None) -> Run:
    """Runs the same event again, by default as `by`. For a skipped stretch, that is its latest time."""
    dependents = _lock_dependents(original, resubmission) if resubmission.dependents else []
    locked, original = lock(original)
    require_active(locked)
    access.require(by, locked)
    if original.is_live:
        raise Conflict(f"Run {original.pk} has not finished, so it can't be resubmitted yet.")
    if original.trigger == Trigger.RECORDS:
        raise Conflict(f"Run {original.pk} only retried failed records. Retry them again under Failed records.")
    if not resubmission.again and (reason := already_repeated([original]).get(original.pk)):
        raise Conflict(f"{reason} To run it once more, choose “Run it again anyway” (in the API, again: true).")
    # Later skips get an entry of their own, or this run would seem to have made up for them too.
    Schedule.objects.filter(pk=locked.pk, open_entry=original.pk).update(open_entry=None)
    mode = "adhoc" if is_of_backfill(original) else resubmission.mode
    replayed = (original.parameters_before or original.typed) if mode == "adhoc" else {}
    names = {name: parameter.name for parameter in parameters.declared(locked) for name in parameter.names}
    typed = {names[name]: value for name, value in replayed.items() if name in names} | _files_of(original, locked)
    run = creation.resubmitted(original, locked, mode, typed, run_as=run_as or by, by=by)
    retries.drop_duplicates_of(run, by=by.username)
    if run.moves_state and run.due_at and (schedule := revisions.schedule_of(locked)):
        holding.hold_back([(run, schedule.revision)])
    submission.add(run, mode, "run.resubmit", by)
    for dependent in dependents:
        resubmit(dependent, Resubmission(again=True), by=by)
    return run


def _lock_dependents(original: Run, resubmission: Resubmission) -> list[Run]:
    if resubmission.mode == "adhoc":
        raise Invalid.at("dependents", "Nothing waits for an ad hoc run. Resubmit it in sequence, or by itself.")
    if len(dependents := usage.dependents_of([original], MAX_AT_ONCE)) > MAX_AT_ONCE:
        raise Conflict(f"Over {MAX_AT_ONCE:,} runs depended on run {original.pk}. Resubmit it by itself.")
    deployments.lock_all(run.deployment_id or 0 for run in [original, *dependents])  # together, and so in order
    return dependents


def _files_of(original: Run, locked: Deployment) -> dict[str, Any]:
    """In either mode a run is resubmitted with the files that it had."""
    wanted = uploads.wanted(parameters.declared(locked))
    files = uploads.among(wanted, original.typed)
    if reason := uploads.why_submit_only([each for each in wanted if each.name not in files]):
        raise Conflict(f"Run {original.pk} can't be resubmitted. {reason}")
    for value in files.values():
        if not store.find(original.integration_code, value):
            raise Conflict(no_longer_kept(value))
    return files


def already_repeated(runs: Sequence[Run]) -> dict[int, str]:
    """By id, the runs whose work another run has done or is doing, each with a sentence that says which."""
    live = repeats.family(runs).filter(status__in=LIVE).exclude(trigger=Trigger.RETRY, status__in=NOT_BEGUN)
    going = dict(live.values_list("original_id", "pk"))
    return {
        run.pk: f"Run {run.pk} is already being run again, by run {other}."
        for run in runs
        if not run.is_live and (other := going.get(repeats.original_of(run)))
    } | {pk: f"Run {pk} was already made good by run {other}." for pk, other in repeats.made_good_by(runs).items()}


def is_of_backfill(run: Run) -> bool:
    """Such a run is only ever replayed. In the sequence it would miss its own period, and move the live parameters."""
    return Run.objects.filter(pk=repeats.original_of(run), trigger=Trigger.BACKFILL).exists()


@transaction.atomic
def abort(run: Run, *, by: User) -> Run:
    _, run = lock(run)
    if not run.is_live:
        raise Conflict(f"Run {run.pk} has already ended as {run.status}.")
    before = {"status": run.status}
    status.abort([run], f"{by} aborted this run.", by=by.username)
    rechecks.ask_if_involved([run.integration_code])  # an earlier success may count again
    trail.record(by, "run.abort", run, before=before, after={"status": "aborting" if run.is_live else run.status})
    return run


def lock(run: Run) -> tuple[Deployment, Run]:
    """Locks its deployment, and returns that and the run as they now are."""
    if not (locked := deployments.lock_all([run.deployment_id or 0])):
        raise Conflict(f"Run {run.pk} is of an integration that was deleted.")
    return locked[run.deployment_id or 0], Run.objects.get(pk=run.pk)
