"""Saving and deleting business calendars."""

from typing import Any

from django.db import IntegrityError, transaction

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict, Invalid, NotFound
from console.common.losses import Accepted
from console.common.validation import Code, Document, parse
from console.db.optimistic_locking import MISSING, Seen, Snapshot
from console.integrations import deployments
from schedules import editing
from schedules.calendars import usage
from schedules.models import Calendar, CalendarRevision
from schedules.recurrence.business_days import BusinessDays, CalendarDefinition
from schedules.recurrence.fields import WEEKDAY_CODES


class _Address(Document):
    code: Code


def named(code: str) -> Calendar:
    if calendar := Calendar.objects.select_related("revision").filter(code=code).first():
        return calendar
    raise NotFound(f"There is no business calendar with the code “{code}”.")


def snapshot(calendar: Calendar) -> Snapshot:
    return Snapshot(calendar.revision.definition, str(calendar), ["calendar.add", "calendar.edit"])


def definition_of(calendar: Calendar) -> CalendarDefinition:
    return CalendarDefinition.model_validate(calendar.revision.definition)


@transaction.atomic
def add(code: str, definition: CalendarDefinition, *, by: User) -> Calendar:
    document = _document(code, definition)
    taken = Conflict.at("code", f"There is already a calendar with the code “{code}”. Letter case makes no difference.")
    if Calendar.objects.filter(code__iexact=document["code"]).exists():
        raise taken
    try:
        return _revise(Calendar(code=document["code"]), document, by)
    except IntegrityError:
        raise taken from None


@transaction.atomic
def save(
    code: str, definition: CalendarDefinition, *, by: User, seen: Seen = None, accepted: Accepted = False
) -> Calendar:
    """Adds or replaces a calendar, and its schedules follow from now."""
    calendar = _locked(code)
    if calendar is None:
        MISSING.require(seen)
        return add(code, definition, by=by)
    snapshot(calendar).require(seen)
    document = _document(code, definition)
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
    _revise(calendar, document, by)
    editing.refresh([schedule.pk for schedule in schedules], by=by, accepted=accepted)
    return calendar


@transaction.atomic
def delete(code: str, *, by: User, seen: Seen = None) -> None:
    calendar = _locked(code) or named(code)
    snapshot(calendar).require(seen)
    if schedules := list(usage.schedules_using(calendar)):
        raise Conflict(
            f"The calendar “{calendar.name}” can't be deleted while a schedule uses it. "
            f"First take it out of the schedule of {usage.names(schedules)}."
        )
    trail.record(by, "calendar.delete", calendar, before=calendar.revision.definition)
    calendar.delete()


def _locked(code: str) -> Calendar | None:
    """Saving a schedule takes the same lock first, so the schedules that use a locked calendar can't grow in number."""
    return Calendar.objects.select_for_update(no_key=True).filter(code=code).first()


def _document(code: str, definition: CalendarDefinition) -> dict[str, Any]:
    """The one spelling in which a calendar is stored, so that equal calendars compare equal."""
    code = parse(_Address, {"code": code}).code
    if definition.code not in (None, code):
        raise Invalid.at("code", f"The code in the body differs from “{code}”. A code can't be changed.")
    weekend = definition.weekend and tuple(day for day in WEEKDAY_CODES if day in definition.weekend)
    tidied = definition.model_copy(update={"code": code, "name": definition.name or code, "weekend": weekend})
    return tidied.model_dump(mode="json")


def _revise(calendar: Calendar, document: dict[str, Any], by: User) -> Calendar:
    before = calendar.revision.definition if calendar.pk else None
    calendar.name = document["name"]
    calendar.revision = CalendarRevision.objects.create(code=calendar.code, definition=document, by=by.username)
    calendar.save()
    trail.record(by, "calendar.edit" if before else "calendar.add", calendar, before=before, after=document)
    return calendar
