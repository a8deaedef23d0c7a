"""Saving and deleting schedules."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict
from console.common.losses import Accepted
from console.common.times import SECOND
from console.db.optimistic_locking import Seen, Snapshot
from console.integrations import access, deployments
from console.integrations.models import Deployment
from schedules import revisions, signals
from schedules.models import Calendar, Schedule, State
from schedules.recurrence import rhythm
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import check
from schedules.recurrence.timetable import Timetable
from schedules.timetables import business_days_for, calendar_for, definition_of


def snapshot(deployment: Deployment, schedule: Schedule | None) -> Snapshot:
    """Of what the schedule says. A start, pause or stop is no edit."""
    actions = ["schedule.add", "schedule.edit", "schedule.delete"]
    return Snapshot(schedule.revision.document if schedule else None, str(deployment), actions)


def save(
    deployment: Deployment,
    definition: Definition,
    *,
    by: User,
    seen: Seen = None,
    start: bool = False,
    accepted: Accepted = False,
) -> Schedule:
    """Adds the schedule or replaces what it says. One that is on stays on, and follows the change from now.

    With `start`, it is saved and started, or neither. It raises Loss for skips that it would lose, unless `accepted`.
    """
    access.require(by, deployment)
    # Checking can take a while, so it is done before anything is locked.
    check(definition, timezone.now(), **surroundings(deployment, definition))
    with transaction.atomic():
        calendar = calendar_for(definition)
        if calendar:  # locked first, as editing the calendar does, so that neither change misses the other
            calendar = Calendar.objects.select_for_update(no_key=True).get(pk=calendar.pk)
        locked = deployments.lock(deployment)
        schedule, since = revisions.settled(locked)
        snapshot(locked, schedule).require(seen)
        before = _audited(schedule) if schedule else None
        schedule = schedule or Schedule(deployment=locked)
        if schedule.state == State.ENDED:
            schedule.state = State.STOPPED
        schedule.calendar = calendar
        revisions.revise(schedule, since, by=by, definition=definition, accepted=accepted)
        trail.record(by, "schedule.edit" if before else "schedule.add", locked, before=before, after=_audited(schedule))
        if start and not schedule.is_on:
            signals.asked_to_start.send(Schedule, deployment=locked, by=by, accepted=accepted)
            return revisions.required(revisions.schedule_of(locked))
    return schedule


def surroundings(deployment: Deployment, definition: Definition, *, afresh: bool = False) -> dict[str, Any]:
    """The arguments with which `check` and `preview` see the definition as it would be if it were saved now."""
    schedule = revisions.schedule_of(deployment)
    started_at = schedule.revision.started_at if schedule and schedule.is_on else None
    if schedule and started_at and definition_of(schedule.revision).from_ != definition.from_:
        # An edit is not a start, even when it moves the anchor. This second still belongs to the old definition.
        started_at = timezone.now().replace(microsecond=0) + SECOND
    place = {"runtime_zone": deployment.runtime.zone, "business_days": business_days_for(definition)}
    kept = _rhythm_kept(schedule, definition, place) if schedule and not schedule.is_on and not afresh else None
    return {
        "started_at": started_at,
        "counted_from": kept,
        "aligned": revisions.is_aligned(schedule.revision if schedule and schedule.is_on else None, definition),
        "is_stored": schedule is not None and definition_of(schedule.revision).timing == definition.timing,
        **place,
    }


def _rhythm_kept(schedule: Schedule, definition: Definition, place: dict[str, Any]) -> datetime | None:
    """The anchor that a stopped schedule starts with again. A COUNT that is used up starts afresh."""
    anchor = schedule.revision.started_at
    if not anchor or definition_of(schedule.revision).from_ or not rhythm.has_rhythm(definition):
        return None
    is_spent = rhythm.has_count(definition) and not Timetable(definition, anchor, **place).first_from(timezone.now())
    return None if is_spent else anchor


def _audited(schedule: Schedule) -> dict[str, Any]:
    """The sentence comes first, as it is what a person reads."""
    revision = schedule.revision
    return {"runs": f"{revision.description} ({revision.time_zone})", **revision.document}


@transaction.atomic
def delete(deployment: Deployment, *, by: User, seen: Seen = None) -> None:
    locked = deployments.lock(deployment)
    schedule = revisions.required(revisions.schedule_of(locked))
    snapshot(locked, schedule).require(seen)
    if schedule.is_on:
        raise Conflict("Stop the schedule before you delete it.")
    trail.record(by, "schedule.delete", locked, before=_audited(schedule))
    schedule.delete()


def refresh(deployment_ids: Iterable[int], *, by: User | None, accepted: Accepted = True) -> None:
    """Makes these schedules follow a change, already saved in this transaction, to their calendar or runtime."""
    revisions.revise_all(revisions.all_settled(deployments.lock_all(deployment_ids)), by=by, accepted=accepted)
