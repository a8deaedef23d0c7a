"""Adding and deleting business calendars. An edit moves schedules, so it is in runs.operations."""

from typing import Any

from django.db import IntegrityError, transaction

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict, Invalid, existing
from console.common.validation import parse_code
from console.db.one_row import one_or_none
from console.db.optimistic_locking import Seen, Snapshot
from schedules.calendars import usage
from schedules.models import Calendar, CalendarRevision
from schedules.recurrence.calendars.business_days import CalendarDefinition
from schedules.recurrence.fields import WEEKDAY_CODES


def named(code: str) -> Calendar:
    calendar = Calendar.objects.select_related("revision").filter(code=code).first()
    return existing(calendar, f"There is no business calendar with the code “{code}”.")


def snapshot(calendar: Calendar) -> Snapshot:
    return Snapshot(calendar.revision.definition, str(calendar), ["calendar.add", "calendar.edit"])


def definition_of(calendar: Calendar) -> CalendarDefinition:
    return CalendarDefinition.model_validate(calendar.revision.definition)


@transaction.atomic
def add(code: str, definition: CalendarDefinition, *, by: User) -> Calendar:
    document = canonical(code, definition)
    taken = Conflict.at("code", f"There is already a calendar with the code “{code}”. Letter case makes no difference.")
    if Calendar.objects.filter(code__iexact=document["code"]).exists():
        raise taken
    try:
        return revise(Calendar(code=document["code"]), document, by)
    except IntegrityError:
        raise taken from None


@transaction.atomic
def delete(code: str, *, by: User, seen: Seen = None) -> None:
    calendar = lock(code) or named(code)
    snapshot(calendar).require(seen)
    if schedules := list(usage.schedules_using(calendar)):
        raise Conflict(
            f"The calendar “{calendar.name}” can't be deleted while a schedule uses it. "
            f"First take it out of the schedule of {usage.names(schedules)}."
        )
    trail.record(by, "calendar.delete", calendar, before=calendar.revision.definition)
    calendar.delete()


def lock(code: str) -> Calendar | None:
    """Saving a schedule takes the same lock first, so the schedules that use a locked calendar can't grow in number."""
    return one_or_none(Calendar.objects.select_for_update(no_key=True), code=code)


def canonical(code: str, definition: CalendarDefinition) -> dict[str, Any]:
    """The one spelling in which a calendar is stored, so that equal calendars compare equal."""
    code = parse_code(code)
    if definition.code not in (None, code):
        raise Invalid.at("code", f"The code in the body differs from “{code}”. A code can't be changed.")
    weekend = definition.weekend and tuple(day for day in WEEKDAY_CODES if day in definition.weekend)
    tidied = definition.model_copy(update={"code": code, "name": definition.name or code, "weekend": weekend})
    return tidied.model_dump(mode="json")


def revise(calendar: Calendar, document: dict[str, Any], by: User) -> Calendar:
    before = calendar.revision.definition if calendar.pk else None
    calendar.name = document["name"]
    calendar.revision = CalendarRevision.objects.create(code=calendar.code, definition=document, by=by.username)
    calendar.save()
    trail.record(by, "calendar.edit" if before else "calendar.add", calendar, before=before, after=document)
    return calendar
