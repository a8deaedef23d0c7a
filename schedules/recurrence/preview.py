"""Checks a schedule and shows what it will do, with the same timetable that the scheduler fires by."""

from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from console.common.errors import Invalid
from schedules.recurrence import clock, rhythm
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.recurrence.checks import any_start
from schedules.recurrence.checks.refusals import check_spacing, fires_again, never_fires
from schedules.recurrence.definition import Definition
from schedules.recurrence.notes import TimeNote, note_for, notes_on
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.timetable import Timetable
from schedules.recurrence.wording.description import describe


class Preview(NamedTuple):
    description: str
    times: list[datetime]
    notes: list[str]
    marks: list[TimeNote | None]  # One for each time. Not a dict, as Python finds a repeated hour's two passes equal.


class ScheduleContext(NamedTuple):
    """What decides a schedule's times besides its definition. One that has not been started is taken to start now."""

    started_at: datetime | None = None
    counted_from: datetime | None = None  # an earlier anchor that a stopped schedule keeps
    runtime_zone: tzinfo = UTC
    business_days: BusinessDays | None = None
    aligned: bool = True
    is_stored: bool = False  # If so, it need only be able to run from this start, and not from any.

    def timetable(self, definition: Definition, now: datetime) -> Timetable:
        anchor = self.started_at or self.counted_from or now
        return Timetable(
            definition, anchor, runtime_zone=self.runtime_zone, business_days=self.business_days, aligned=self.aligned
        )


def check(definition: Definition, now: datetime, **fields: Any) -> None:
    """Raises Invalid unless the schedule can run, whenever it is started. `fields` are a ScheduleContext's."""
    _checked(definition, now, ScheduleContext(**fields))


def preview(definition: Definition, now: datetime, count: int, **fields: Any) -> Preview:
    """The next times at or after `now`, in the schedule's zone. It refuses whatever `check` does."""
    context = ScheduleContext(**fields)
    occurrences, first = _checked(definition, now, context)
    instants = list(islice(occurrences.instants(first, occurrences.last), count))
    marks = [note_for(occurrences, instant) for instant in instants]
    notes = notes_on(definition, occurrences, first, instants)
    if definition.run_on_start and not context.started_at and first not in instants[:1]:
        instants, marks = [first, *instants][:count], [None, *marks][:count]
    times = [clock.time_at(instant).astimezone(occurrences.anchor.zone) for instant in instants]
    return Preview(describe(definition), times, notes, marks)


def _checked(definition: Definition, now: datetime, context: ScheduleContext) -> tuple[Occurrences, int]:
    if problems := definition.problems():
        raise Invalid(problems[0].message, problems)
    occurrences = context.timetable(definition, now).occurrences
    # A start is in whole seconds, and its own second has not passed.
    first = clock.rounded_up(now) if context.started_at else clock.instant_of(now)
    if definition.calendar and context.business_days is None:
        raise Invalid.at("calendar", f"There is no calendar with the code “{definition.calendar}”.")
    check_spacing(definition, occurrences, first)
    runs_at_start = definition.run_on_start and not context.started_at and first <= occurrences.last
    if not (runs_at_start or fires_again(occurrences, first)):
        raise never_fires(definition, occurrences, first)
    if occurrences.anchor.shared_second is not None and not context.is_stored:
        any_start.check_seconds(definition, occurrences.anchor.shared_second)
        keeps_its_days = (context.started_at or context.counted_from) and rhythm.has_rhythm(definition)
        if not keeps_its_days:
            afresh = context._replace(started_at=None, counted_from=None)
            today = now.astimezone(occurrences.anchor.zone)
            any_start.check_days(definition, today, lambda start: afresh.timetable(definition, start).occurrences)
    return occurrences, first
