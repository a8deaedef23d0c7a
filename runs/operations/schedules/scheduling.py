"""Starting, stopping, pausing and resuming schedules, and skipping single runs.

Each change of state takes a list of schedules, and one schedule is a list of one.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from console.accounts.models import User
from console.audit import chain, trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid
from console.common.losses import Accepted
from console.common.times import EPOCH, Instant, iso, whole_second_from
from console.common.validation import Document, Remark
from console.connections import grants
from console.db import bulk
from console.integrations import access, deployments, parameters, uploads
from console.integrations.activation import require_active
from console.integrations.models import Deployment, Version
from runs.lifecycle import status
from runs.models import NOT_BEGUN, Cause, Run, Trigger
from runs.operations import resubmission
from runs.operations.schedules import settling
from runs.operations.schedules.transitions import Attempts, StateChange, through_gate, wrong_state
from runs.policies import run_as
from schedules import revisions, skips
from schedules.models import Schedule, State
from schedules.proposals import starting_context
from schedules.recurrence.preview import check
from schedules.revisions import UnsavedRevision
from schedules.timetables import definition_of, timetable_of

MAX_SKIPS = 1000


class Start(Document):
    run_as: str | None = Field(None, description="By default the one that the schedule has had, or else the caller.")
    parameters: dict[str, Any] = {}
    afresh: bool = Field(False, description="Count days, weeks and months from now, and not from the first start.")
    drop_skips: bool = Field(False, description="Start even if a skip is lost by it.")


class BulkStart(Document):
    run_as: str | None = None
    keep_run_as: bool | None = Field(
        None, description="A schedule that has had a run-as user keeps that one. It does unless run_as is given."
    )
    afresh: bool = False
    drop_skips: bool = False


class Pause(Document):
    reason: Remark = ""
    until: Instant | None = None


class Resume(Document):
    run_latest: bool = False  # also run the latest time that the pause skipped


class Skip(Document):
    due_at: Instant


class SkippedByPause(NamedTuple):
    times: int
    first_entry: Run
    latest_entry: Run
    already_run: bool  # someone has resubmitted its latest time


@proposable
@transaction.atomic
def start(deployment: Deployment, request: Start, *, by: User, accepted: Accepted = False) -> Schedule:
    return _start({deployment.pk: request}, request.afresh, by, request.drop_skips or accepted).result(deployment)


def start_all(chosen: Collection[Deployment], request: BulkStart, *, by: User) -> Attempts:
    """They may each have a run-as user of their own."""
    keeps = not request.run_as if request.keep_run_as is None else request.keep_run_as
    keeping = set(
        Schedule.objects.filter(pk__in=_ids(chosen)).exclude(run_as=None).values_list("pk", flat=True) if keeps else ()
    )
    as_kept = Start(run_as=None, afresh=request.afresh, drop_skips=request.drop_skips)
    as_named = as_kept.model_copy(update={"run_as": request.run_as or by.username})
    asked = {pk: as_kept if pk in keeping else as_named for pk in _ids(chosen)}
    return through_gate(
        chosen,
        lambda some: _start({pk: asked[pk] for pk in _ids(some)}, request.afresh, by, request.drop_skips),
        lambda one: start(one, asked[one.pk], by=by),
    )


@chain.batched()
def _start(requests: Mapping[int, Start], afresh: bool, by: User, accepted: Accepted) -> Attempts:
    transition = StateChange(requests, [State.STOPPED, State.ENDED])
    versions = Version.objects.in_bulk([each.version_id for each in transition.deployments if each.version_id])
    loaded = grants.load({code for version in versions.values() for code in version.connections})
    choose = cache(partial(run_as.chosen, by=by, loaded=loaded))
    barred = set(access.barred(by, transition.deployments))

    def change(schedule: Schedule, since: datetime) -> UnsavedRevision:
        locked, request = schedule.deployment, requests[schedule.pk]
        version = versions[require_active(locked).pk]
        if locked in barred:
            access.require(by, locked)
        if reason := uploads.why_submit_only(parameters.declared_in(version.definition)):
            raise Conflict(f"“{locked.integration.name}” can't run on a schedule. {reason}")
        schedule.run_as = choose(request.run_as, tuple(version.connections), kept=schedule.run_as)
        context = starting_context(schedule, afresh=afresh)
        check(definition_of(schedule.revision), since, **context)
        if request.parameters:  # only a schedule that is started alone has any, so a refusal rolls them back
            parameters.change(locked, request.parameters, by=by)
        schedule.state = State.STARTED
        draft = revisions.draft(schedule, since, by=by, starting_from=context["counted_from"] or since)
        skips.loss(draft.skips).raise_unless(accepted)
        return draft

    attempts = transition.make("schedule.start", change, by=by, afresh=afresh or None)
    bulk.update([each for each in attempts.values() if isinstance(each, Schedule)], ["run_as"])
    return attempts


@transaction.atomic
def stop(deployment: Deployment, *, by: User) -> Schedule:
    return stop_all([deployment], by=by).result(deployment)


@chain.batched()
def stop_all(chosen: Collection[Deployment], *, by: User) -> Attempts:
    """Scheduled runs that have not begun are aborted, and so are retries. One that is running finishes."""
    transition = StateChange(_ids(chosen), [State.STARTED, State.PAUSED, State.ENDED])
    reason = f"{by} stopped the schedule before this run began."
    status.abort(runs_to_stop(*transition.schedules), reason, by=by.username)

    def change(schedule: Schedule, since: datetime) -> UnsavedRevision:
        schedule.state = State.STOPPED
        return revisions.draft(schedule, since, by=by)

    return transition.make("schedule.stop", change, by=by)


def runs_to_stop(*schedules: Schedule) -> QuerySet[Run]:
    """Even a schedule that has ended may have some: its last run may be waiting, or have a retry to come."""
    theirs = Run.objects.filter(deployment__in=[schedule.pk for schedule in schedules])
    return theirs.filter(status__in=NOT_BEGUN, trigger__in=[Trigger.SCHEDULE, Trigger.RETRY])


@transaction.atomic
def pause(deployment: Deployment, request: Pause, *, by: User) -> Schedule:
    return pause_all([deployment], request, by=by).result(deployment)


@chain.batched()
def pause_all(chosen: Collection[Deployment], request: Pause, *, by: User) -> Attempts:
    def change(schedule: Schedule, since: datetime) -> UnsavedRevision:
        if request.until and request.until <= timezone.now():
            raise Invalid.at("until", "That time has passed. Choose a later one, or leave it empty.")
        schedule.state, schedule.paused_at, schedule.pause_reason = State.PAUSED, since, request.reason
        schedule.paused_until = request.until and whole_second_from(request.until)
        return revisions.draft(schedule, since, by=by)

    return StateChange(_ids(chosen), [State.STARTED]).make("schedule.pause", change, by=by)


@proposable
@transaction.atomic
def resume(deployment: Deployment, request: Resume, *, by: User) -> Schedule:
    return _resume([deployment], request, by).result(deployment)


def resume_all(chosen: Collection[Deployment], request: Resume, *, by: User) -> Attempts:
    asked = Resume(run_latest=request.run_latest)
    return through_gate(chosen, lambda some: _resume(some, asked, by), lambda one: resume(one, asked, by=by))


@chain.batched()
def _resume(chosen: Collection[Deployment], request: Resume, by: User) -> Attempts:
    transition = StateChange(_ids(chosen), [State.PAUSED])
    barred = set(access.barred(by, transition.deployments))

    def change(schedule: Schedule, since: datetime) -> UnsavedRevision:
        if schedule.deployment in barred:
            access.require(by, schedule.deployment)
        if request.run_latest and (skipped := skipped_by_pause(schedule)) and not skipped.already_run:
            if skip_reason := run_as.skip_reason_for(schedule):
                raise Conflict.at("run_latest", f"The latest skipped time can't be run. {skip_reason.reason}")
            with chain.batched():
                resubmission.resubmit(skipped.latest_entry, resubmission.Resubmission(), by=by, run_as=schedule.run_as)
        schedule.state = State.STARTED
        return revisions.draft(schedule, since, by=by)

    return transition.make("schedule.resume", change, by=by)


def skipped_by_pause(schedule: Schedule) -> SkippedByPause | None:
    """What the pause that is now on has skipped so far, apart from the times that were marked Skip."""
    if not schedule.paused_at:
        return None
    since_pause = Run.objects.filter(deployment=schedule.pk, trigger=Trigger.SCHEDULE, due_at__gte=schedule.paused_at)
    entries = list(since_pause.filter(cause=Cause.PAUSE, rewound_at=EPOCH).order_by("due_at"))
    if not entries:
        return None
    already_run = bool(resubmission.already_repeated(entries[-1:]))
    return SkippedByPause(sum(entry.covers for entry in entries), entries[0], entries[-1], already_run)


@proposable
@transaction.atomic
def skip(deployment: Deployment, due_at: datetime, *, by: User) -> None:
    """When the time comes, history gets a skipped entry for it."""
    schedule = _locked(deployment, State.STARTED, State.PAUSED)
    is_coming = schedule.next_due_at and due_at >= schedule.next_due_at
    if not is_coming or timetable_of(schedule.revision).first_from(due_at) != due_at:
        raise Conflict(f"{skips.moment(due_at)} is not one of this schedule's future runs, so nothing was skipped.")
    if len(schedule.skips) >= MAX_SKIPS:
        raise Conflict(f"At most {MAX_SKIPS:,} runs can be marked to skip. Pause the schedule instead.")
    schedule.skips[iso(due_at)] = by.username
    schedule.save(update_fields=["skips"])
    trail.record(by, "schedule.skip", schedule, after={"skipped": iso(due_at)})


@proposable
@transaction.atomic
def unskip(deployment: Deployment, due_at: datetime, *, by: User) -> None:
    schedule = _locked(deployment, *State)
    access.require(by, schedule.deployment)
    if not schedule.skips.pop(iso(due_at), None):
        raise Conflict(f"{skips.moment(due_at)} is not a future run that is marked to skip.")
    schedule.save(update_fields=["skips"])
    trail.record(by, "schedule.unskip", schedule, before={"skipped": iso(due_at)})


def _locked(deployment: Deployment, *states: State) -> Schedule:
    schedule = revisions.required(settling.settle(deployments.lock(deployment))[0])
    if refusal := wrong_state(schedule, states):
        raise refusal
    return schedule


def _ids(chosen: Collection[Deployment]) -> list[int]:
    return list(dict.fromkeys(deployment.pk for deployment in chosen))
