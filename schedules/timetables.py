"""Stored revisions as the objects that answer questions about time. Revisions never change, so these are cached."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Coalesce

from console.common import exactjson
from console.common.errors import Invalid
from console.common.times import EPOCH
from console.db.one_row import one_or_none
from schedules.models import ALIGNED, Calendar, CalendarRevision, Revision, Schedule
from schedules.recurrence.business_dates import business_date, deadline_after
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable


def definition_of(revision: Revision) -> Definition:
    return _stored(exactjson.encode(revision.definition))[0]


def timetable_of(revision: Revision) -> Timetable:
    """Select the revision's calendar with it, or this costs a query."""
    definition = exactjson.encode(revision.definition)
    anchor = revision.started_at or revision.since
    return _timetable(definition, anchor, revision.time_zone, business_days_of(revision.calendar))


def timetable_from(revision: Revision, start: datetime) -> Timetable:
    """Right only from `start` on. Schedules with the same rules share it, unless their starts matter."""
    definition = exactjson.encode(revision.definition)
    anchor = _anchor_from(definition, revision.started_at or revision.since, start)
    return _timetable(definition, anchor, revision.time_zone, business_days_of(revision.calendar))


def business_date_of(revision: Revision, due_at: datetime, timetable: Timetable | None = None) -> date:
    """By the revision's own timetable, unless it is given another."""
    timetable = timetable or timetable_of(revision)
    if "day_starts_at" in revision.definition:
        return business_date(timetable, due_at, definition_of(revision).day_start)
    return business_date(timetable, due_at)


def deadline_of(revision: Revision, due_at: datetime) -> datetime | None:
    deadline = definition_of(revision).deadline if "deadline" in revision.definition else None
    return deadline_after(due_at, deadline, ZoneInfo(revision.time_zone)) if deadline else None


def timetables_of(schedules: QuerySet[Schedule], start: datetime = EPOCH) -> Iterator[tuple[int, datetime, Timetable]]:
    """Each one's deployment, next due time and timetable from `start` on. It is far quicker than loading many."""
    definition, calendar = (Cast(f"revision__{name}", TextField()) for name in ("definition", "calendar__definition"))
    anchor = Coalesce("revision__started_at", "revision__since")
    rows = schedules.values_list("pk", "next_due_at", definition, anchor, "revision__time_zone", calendar)
    for pk, next_due_at, rules, started_at, zone, days in rows:
        business_days = days and _business_days(days.encode())
        text = rules.encode()
        yield pk, next_due_at, _timetable(text, _anchor_from(text, started_at, start), zone, business_days)


def business_days_of(revision: CalendarRevision | None) -> BusinessDays | None:
    return _business_days(exactjson.encode(revision.definition)) if revision else None


def business_days_for(definition: Definition) -> BusinessDays | None:
    """By its calendar as that is now."""
    calendar = calendar_for(definition)
    return business_days_of(calendar.revision if calendar else None)


def calendar_for(definition: Definition) -> Calendar | None:
    if not definition.calendar:
        return None
    if calendar := one_or_none(Calendar.objects.select_related("revision"), code=definition.calendar):
        return calendar
    raise Invalid.at("calendar", f"There is no business calendar with the code “{definition.calendar}”.")


def _anchor_from(text: bytes, anchor: datetime, start: datetime) -> datetime:
    return EPOCH if anchor <= start and not follows_start(text) else anchor


@lru_cache(maxsize=2048)
def _stored(text: bytes) -> tuple[Definition, bool]:
    """A stored definition, and whether it is aligned."""
    document = exactjson.decode(text)
    aligned = document.pop(ALIGNED, None) is not None
    return Definition.model_validate(document), aligned


@lru_cache(maxsize=2048)
def follows_start(text: bytes) -> bool:
    """Whether the moment of starting may affect the later times of this stored definition."""
    return _stored(text)[0].follows_start


@lru_cache(maxsize=2048)
def _timetable(text: bytes, started_at: datetime, zone: str, business_days: BusinessDays | None) -> Timetable:
    definition, aligned = _stored(text)
    return Timetable(definition, started_at, runtime_zone=ZoneInfo(zone), business_days=business_days, aligned=aligned)


@lru_cache(maxsize=128)
def _business_days(document: bytes) -> BusinessDays:
    return BusinessDays(CalendarDefinition.model_validate(exactjson.decode(document)))
