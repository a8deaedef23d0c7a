"""Saving and deleting schedules."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.losses import Accepted
from console.connections import grants
from console.db.optimistic_locking import Seen, Snapshot
from console.integrations import access, deployments
from console.integrations.models import Deployment
from runs.operations.schedules import scheduling, settling
from runs.waiting import dependencies
from schedules import revisions
from schedules.calendars import saving
from schedules.models import Schedule, State
from schedules.proposals import timing_context
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import check
from schedules.timetables import calendar_for


def snapshot(deployment: Deployment, schedule: Schedule | None) -> Snapshot:
    """For optimistic locking. It covers the definition only, so a start, pause or stop makes no edit stale."""
    actions = ["schedule.add", "schedule.edit", "schedule.delete"]
    return Snapshot(schedule.revision.document if schedule else None, str(deployment), actions)


@proposable
def save(
    deployment: Deployment,
    definition: Definition,
    *,
    by: User,
    seen: Seen = None,
    start: bool = False,
    accepted: Accepted = False,
) -> Schedule:
    """Adds the schedule or replaces its definition. One that is on stays on, and follows the change from now.

    With `start`, it is saved and started, or neither. It raises Loss for skips that it would lose, unless `accepted`.
    """
    access.require(by, deployment)
    grants.require_use(by, dependencies.connections_of(definition))
    # Checking can take a while, so it is done before anything is locked.
    check(definition, timezone.now(), **timing_context(deployment, definition))
    with transaction.atomic():
        # Locked first, as editing the calendar does, so that neither change misses the other.
        calendar = (saving.lock(definition.calendar) or calendar_for(definition)) if definition.calendar else None
        if definition.awaited_integrations:  # or two saves at once could each make half of a cycle
            deployments.lock_runtime(deployment.runtime)
        locked = deployments.lock(deployment)
        dependencies.check(locked, definition)
        schedule, since = settling.settle(locked)
        snapshot(locked, schedule).require(seen)
        before = _audited(schedule) if schedule else None
        schedule = schedule or Schedule(deployment=locked)
        if schedule.state == State.ENDED:
            schedule.state = State.STOPPED
        schedule.calendar = calendar
        revisions.revise(schedule, since, by=by, definition=definition, accepted=accepted)
        dependencies.index(locked, definition)
        trail.record(by, "schedule.edit" if before else "schedule.add", locked, before=before, after=_audited(schedule))
        if start and not schedule.is_on:
            return scheduling.start(locked, scheduling.Start(), by=by, accepted=accepted)
    return schedule


def _audited(schedule: Schedule) -> dict[str, Any]:
    """The sentence comes first, as it is what a person reads."""
    revision = schedule.revision
    return {"runs": f"{revision.description} ({revision.time_zone})", **revision.document}


@proposable
@transaction.atomic
def delete(deployment: Deployment, *, by: User, seen: Seen = None, accepted: Accepted = False) -> None:
    """It raises Loss if other schedules wait for this one, unless that is `accepted`."""
    locked = deployments.lock(deployment)
    schedule = revisions.required(revisions.schedule_of(locked))
    snapshot(locked, schedule).require(seen)
    if schedule.is_on:
        raise Conflict("Stop the schedule before you delete it.")
    dependencies.loss(dependencies.waiting_for(locked)).raise_unless(accepted)
    dependencies.index(locked, None)
    trail.record(by, "schedule.delete", locked, before=_audited(schedule))
    schedule.delete()
