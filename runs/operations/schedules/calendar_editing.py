"""Editing a business calendar, which revises every schedule that uses it."""

from django.db import transaction

from console.accounts.models import User
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.losses import Accepted
from console.db.optimistic_locking import MISSING, Seen
from console.integrations import deployments
from runs.operations.schedules import settling
from schedules.calendars import saving, usage
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition


@proposable
@transaction.atomic
def save(
    code: str, definition: CalendarDefinition, *, by: User, seen: Seen = None, accepted: Accepted = False
) -> Calendar:
    """Adds or replaces a calendar, and its schedules follow from now."""
    calendar = saving.lock(code)
    if calendar is None:
        MISSING.require(seen)
        return saving.add(code, definition, by=by)
    saving.snapshot(calendar).require(seen)
    document = saving.canonical(code, definition)
    if document == calendar.revision.definition:
        return calendar
    # Locked before they are read, so that none is started or activated between the checks and the change.
    deployments.lock_all(calendar.schedules.values_list("pk", flat=True))
    schedules = list(usage.schedules_using(calendar))
    usage.require_access(by, calendar)
    if ended := [effect.schedule for effect in usage.effects(schedules, BusinessDays(definition)) if effect.ends_it]:
        raise Conflict(
            f"With this change, {usage.names(ended)} would never run again. "
            "Leave a day open for each, or first stop or edit its schedule."
        )
    saving.revise(calendar, document, by)
    settling.refresh([schedule.pk for schedule in schedules], by=by, accepted=accepted)
    return calendar
