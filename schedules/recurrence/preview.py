"""Checks a schedule and shows what it will do, with the same timetable that the scheduler fires by."""

from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from console.errors import Invalid
from schedules.recurrence import clock
from schedules.recurrence.business_days import BusinessDays
from schedules.recurrence.checks import check_spacing, fires_again, never_fires
from schedules.recurrence.definition import Definition
from schedules.recurrence.description import describe
from schedules.recurrence.firing import Firing
from schedules.recurrence.notes import Mark, mark_of, notes_on
from schedules.recurrence.timetable import Timetable

__all__ = ["Mark", "Preview", "check", "describe", "preview"]


class Preview(NamedTuple):
    description: str
    times: list[datetime]
    notes: list[str]
    marks: list[Mark | None]  # One for each time. Not a dict, as Python finds a repeated hour's two passes equal.


def check(
    definition: Definition,
    now: datetime,
    *,
    started_at: datetime | None = None,
    counted_from: datetime | None = None,
    runtime_zone: tzinfo = UTC,
    business_days: BusinessDays | None = None,
) -> None:
    """Raises Invalid unless the schedule can run.

    One that has not been started is taken to start now, with `counted_from` as its anchor if it keeps an earlier one.
    """
    _checked(definition, now, started_at, counted_from, runtime_zone, business_days)


def preview(
    definition: Definition,
    now: datetime,
    count: int,
    *,
    started_at: datetime | None = None,
    counted_from: datetime | None = None,
    runtime_zone: tzinfo = UTC,
    business_days: BusinessDays | None = None,
) -> Preview:
    """The next times at or after `now`, in the schedule's zone. It refuses whatever `check` does."""
    firing, first = _checked(definition, now, started_at, counted_from, runtime_zone, business_days)
    instants = list(islice(firing.instants(first, firing.last), count))
    marks = [mark_of(firing, instant) for instant in instants]
    notes = notes_on(definition, firing, first, instants)
    if definition.run_on_start and not started_at and first not in instants[:1]:
        instants, marks = [first, *instants][:count], [None, *marks][:count]
    times = [clock.time_at(instant).astimezone(firing.anchor.zone) for instant in instants]
    return Preview(describe(definition), times, notes, marks)


def _checked(
    definition: Definition,
    now: datetime,
    started_at: datetime | None,
    counted_from: datetime | None,
    runtime_zone: tzinfo,
    business_days: BusinessDays | None,
) -> tuple[Firing, int]:
    if problems := definition.problems():
        raise Invalid(problems[0].message, problems)
    anchor = started_at or counted_from or now
    firing = Timetable(definition, anchor, runtime_zone=runtime_zone, business_days=business_days).firing
    # A start is in whole seconds, and its own second has not passed.
    first = clock.rounded_up(now) if started_at else clock.instant_of(now)
    if definition.calendar and business_days is None:
        raise Invalid.at("calendar", f"There is no calendar with the code “{definition.calendar}”.")
    check_spacing(definition, firing, first)
    runs_at_start = definition.run_on_start and not started_at and first <= firing.last
    if not (runs_at_start or fires_again(firing, first)):
        raise never_fires(definition, firing, first)
    return firing, first
