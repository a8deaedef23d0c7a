"""Bringing schedules and watermarks back to now, after a clock that was ahead has been put right.

History is sealed, so what was recorded under the wrong time stays. Its due times are released to fall due again.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Min, OuterRef, Q, QuerySet, Subquery

from console.accounts.models import User
from console.audit import rewinds, trail
from console.audit.gate import proposable
from console.audit.models import Entry
from console.common.errors import Conflict, Invalid
from console.common.times import EPOCH, SECOND, iso
from console.db import bulk
from console.flows.expressions.watermarks import PREVIOUS_TIMES, RUN_TIMES
from console.flows.steps.assign import Assign
from console.integrations import deployments, parameters
from console.integrations.models import Deployment
from console.integrations.programs import programs_of
from console.runtimes import Runtime
from runs.dashboard.models import Incident, Streak, Tally
from runs.lifecycle import retries, status, waits
from runs.lifecycle.creation import Values
from runs.models import NOT_BEGUN, Cause, Run, Status, Trigger
from runs.policies.skip_reasons import requested
from runs.runtimes import clock, health
from runs.runtimes.models import ClockRecord, Heartbeat, Hold
from schedules import revisions
from schedules.models import Revision, Schedule, State
from schedules.timetables import timetable_of

ABORTED = "It was made while the clock was ahead, for a time that has not come."


class Rewound(NamedTuple):
    schedules: int
    watermarks: int  # deployments whose times or parameters were set back
    aborted_runs: int


def ran_early(now: datetime) -> QuerySet[Run, Any]:
    """By integration, the due times that are yet to come but have been run, and so will run a second time."""
    early = _recorded_beyond(now).exclude(started_at=None).values("integration_code", "runtime_code")
    found = early.annotate(name=Max("integration_name"), runs=Count("id"), first_due_at=Min("due_at"))
    return found.order_by("runs", "name")  # the rare ones first, since they matter most


def why_not() -> str:
    reading = clock.watch.review()
    if not reading.is_behind:
        return "The clock is not behind what Tickwell has recorded, so there is nothing to bring back."
    if clock.is_vouched_for():
        return "A scheduler still had the later time a few seconds ago. Put every machine's clock right first."
    if Run.objects.filter(status=Status.RUNNING).exists():
        return "Some runs that began under the wrong time are still going. Wait for them to end, or abort them."
    return ""


@proposable
@transaction.atomic
def rewind(*, by: User) -> Rewound:
    record = ClockRecord.objects.select_for_update().first()
    list(Runtime.objects.select_for_update(no_key=True).order_by("id"))
    locked = deployments.lock_all(Deployment.objects.values_list("pk", flat=True))
    if (barred := why_not()) or not record:
        raise Conflict(barred)
    now = clock.watch.accept()
    waiting = list(Run.objects.filter(status__in=NOT_BEGUN, event_time__gt=now))
    status.abort(waiting, ABORTED, by=by.username)
    retries.pending().filter(created_at__gt=now).update(not_before=now)
    waits.rewind(now)
    _rewind_holds(now, by)
    _rewind_dashboard(now)
    watermarks = _rewind_watermarks(locked, Run.objects.filter(pk__gt=record.rewound_through), now, by)
    done = Rewound(_rewind_schedules(locked, now, by), watermarks, len(waiting))
    Deployment.objects.filter(tracing_since__gt=now).update(tracing_since=now)
    Heartbeat.objects.update(clock_error=0)  # or pages would blame each scheduler until its next heartbeat
    ClockRecord.objects.update(rewound_through=Run.objects.aggregate(newest=Max("id", default=0))["newest"])
    trail.record(by, rewinds.REWIND, record, before={"time": record.time}, after={"time": now, **done._asdict()})
    transaction.on_commit(health.forget)
    return done


def _recorded_beyond(now: datetime) -> QuerySet[Run]:
    scheduled = Run.objects.filter(trigger=Trigger.SCHEDULE, deployment__isnull=False, rewound_at=EPOCH)
    return scheduled.filter(Q(due_at__gt=now) | Q(last_due_at__gt=now))


def _rewind_holds(now: datetime, by: User) -> None:
    Hold.objects.filter(since__gt=now).update(since=now)
    for hold in Hold.objects.filter(until__gt=now).exclude(ended_by="").select_related("runtime").order_by("id"):
        before, hold.until = {"until": hold.until}, now
        hold.save()
        if hold.runtime and not hold.runtime.holds.filter(pk__gt=hold.pk).exists():
            trail.record(by, "runtime.resume_all", hold.runtime, before=before, after={"until": now})


def _rewind_dashboard(now: datetime) -> None:
    """Times that will fall due again were not missed."""
    Tally.objects.filter(quarter__gt=now).delete()
    Streak.objects.filter(since__gt=now).update(since=now)
    missed = Incident.objects.filter(kind=Incident.Kind.MISSED, run__in=_recorded_beyond(now))
    missed.filter(at__gt=now).delete()
    for incident in (passed := list(missed.select_related("run__revision__calendar"))):
        incident.times = timetable_of(incident.run.revision).count(incident.at, now) if incident.run.revision else 1
    bulk.update(passed, ["times"])
    Incident.objects.filter(at__gt=now).update(at=now)


def _rewind_schedules(locked: Mapping[int, Deployment], now: datetime, by: User) -> int:
    since = now.replace(microsecond=0) + SECOND
    newest = Revision.objects.filter(deployment=OuterRef("pk")).order_by("-id").values("pk")[:1]
    unscheduled = Deployment.objects.filter(schedule=None).values_list(Subquery(newest))
    for revision in Revision.objects.filter(pk__in=unscheduled, since__gt=since):  # or a new schedule would wait for it
        revision.pk, revision.at, revision.by, revision.since = None, now, by.username, since
        revision.save()

    schedules = revisions.schedules_of(locked)
    ahead = {each.pk: each for each in schedules if max(each.last_due_at or now, each.revision.since - SECOND) > now}
    for entry in _recorded_beyond(now).filter(cause=Cause.REQUEST).select_related("revision__calendar"):
        if schedule := ahead.get(entry.deployment_id or 0):
            schedule.skips |= dict.fromkeys(_times_of(entry, since), entry.reason.removesuffix(requested("").reason))
    _recorded_beyond(now).update(rewound_at=now)
    for schedule in ahead.values():
        _undo_endings(schedule, since)
        schedule.last_due_at = schedule.last_due_at and min(schedule.last_due_at, since - SECOND)
        schedule.paused_at = schedule.paused_at and min(schedule.paused_at, since)
    bulk.update(list(ahead.values()), ["last_due_at"])
    started_ahead = {pk for pk, each in ahead.items() if (each.revision.started_at or since) > since}
    for pk in started_ahead:
        revisions.revise(ahead[pk], since, by=by, starting_from=since)
    revisions.revise_all([(each, since) for pk, each in ahead.items() if pk not in started_ahead], by=by)
    return len(ahead)


def _times_of(entry: Run, since: datetime) -> Iterator[str]:
    if entry.revision and entry.due_at and entry.last_due_at:
        yield from map(iso, timetable_of(entry.revision).latest(since, entry.last_due_at, entry.covers))


def _undo_endings(schedule: Schedule, since: datetime) -> None:
    """A schedule, or its pause, that reached its end only by the wrong clock has not reached it."""
    if schedule.revision.by or schedule.revision.since <= since:
        return
    history = schedule.deployment.revisions.order_by("id")
    if not (before := history.exclude(by="", since__gt=since).last()) or before.state == schedule.state:
        return
    schedule.state = before.state
    if before.state == State.PAUSED:
        pause = Entry.objects.filter(action="schedule.pause", target=str(schedule)).latest("id").changes
        schedule.paused_at, schedule.paused_until = before.since, datetime.fromisoformat(pause["until"]["after"])
        schedule.pause_reason = pause.get("reason", {}).get("after", "")


def _rewind_watermarks(locked: Mapping[int, Deployment], runs: QuerySet[Run], now: datetime, by: User) -> int:
    """Each goes back to where the first misdated run found it. Setting it to now would lose what changed since."""
    misdated = runs.filter(Q(started_at__gt=now) | Q(finished_at__gt=now), moves_state=True).exclude(started_at=None)
    firsts = Run.objects.filter(pk__in=misdated.values("deployment").annotate(first=Min("id")).values("first"))
    changed, history = [], []
    for run in firsts.exclude(deployment=None).defer("steps"):
        deployment = locked[run.deployment_id or 0]
        times = [name for name in PREVIOUS_TIMES if getattr(deployment, name) > now]
        for name in times:
            setattr(deployment, name, min(getattr(run, name), now))
        before, values = _misdated_parameters(deployment, run, now)
        if values:
            history += parameters.assign(deployment, before, values, by=by.username)
            deployment.parameters_left |= values  # or the next run would be one that goes back, and send all again
            trail.record(by, "parameters.set", deployment, before=before, after=before | values)
        changed += [deployment] if times or values else []
    bulk.update(changed, [*PREVIOUS_TIMES, "parameters", "parameters_left"])
    bulk.insert(history)
    return len(changed)


def _misdated_parameters(deployment: Deployment, first: Run, now: datetime) -> tuple[Values, Values]:
    """All its values, and what `first` found in those that runs have since set from the clock."""
    version = deployment.version or deployment.last_version
    if not version or isinstance(program := programs_of([version])[version.pk], Invalid):
        return {}, {}
    stores = deployment.parameters, deployment.parameters_left, first.parameters_before or {}
    current, left, found = (parameters.values(program.flow.parameters, stored) for stored in stores)
    assigns = [step for step, _ in program.outline if isinstance(step, Assign)]
    from_clock = {step.parameter for step in assigns if any(("run", name) in step.value.uses for name in RUN_TIMES)}
    from_clock |= {name for name, value in current.items() if isinstance(value, datetime) and value > now}
    return current, {name: found[name] for name in from_clock if current[name] == left[name] != found[name]}
