"""Reading schedules and writing their revisions. Before a change, runs.operations settles what is already due."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.models import User
from console.common.errors import existing
from console.common.losses import Accepted
from console.db import bulk
from console.db.compiled_query import compiled_query
from console.db.one_row import one_or_none
from console.db.slices import prefetch
from console.flows.host import ScheduleClock
from console.integrations.models import Deployment
from schedules import skips
from schedules.models import ALIGNED, Revision, Schedule, State
from schedules.recurrence.business_dates import day_of
from schedules.recurrence.calendars.business_days import MONDAY_TO_FRIDAY, BusinessDays
from schedules.recurrence.definition import RUNTIME, Definition
from schedules.recurrence.wording.description import describe
from schedules.skips import MovedSkip
from schedules.timetables import business_days_of, definition_of, timetable_of

REVISED = ["revision", "state", "next_due_at", "open_entry", "skips", "paused_at", "paused_until", "pause_reason"]


class UnsavedRevision(NamedTuple):
    """A revision that is not saved yet, with its schedule, and what it does to the skips."""

    schedule: Schedule
    revision: Revision
    skips: list[MovedSkip]


def with_related() -> QuerySet[Schedule]:
    return Schedule.objects.select_related("revision__calendar", "run_as")


def schedule_of(deployment: Deployment) -> Schedule | None:
    if schedule := one_or_none(with_related(), pk=deployment.pk):
        schedule.deployment = deployment
    return schedule


def time_zone_of(deployment: Deployment) -> str:
    """The zone that its runs have: the schedule's, or without one the runtime's."""
    schedule = schedule_of(deployment)
    return schedule.revision.time_zone if schedule else deployment.runtime.zone.key


def calendar_of(deployment: Deployment) -> BusinessDays:
    """The one by which its runs count business days."""
    schedule = schedule_of(deployment)
    return business_days_of(schedule.revision.calendar if schedule else None) or MONDAY_TO_FRIDAY


def business_date_at(deployment: Deployment, moment: datetime) -> date:
    """For a run that has no due time: by its schedule's clock and start of day, or without one the runtime's clock."""
    if schedule := schedule_of(deployment):
        return day_of(moment, ZoneInfo(schedule.revision.time_zone), definition_of(schedule.revision).day_start)
    return day_of(moment, deployment.runtime.zone)


def clock_of(deployment: Deployment) -> ScheduleClock:
    """As a run that is submitted now would have it."""
    today = business_date_at(deployment, timezone.now())
    return ScheduleClock(time_zone_of(deployment), today, lambda year: calendar_of(deployment).ordinals(year))


def required(schedule: Schedule | None) -> Schedule:
    return existing(schedule, "This integration has no schedule. Add one first.")


def schedules_of(locked: Mapping[int, Deployment]) -> list[Schedule]:
    schedules = _soonest_first(locked)
    for schedule in schedules:
        schedule.deployment = locked[schedule.pk]
    return schedules


@compiled_query
def _soonest_first(ids: Any) -> QuerySet[Schedule]:
    return with_related().filter(pk__in=ids).defer("revision__at").order_by("next_due_at", "pk")


def revise(
    schedule: Schedule,
    since: datetime,
    *,
    by: User | None,
    definition: Definition | None = None,
    starting_from: datetime | None = None,
    accepted: Accepted = True,
) -> None:
    """Saves the schedule, as the caller has changed it, under a new revision that applies from `since`.

    A start gives its anchor as `starting_from`. It raises Loss for skips that are lost, unless that is `accepted`.
    """
    _, revision, followed = draft(schedule, since, by=by, edited=definition, starting_from=starting_from)
    skips.loss(followed).raise_unless(accepted)
    revision.save()
    schedule.revision = revision
    schedule.save()
    skips.record(followed, by)


def revise_all(changes: Sequence[tuple[Schedule, datetime]], *, by: User | None, accepted: Accepted = True) -> None:
    """Revises many schedules, whose definitions stay as they are."""
    load_calendars([schedule for schedule, _ in changes])
    drafts = [draft(schedule, since, by=by) for schedule, since in changes]
    skips.loss(skip for each in drafts for skip in each.skips).raise_unless(accepted)
    save(drafts, by=by)


def load_calendars(schedules: list[Schedule]) -> None:
    """Or each draft would ask for its own."""
    prefetch(schedules, "calendar__revision")


def save(drafts: Sequence[UnsavedRevision], *, by: User | None) -> None:
    """In a few statements. Of each schedule, it saves only what is `REVISED`."""
    bulk.insert([each.revision for each in drafts])
    for schedule, revision, _ in drafts:
        schedule.revision = revision
    bulk.update([each.schedule for each in drafts], REVISED)
    skips.record((skip for each in drafts for skip in each.skips), by)


def is_aligned(old: Revision | None, definition: Definition) -> bool:
    """A schedule that is not aligned keeps its times until it is started again, or its iCal rules or From change."""
    if old is None or old.aligned:
        return True
    before = definition_of(old)
    return (before.recurs, before.from_) != (definition.recurs, definition.from_)


def draft(
    schedule: Schedule,
    since: datetime,
    *,
    by: User | None,
    edited: Definition | None = None,
    starting_from: datetime | None = None,
) -> UnsavedRevision:
    """Builds the revision and updates the schedule to match, saving neither. A stop keeps the anchor and skips."""
    old = schedule.revision if schedule.revision_id else None
    definition = edited or definition_of(schedule.revision)
    kept = old.started_at if old and definition_of(old).from_ == definition.from_ else None
    document = edited.model_dump(mode="json", exclude_none=True) if edited else schedule.revision.document
    aligned = starting_from is not None or is_aligned(old, definition)
    deployment = schedule.deployment
    revision = Revision(
        deployment=deployment,
        integration_code=deployment.integration.code,
        runtime_code=deployment.runtime.code,
        by=by.username if by else "",
        since=since,
        definition=document | {ALIGNED: True} if aligned else document,
        description=describe(edited) if edited else schedule.revision.description,
        time_zone=deployment.runtime.zone.key if definition.time_zone == RUNTIME else definition.time_zone,
        calendar=schedule.calendar.revision if schedule.calendar else None,
        started_at=starting_from or kept or (since if schedule.is_on else None),
        runs_on_start=starting_from is not None and definition.run_on_start,
        run_as_name=schedule.run_as.username if schedule.run_as else old.run_as_name if old else "",
    )
    followed = skips.follow(schedule, timetable_of(revision), since) if schedule.skips else []
    schedule.skips, schedule.next_due_at = skips.marks(followed), None
    if schedule.is_on:
        schedule.next_due_at = since if revision.runs_on_start else timetable_of(revision).first_from(since)
    if schedule.state == State.STARTED and schedule.next_due_at is None:
        schedule.state = State.ENDED
    if schedule.state != State.PAUSED:
        schedule.paused_at, schedule.paused_until, schedule.pause_reason = None, None, ""
    revision.state, schedule.open_entry = schedule.state, None
    return UnsavedRevision(schedule, revision, followed)
