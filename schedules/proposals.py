"""What a definition would do if it were saved, worked out before it is."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import filterfalse, islice, takewhile
from typing import Any, NamedTuple

from django.utils import timezone

from console.common.times import SECOND, iso
from console.integrations.models import Deployment
from schedules import revisions, skips
from schedules.coming_pairs import AwaitedSchedules, ComingPair
from schedules.models import Schedule
from schedules.recurrence import clock, rhythm
from schedules.recurrence.business_dates import business_date, deadline_after
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import Preview, ScheduleContext, preview
from schedules.recurrence.timetable import Timetable
from schedules.skips import MovedSkip
from schedules.timetables import business_days_for, business_days_of, definition_of, timetable_of

RUNS_COMPARED = 10_000
YEARS_COMPARED = 3
PAIRS_CHECKED = 100


class ChangedTimes(NamedTuple):
    """The first of the coming runs that a change adds and drops, and whether there are more of each."""

    added: list[datetime]
    dropped: list[datetime]
    more_added: bool
    more_dropped: bool


class ProposedSchedule:
    """Raises Invalid unless the definition could be saved."""

    def __init__(self, deployment: Deployment, definition: Definition, count: int = 5, *, afresh: bool = False) -> None:
        self.definition, self._runtime_id = definition, deployment.runtime_id
        self.now = timezone.now().replace(microsecond=0)
        self.schedule = schedule = revisions.schedule_of(deployment)
        self.running = schedule if schedule and schedule.is_on else None
        self._context = timing_context(deployment, definition, afresh=afresh)
        self.business_days = self._context["business_days"]
        if self.running:
            self.now += SECOND  # this second belongs to the old definition
        self.preview: Preview = preview(definition, self.now, count, **self._context)

    @cached_property
    def timetable(self) -> Timetable:
        return ScheduleContext(**self._context).timetable(self.definition, self.now)

    @property
    def counting(self) -> str | None:
        return rhythm.counting(self.definition, self.timetable.occurrences.anchor, clock.instant_of(self.now))

    @cached_property
    def skips(self) -> list[MovedSkip]:
        """What becomes of the runs that are marked to skip."""
        return skips.follow(self.schedule, self.timetable, self.now) if self.schedule else []

    @cached_property
    def _marks(self) -> dict[str, str]:
        return skips.marks(self.skips)

    @cached_property
    def skipped_times(self) -> list[datetime]:
        return list(map(datetime.fromisoformat, self._marks))

    def skipped_by(self, time: datetime) -> str | None:
        return self._marks.get(iso(time))

    @property
    def first_run(self) -> datetime | None:
        return self.extra_run or next(filterfalse(self.skipped_by, self.timetable.times_from(self.now)), None)

    @property
    def extra_run(self) -> datetime | None:
        """The run on being switched on, unless the rules give that moment too."""
        is_extra = self.definition.run_on_start and not self.running and self.timetable.first_from(self.now) != self.now
        return self.now if is_extra else None

    def business_date(self, time: datetime) -> date:
        return business_date(self.timetable, time, self.definition.day_start)

    def deadline(self, time: datetime) -> datetime | None:
        """On the schedule's clock."""
        deadline, zone = self.definition.deadline, self.timetable.zone
        return deadline_after(time.astimezone(UTC), deadline, zone).astimezone(zone) if deadline else None

    def pairs(self, time: datetime) -> list[ComingPair]:
        return self._awaited.pairs(self._runtime_id, self.definition, self.timetable.zone, time.astimezone(UTC))

    @cached_property
    def warnings(self) -> list[str]:
        """Of dependencies that will pair a run with an earlier day's."""
        if not self.definition.awaited_integrations:
            return []
        times = list(islice(self.timetable.times_from(self.now), PAIRS_CHECKED))
        return list(self._awaited.warnings(self._runtime_id, self.definition, self.timetable.zone, times))

    @cached_property
    def _awaited(self) -> AwaitedSchedules:
        return AwaitedSchedules([(self._runtime_id, self.definition)])

    def changes(self, most: int) -> ChangedTimes:
        """A schedule that is not on has no coming runs, so nothing changes."""
        if not self.running:
            return ChangedTimes([], [], more_added=False, more_dropped=False)
        old, since = timetable_of(self.running.revision), max(self.now, self.running.paused_until or self.now)
        added = list(islice(only_in(self.timetable, old, since), most + 1))
        dropped = list(islice(only_in(old, self.timetable, since), most + 1))
        return ChangedTimes(added[:most], dropped[:most], len(added) > most, len(dropped) > most)


def only_in(one: Timetable, other: Timetable, since: datetime) -> Iterator[datetime]:
    never = datetime.max.replace(tzinfo=UTC)
    horizon = (one.first_from(since) or since) + timedelta(days=366 * YEARS_COMPARED)
    others = other.times_from(since)
    match = next(others, never)
    for time in takewhile(lambda time: time < horizon, islice(one.times_from(since), RUNS_COMPARED)):
        if match < time:  # The other may fire far more often, so it is asked afresh and not stepped through.
            others = other.times_from(time)
            match = next(others, never)
        if match == time:
            match = next(others, never)
        else:
            yield time


def timing_context(deployment: Deployment, definition: Definition, *, afresh: bool = False) -> dict[str, Any]:
    """The arguments with which `check` and `preview` see the definition as it would be if it were saved now."""
    schedule, zone = revisions.schedule_of(deployment), deployment.runtime.zone
    return _context(schedule, definition, afresh, runtime_zone=zone, business_days=business_days_for(definition))


def starting_context(schedule: Schedule, *, afresh: bool) -> dict[str, Any]:
    """The same for a schedule as it is stored. With its calendar loaded, this makes no query."""
    zone, days = (
        schedule.deployment.runtime.zone,
        business_days_of(schedule.calendar.revision if schedule.calendar else None),
    )
    return _context(schedule, definition_of(schedule.revision), afresh, runtime_zone=zone, business_days=days)


def _context(schedule: Schedule | None, definition: Definition, afresh: bool, **place: Any) -> dict[str, Any]:
    started_at = schedule.revision.started_at if schedule and schedule.is_on else None
    if schedule and started_at and definition_of(schedule.revision).from_ != definition.from_:
        # An edit is not a start, even when it moves the anchor. This second still belongs to the old definition.
        started_at = timezone.now().replace(microsecond=0) + SECOND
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
