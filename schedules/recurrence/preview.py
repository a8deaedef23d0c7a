"""Checks a schedule and shows what it will do, with the same timetable that the scheduler fires by."""

from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from console.common.errors import Invalid
from schedules.recurrence import any_start, clock, rhythm
from schedules.recurrence.business_days import BusinessDays
from schedules.recurrence.checks import check_spacing, fires_again, never_fires
from schedules.recurrence.definition import Definition
from schedules.recurrence.description import describe
from schedules.recurrence.notes import TimeNote, mark_of, notes_on
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.timetable import Timetable

__all__ = ["Preview", "ScheduleContext", "TimeNote", "check", "describe", "preview"]


class Preview(NamedTuple):
    description: str
    times: list[datetime]
    notes: list[str]
    marks: list[TimeNote | None]  # One for each time. Not a dict, as Python finds a repeated hour's two passes equal.


class ScheduleContext(NamedTuple):
    """All but the definition that decides its times. One that has not been started is taken to start now."""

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


def check(definition: Definition, now: datetime, **surroundings: Any) -> None:
    """Raises Invalid unless the schedule can run, whenever it is started. It takes the fields of `Surroundings`."""
    _checked(definition, now, ScheduleContext(**surroundings))


def preview(definition: Definition, now: datetime, count: int, **surroundings: Any) -> Preview:
    """The next times at or after `now`, in the schedule's zone. It refuses whatever `check` does."""
    around = ScheduleContext(**surroundings)
    firing, first = _checked(definition, now, around)
    instants = list(islice(firing.instants(first, firing.last), count))
    marks = [mark_of(firing, instant) for instant in instants]
    notes = notes_on(definition, firing, first, instants)
    if definition.run_on_start and not around.started_at and first not in instants[:1]:
        instants, marks = [first, *instants][:count], [None, *marks][:count]
    times = [clock.time_at(instant).astimezone(firing.anchor.zone) for instant in instants]
    return Preview(describe(definition), times, notes, marks)


def _checked(definition: Definition, now: datetime, around: ScheduleContext) -> tuple[Occurrences, int]:
    if problems := definition.problems():
        raise Invalid(problems[0].message, problems)
    firing = around.timetable(definition, now).firing
    # A start is in whole seconds, and its own second has not passed.
    first = clock.rounded_up(now) if around.started_at else clock.instant_of(now)
    if definition.calendar and around.business_days is None:
        raise Invalid.at("calendar", f"There is no calendar with the code “{definition.calendar}”.")
    check_spacing(definition, firing, first)
    runs_at_start = definition.run_on_start and not around.started_at and first <= firing.last
    if not (runs_at_start or fires_again(firing, first)):
        raise never_fires(definition, firing, first)
    if firing.anchor.shared_second is not None and not around.is_stored:
        any_start.check_seconds(definition, firing.anchor.shared_second)
        keeps_its_days = (around.started_at or around.counted_from) and rhythm.has_rhythm(definition)
        if not keeps_its_days:
            afresh, today = around._replace(started_at=None, counted_from=None), now.astimezone(firing.anchor.zone)
            any_start.check_days(definition, today, lambda start: afresh.timetable(definition, start).firing)
    return firing, first
