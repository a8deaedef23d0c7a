"""What a definition's times depend on besides itself: the anchor, the runtime's zone and the calendar."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from console.common.times import SECOND
from console.integrations.models import Deployment
from schedules import revisions
from schedules.models import Schedule
from schedules.recurrence import rhythm
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable
from schedules.timetables import business_days_for, definition_of


def timing_context(deployment: Deployment, definition: Definition, *, afresh: bool = False) -> dict[str, Any]:
    """The arguments with which `check` and `preview` see the definition as it would be if it were saved now."""
    schedule = revisions.schedule_of(deployment)
    started_at = schedule.revision.started_at if schedule and schedule.is_on else None
    if schedule and started_at and definition_of(schedule.revision).from_ != definition.from_:
        # An edit is not a start, even when it moves the anchor. This second still belongs to the old definition.
        started_at = timezone.now().replace(microsecond=0) + SECOND
    place = {"runtime_zone": deployment.runtime.zone, "business_days": business_days_for(definition)}
    kept = _kept_anchor(schedule, definition, place) if schedule and not schedule.is_on and not afresh else None
    return {
        "started_at": started_at,
        "counted_from": kept,
        "aligned": revisions.is_aligned(schedule.revision if schedule and schedule.is_on else None, definition),
        "is_stored": schedule is not None and definition_of(schedule.revision).timing == definition.timing,
        **place,
    }


def _kept_anchor(schedule: Schedule, definition: Definition, place: dict[str, Any]) -> datetime | None:
    """The anchor that a stopped schedule starts with again. A COUNT that is used up starts afresh."""
    anchor = schedule.revision.started_at
    if not anchor or definition_of(schedule.revision).from_ or not rhythm.has_rhythm(definition):
        return None
    has_count = any(recur.total for recur in definition.recurs)
    is_spent = has_count and not Timetable(definition, anchor, **place).first_from(timezone.now())
    return None if is_spent else anchor
