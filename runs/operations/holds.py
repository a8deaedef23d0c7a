"""Pause all: pausing and resuming a whole runtime, and running what was skipped meanwhile. Each use is a `Hold`."""

from datetime import timedelta
from typing import Annotated, NamedTuple

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet, Sum
from django.utils import timezone
from pydantic import StringConstraints

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid, existing
from console.common.times import EPOCH, Instant
from console.common.validation import Document, Remark
from console.integrations import deployments
from console.runtimes import Runtime
from runs.lifecycle import creation, status
from runs.models import Cause, Run, Status, Trigger
from runs.runtimes import clock, health
from runs.runtimes.models import Hold
from runs.scheduler import firing
from runs.waiting import holding
from runs.waiting.models import Dependency
from schedules import revisions
from schedules.models import Schedule, State

OFFERED_FOR = timedelta(days=7)


class PauseAll(Document):
    reason: Annotated[Remark, StringConstraints(min_length=1)]
    until: Instant | None = None


class ResumeAll(Document):
    run_latest: bool | None = None  # the answer to the offer, which stays open if this is left out


class Answer(Document):
    run_latest: bool = True


class SkippedByHold(NamedTuple):
    times: int
    to_run: int  # how many schedules would run their latest skipped time


@transaction.atomic
def pause_all(runtime: Runtime, request: PauseAll, *, by: User) -> Hold:
    """Runs that have begun finish. Those that are queued, or are submitted meanwhile, wait for the end."""
    runtime = deployments.lock_runtime(runtime)
    if current := runtime.holds.on().first():
        raise Conflict(f"{current.by} has already paused all. Resume first.")
    # A worker claims runs with its own row locked, so none can slip in a claim after this returns.
    list(runtime.workers.select_for_update(no_key=True).order_by("id").values_list("id"))
    now = clock.now()
    if request.until and request.until <= now:
        raise Invalid.at("until", "That time has passed. Choose a later one, or leave it empty.")
    hold = runtime.holds.create(
        runtime_code=runtime.code,
        reason=request.reason,
        by=by.username,
        since=now,
        until=request.until,
        after_run=Run.objects.aggregate(newest=Max("id"))["newest"] or 0,
    )
    trail.record(by, "runtime.pause_all", runtime, after={"reason": hold.reason, "until": hold.until})
    transaction.on_commit(health.forget)
    return hold


@proposable
@transaction.atomic
def resume_all(runtime: Runtime, request: ResumeAll, *, by: User) -> Hold:
    hold = current(deployments.lock_runtime(runtime))
    before = {"until": hold.until}
    hold.until, hold.ended_by = max(clock.require_trusted(), hold.since), by.username
    hold.save()
    trail.record(by, "runtime.resume_all", runtime, before=before, after={"until": hold.until})
    transaction.on_commit(health.forget)
    return hold if request.run_latest is None else answer(hold, Answer(run_latest=request.run_latest), by=by)


@transaction.atomic
def answer(hold: Hold, request: Answer, *, by: User) -> Hold:
    """Takes up, or turns down, the offer to run the latest time that each schedule skipped."""
    if hold.runtime:
        deployments.lock_runtime(hold.runtime)  # first, as deleting it does, or each could wait for the other
    hold = Hold.objects.select_for_update().get(pk=hold.pk)
    if hold.is_on:
        raise Conflict("All schedules are still paused. Resume them first.")
    if hold.answered_by:
        raise Conflict(f"{hold.answered_by} has already decided whether to run what was skipped.")
    hold.answered_by, hold.runs_made = by.username, _run_latest(hold, by) if request.run_latest else 0
    hold.save()
    action = "runtime.run_skipped" if request.run_latest else "runtime.leave_skipped"
    trail.record(by, action, hold, after={"reason": hold.reason, "runs": hold.runs_made})
    transaction.on_commit(health.forget)
    return hold


def current(runtime: Runtime) -> Hold:
    if hold := runtime.holds.on().first():
        return hold
    raise Conflict("Pause all is not on, so there is nothing to resume.")


def numbered(runtime: Runtime, hold_id: int) -> Hold:
    return existing(runtime.holds.filter(pk=hold_id).first(), f"There is no pause {hold_id}.")


def offers() -> list[Hold]:
    """The holds that ended lately and left something to run, about which nobody has decided."""
    now = timezone.now()
    ended = Hold.objects.filter(until__range=(now - OFFERED_FOR, now), answered_by="", runtime__isnull=False)
    return [hold for hold in ended.select_related("runtime").order_by("id") if _worth_running(entries(hold)).exists()]


def skipped_by(hold: Hold) -> SkippedByHold:
    found = entries(hold).aggregate(times=Sum("covers", default=0), newest=Max("id", default=0))
    # With that end to it, the later skips of history are not read a second time.
    return SkippedByHold(found["times"], _worth_running(entries(hold).filter(pk__lte=found["newest"])).count())


def entries(hold: Hold) -> QuerySet[Run]:
    """What history says that the hold skipped."""
    found = Run.objects.filter(status=Status.SKIPPED, pk__gt=hold.after_run, cause=Cause.HOLD)
    found = found.filter(runtime_code=hold.runtime_code, due_at__gte=hold.since)
    # Not up to `until`: a scheduler may have skipped one more time in the moment of resuming.
    following = Hold.objects.filter(runtime_code=hold.runtime_code, pk__gt=hold.pk).order_by("id").first()
    return found.filter(due_at__lt=following.since) if following else found


def _worth_running(skipped: QuerySet[Run]) -> QuerySet[Run]:
    """At most one entry of each schedule. One that is stopped or paused stays so, and one that has run has moved on."""
    later = Run.objects.filter(
        deployment=OuterRef("deployment"), trigger=Trigger.SCHEDULE, due_at__gt=OuterRef("due_at"), rewound_at=EPOCH
    )
    return skipped.filter(
        ~Exists(later.filter(cause="")),
        ~Exists(Run.objects.filter(parent=OuterRef("pk"))),
        pk__in=skipped.values("deployment").annotate(newest=Max("id")).values("newest"),
        deployment__schedule__state__in=[State.STARTED, State.ENDED],
        deployment__version__isnull=False,
        rewound_at=EPOCH,
    )


def _run_latest(hold: Hold, by: User) -> int:
    """Each runs in sequence and as its schedule's run-as user."""
    schedules = Schedule.objects.filter(deployment__runtime=hold.runtime_id)
    locked = deployments.lock_all(schedules.values_list("pk", flat=True))
    now = clock.require_trusted()
    due = schedules.filter(next_due_at__lte=now).values_list("pk", flat=True)
    firing.settle(revisions.schedules_of({pk: locked[pk] for pk in due if pk in locked}), now)
    # It may have been handed to someone else since the entry was made.
    owners = {pk: (user, name) for pk, user, name in schedules.values_list("pk", "run_as", "revision__run_as_name")}
    runs = [
        creation.after_pause_all(entry, locked[entry.deployment_id], owners[entry.deployment_id], by=by)
        for entry in _worth_running(entries(hold)).order_by("last_due_at", "id")
        if entry.deployment_id in locked
    ]
    revision_of = {
        each.pk: each.revision
        for each in revisions.with_related().filter(pk__in=Dependency.objects.values("deployment"))
    }
    holding.hold_back((run, revision_of[run.deployment_id]) for run in runs if run.deployment_id in revision_of)
    status.add(runs)
    return len(runs)
