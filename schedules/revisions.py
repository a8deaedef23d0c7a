"""Every change to a schedule goes the same way: hold it, settle what is already due, change it, `revise`."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.errors import NotFound
from console.integrations.models import Deployment
from console.times import SECOND
from schedules import signals
from schedules.models import Revision, Schedule, State
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import describe
from schedules.timetables import definition_of, timetable_of


def whole() -> QuerySet[Schedule]:
    return Schedule.objects.select_related("revision__calendar", "run_as")


def schedule_of(deployment: Deployment) -> Schedule | None:
    if schedule := whole().filter(pk=deployment.pk).first():
        schedule.deployment = deployment
    return schedule


def required(schedule: Schedule | None) -> Schedule:
    if schedule is None:
        raise NotFound("This integration has no schedule. Add one first.")
    return schedule


def settled(held: Deployment) -> tuple[Schedule | None, datetime]:
    """A held deployment's schedule, with every due time accounted for, and the first second that a change can touch."""
    now = timezone.now()  # read after the lock was taken
    since = now.replace(microsecond=0)
    schedule = schedule_of(held)
    if schedule and schedule.is_on:
        signals.about_to_change.send(Schedule, schedule=schedule, now=now)
        since += SECOND
    # Another machine's clock may be ahead of ours, and no second may be given out twice.
    if schedule and schedule.last_due_at:
        since = max(since, schedule.last_due_at + SECOND)
    latest = schedule.revision if schedule else held.revisions.order_by("id").last()
    return schedule, max(since, latest.since) if latest else since


def revise(
    schedule: Schedule,
    since: datetime,
    *,
    by: User | None,
    definition: Definition | None = None,
    starting: bool = False,
) -> None:
    """Saves the schedule, as the caller has changed it, under a new revision that answers from `since`."""
    old = schedule.revision if schedule.revision_id else None
    definition = definition or definition_of(schedule.revision)
    anchor_stays = old and not starting and definition_of(old).from_ == definition.from_
    deployment = schedule.deployment
    revision = Revision(
        deployment=deployment,
        integration_code=deployment.integration.code,
        runtime_code=deployment.runtime.code,
        by=by.username if by else "",
        since=since,
        definition=definition.model_dump(mode="json", exclude_none=True),
        description=describe(definition),
        time_zone=deployment.runtime.zone.key if definition.time_zone == "runtime" else definition.time_zone,
        calendar=schedule.calendar.revision if schedule.calendar else None,
        started_at=(old.started_at if old and anchor_stays else since) if schedule.is_on else None,
        runs_on_start=starting and definition.run_on_start,
        run_as_name=schedule.run_as.username if schedule.run_as else old.run_as_name if old else "",
    )
    if schedule.is_on:
        schedule.next_due_at = since if revision.runs_on_start else timetable_of(revision).first_from(since)
    else:
        schedule.next_due_at, schedule.skips = None, {}
    if schedule.state == State.STARTED and schedule.next_due_at is None:
        schedule.state = State.ENDED
    if schedule.state != State.PAUSED:
        schedule.paused_at, schedule.paused_until, schedule.pause_reason = None, None, ""
    revision.state = schedule.state
    revision.save()
    schedule.revision, schedule.open_entry = revision, None
    schedule.save()
