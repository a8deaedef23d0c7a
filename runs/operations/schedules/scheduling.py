"""Starting, stopping, pausing and resuming schedules, and skipping single runs."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid
from console.common.losses import Accepted
from console.common.times import EPOCH, Instant, iso, whole_second_from
from console.common.validation import Document, Remark
from console.integrations import access, deployments, parameters, uploads
from console.integrations.activation import require_active
from console.integrations.models import Deployment
from runs.lifecycle import status
from runs.models import NOT_BEGUN, Cause, Run, Trigger
from runs.operations import resubmission
from runs.operations.schedules import settling
from runs.policies import run_as
from schedules import revisions, skips
from schedules.models import Schedule, State
from schedules.proposals import timing_context
from schedules.recurrence.preview import check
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
    schedule, since = _locked(deployment, State.STOPPED, State.ENDED)
    locked, before = schedule.deployment, _audited(schedule)
    version = require_active(locked)
    access.require(by, locked)
    if reason := uploads.why_submit_only(parameters.declared(locked)):
        raise Conflict(f"“{locked.integration.name}” can't run on a schedule. {reason}")
    schedule.run_as = run_as.chosen(request.run_as, version.connections, by=by, kept=schedule.run_as)
    definition = definition_of(schedule.revision)
    context = timing_context(locked, definition, afresh=request.afresh)
    check(definition, since, **context)
    parameters.change(locked, request.parameters, by=by)
    schedule.state = State.STARTED
    anchor = context["counted_from"] or since
    revisions.revise(schedule, since, by=by, starting_from=anchor, accepted=request.drop_skips or accepted)
    trail.record(
        by, "schedule.start", schedule, before=before, after=_audited(schedule) | {"afresh": request.afresh or None}
    )
    return schedule


def start_in_bulk(deployment: Deployment, request: BulkStart, *, by: User) -> Schedule:
    """One of many that are started at once, which may each have a run-as user of their own."""
    keeps = not request.run_as if request.keep_run_as is None else request.keep_run_as
    has_one = keeps and Schedule.objects.filter(pk=deployment.pk).exclude(run_as=None).exists()
    name = None if has_one else request.run_as or by.username
    asked = Start(run_as=name, afresh=request.afresh, drop_skips=request.drop_skips)
    return start(deployment, asked, by=by)


@transaction.atomic
def stop(deployment: Deployment, *, by: User) -> Schedule:
    """Scheduled runs that have not begun are aborted, and so are retries. One that is running finishes."""
    schedule, since = _locked(deployment, State.STARTED, State.PAUSED, State.ENDED)
    before = _audited(schedule)
    status.abort(runs_to_stop(schedule), f"{by} stopped the schedule before this run began.", by=by.username)
    schedule.state = State.STOPPED
    return _record(schedule, since, "stop", before, by)


def runs_to_stop(schedule: Schedule) -> QuerySet[Run]:
    """Even a schedule that has ended may have some: its last run may be waiting, or have a retry to come."""
    return Run.objects.filter(
        deployment=schedule.pk, status__in=NOT_BEGUN, trigger__in=[Trigger.SCHEDULE, Trigger.RETRY]
    )


@transaction.atomic
def pause(deployment: Deployment, request: Pause, *, by: User) -> Schedule:
    schedule, since = _locked(deployment, State.STARTED)
    before = _audited(schedule)
    if request.until and request.until <= timezone.now():
        raise Invalid.at("until", "That time has passed. Choose a later one, or leave it empty.")
    schedule.state, schedule.paused_at = State.PAUSED, since
    schedule.paused_until, schedule.pause_reason = request.until and whole_second_from(request.until), request.reason
    return _record(schedule, since, "pause", before, by)


@proposable
@transaction.atomic
def resume(deployment: Deployment, request: Resume, *, by: User) -> Schedule:
    schedule, since = _locked(deployment, State.PAUSED)
    before = _audited(schedule)
    access.require(by, schedule.deployment)
    if request.run_latest and (skipped := skipped_by_pause(schedule)) and not skipped.already_run:
        if skip_reason := run_as.skip_reason_for(schedule):
            raise Conflict.at("run_latest", f"The latest skipped time can't be run. {skip_reason.reason}")
        resubmission.resubmit(skipped.latest_entry, resubmission.Resubmission(), by=by, run_as=schedule.run_as)
    schedule.state = State.STARTED
    return _record(schedule, since, "resume", before, by)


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
    schedule, _ = _locked(deployment, State.STARTED, State.PAUSED)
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
    schedule, _ = _locked(deployment, *State)
    access.require(by, schedule.deployment)
    if not schedule.skips.pop(iso(due_at), None):
        raise Conflict(f"{skips.moment(due_at)} is not a future run that is marked to skip.")
    schedule.save(update_fields=["skips"])
    trail.record(by, "schedule.unskip", schedule, before={"skipped": iso(due_at)})


def _locked(deployment: Deployment, *states: State) -> tuple[Schedule, datetime]:
    found, since = settling.settle(deployments.lock(deployment))
    schedule = revisions.required(found)
    if schedule.state not in states:
        raise Conflict(f"The schedule is {schedule.state}, and must be {' or '.join(states[:2])} for that.")
    return schedule, since


def _record(schedule: Schedule, since: datetime, action: str, before: dict[str, Any], by: User) -> Schedule:
    revisions.revise(schedule, since, by=by)
    trail.record(by, f"schedule.{action}", schedule, before=before, after=_audited(schedule))
    return schedule


def _audited(schedule: Schedule) -> dict[str, Any]:
    return {
        "state": schedule.state,
        "run_as": schedule.revision.run_as_name or None,
        "reason": schedule.pause_reason or None,
        "until": schedule.paused_until,
    }
