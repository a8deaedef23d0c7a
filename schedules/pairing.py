"""Which due times of another schedule a due time waits for.

It goes by revisions alone, never by when anything ran, so a late run or a later edit can't change a pair.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, time, tzinfo
from typing import Any, NamedTuple

from django.db.models import QuerySet

from console.common.times import EPOCH, MICROSECOND
from console.db.compiled_query import compiled_query
from schedules.expected import ExpectedTimes, Stretch
from schedules.models import ON, Revision, State
from schedules.recurrence.business_dates import MIDNIGHT, ONE_DAY, day_of, start_of
from schedules.recurrence.dependencies import Match
from schedules.timetables import timetable_of


class Pair(NamedTuple):
    """The other's due times, or None if it has none. If it `is_stopped`, they are those that it would have had."""

    times: Stretch | None
    is_stopped: bool = False
    is_edited_away: bool = False  # an edit moved its time of that day to one that had passed


class OtherSchedule:
    """The schedule that is waited for, as all its revisions in order. It makes no query."""

    def __init__(self, revisions: Sequence[Revision]) -> None:
        self.revisions = revisions
        self._due = ExpectedTimes(revisions, ON)
        self._unless_stopped = ExpectedTimes(revisions, [*ON, State.STOPPED])

    def pair(self, match: Match, due_at: datetime, zone: tzinfo, day_starts_at: time = MIDNIGHT) -> Pair:
        """For a due time of the schedule that waits, whose zone and start of day these are."""
        if match == "same_day":
            return self.on_day(*day_around(due_at, zone, day_starts_at))
        return self.latest(due_at)

    def latest(self, due_at: datetime) -> Pair:
        if not (last := self._unless_stopped.last(EPOCH, due_at)):
            return Pair(None, self._is_stopped_now())
        return Pair(Stretch(last, last, 1), is_stopped=self._due.last(last, last) is None)

    def on_day(self, start: datetime, end: datetime) -> Pair:
        """A stop counts only if it took the day's last time, so one that was brief holds nothing up."""
        if not (last := self._unless_stopped.last(start, end)):
            return Pair(None, self._is_stopped_now(), self._is_edited_away(start, end))
        if self._due.last(last, last):
            return Pair(self._due.stretch(start, end))
        return Pair(self._unless_stopped.stretch(start, end), is_stopped=True)

    def _is_edited_away(self, start: datetime, end: datetime) -> bool:
        """For a day with no due time. It is no holiday if its first and last rules each have a time in it."""
        revisions = [period.revision for period in self._due.periods(start, end)]
        return len(revisions) > 1 and all(_would_be_due(each, start, end) for each in (revisions[0], revisions[-1]))

    def _is_stopped_now(self) -> bool:
        return not self.revisions or self.revisions[-1].state == State.STOPPED


def _would_be_due(revision: Revision, start: datetime, end: datetime) -> bool:
    return bool(timetable_of(revision).latest(start, end, 1))


def day_around(due_at: datetime, zone: tzinfo, day_starts_at: time) -> tuple[datetime, datetime]:
    """The first and last moments of the day in which it really falls."""
    day = day_of(due_at, zone, day_starts_at)
    return start_of(day, zone, day_starts_at), start_of(day + ONE_DAY, zone, day_starts_at) - MICROSECOND


def schedules_of(deployment_ids: Iterable[int]) -> defaultdict[int, OtherSchedule]:
    """In one query. A deployment that never had a schedule counts as stopped."""
    found = defaultdict(list)
    for revision in _revisions(list(deployment_ids)):
        found[revision.deployment_id or 0].append(revision)
    return defaultdict(lambda: OtherSchedule([]), {pk: OtherSchedule(each) for pk, each in found.items()})


@compiled_query
def _revisions(deployment_ids: Any) -> QuerySet[Revision]:
    return Revision.objects.filter(deployment__in=deployment_ids).select_related("calendar").order_by("id")
