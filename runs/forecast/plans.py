"""A schedule's due times with their deadlines and pairs. Revisions never change, so what they give is kept."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from datetime import datetime, time, timedelta
from operator import attrgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from console.db.slices import sliced
from schedules import pairing
from schedules.expected import ExpectedTimes
from schedules.models import Revision
from schedules.pairing import OtherSchedule
from schedules.recurrence.business_dates import deadline_after
from schedules.recurrence.deadlines import Deadline
from schedules.recurrence.dependencies import AwaitedFile, AwaitedIntegration, Match
from schedules.timetables import definition_of

MAX_PLANS = 50_000
MAX_PERIODS, MAX_PAIRS = 6, 5000  # kept for each plan
READ_AT_ONCE = 5000


class Terms(NamedTuple):
    """What one revision asks of its due times."""

    revision: Revision
    deadline: Deadline | None
    zone: ZoneInfo
    day_start: time
    integrations: list[AwaitedIntegration]
    files: list[AwaitedFile]
    give_up_after: timedelta

    @classmethod
    def of(cls, revision: Revision) -> "Terms":
        definition = definition_of(revision)
        files = [each for each in definition.wait_for or () if isinstance(each, AwaitedFile)]
        zone = ZoneInfo(revision.time_zone)
        waits = definition.awaited_integrations, files, definition.give_up_after
        return cls(revision, definition.deadline, zone, definition.day_start, *waits)


class DueTime(NamedTuple):
    at: datetime
    deadline_at: datetime | None
    terms: Terms


class Paired(NamedTuple):
    times: list[DueTime]
    obstacle: str = ""  # why it can't be met, to follow the name of the integration that is waited for


class Plan:
    """One deployment's schedule, through all its revisions."""

    def __init__(self, schedule: OtherSchedule) -> None:
        self._schedule, self._expected = schedule, ExpectedTimes(schedule.revisions)
        # Read as stored. A definition is parsed only with its timetable, or thousands would each be parsed twice.
        stored = [revision.definition for revision in schedule.revisions]
        dependencies = (one for each in stored for one in each.get("wait_for", ()))
        self.awaited = {each["integration"] for each in dependencies if "integration" in each}
        deadlines = [Deadline.model_validate(each["deadline"]) for each in stored if "deadline" in each]
        self.longest_deadline = max((deadline.longest for deadline in deadlines), default=timedelta())
        self._periods: dict[tuple[datetime, datetime], list[DueTime]] = {}
        self._pairs: dict[tuple[object, ...], Paired] = {}

    def during(self, start: datetime, end: datetime) -> list[DueTime]:
        """Those that fall in the period, and earlier ones whose deadlines reach into it."""
        if (found := self._periods.get((start, end))) is None:
            if len(self._periods) >= MAX_PERIODS:
                self._periods.clear()
            listed = self._listed(start - self.longest_deadline, end)
            found = self._periods[start, end] = [each for each in listed if (each.deadline_at or each.at) >= start]
        return found

    def paired_with(self, due: DueTime, match: Match) -> Paired:
        """Which of this schedule's due times another's waits for."""
        key = match, due.at, due.terms.zone, due.terms.day_start
        if (found := self._pairs.get(key)) is None:
            if len(self._pairs) >= MAX_PAIRS:
                self._pairs.clear()
            found = self._pairs[key] = self._pair(due, match)
        return found

    def _pair(self, due: DueTime, match: Match) -> Paired:
        if match == "latest" and (known := self._listed_last_by(due.at)):
            return Paired([known])
        times, is_stopped, is_edited_away = self._schedule.pair(match, due.at, due.terms.zone, due.terms.day_start)
        if is_stopped:
            return Paired([], "has no started schedule for that time")
        if is_edited_away:
            return Paired([], "has no run that day, as its time was changed to one that had passed")
        if not times:
            return Paired([], "had never been due by then" * (match == "latest"))
        return Paired(self._listed(times.first, times.last))

    def _listed_last_by(self, moment: datetime) -> DueTime | None:
        """The latest due time by then, if a period that was listed has it and the schedule has not changed since."""
        for (_, end), times in list(self._periods.items()):
            if moment <= end and (place := bisect_right(times, moment, key=attrgetter("at"))):
                last = times[place - 1]
                return last if last.terms.revision is self._schedule.revisions[-1] else None
        return None

    def _listed(self, start: datetime, end: datetime) -> list[DueTime]:
        listed: list[DueTime] = []
        for period in self._expected.periods(start, end):
            terms = Terms.of(period.revision)
            deadline = terms.deadline
            listed += [
                DueTime(at, deadline_after(at, deadline, terms.zone) if deadline else None, terms)
                for at in period.times()
            ]
        return listed


_plans: dict[int, Plan] = {}  # by the schedule's newest revision


def of(revisions: Mapping[int, int]) -> dict[int, Plan]:
    """By deployment, given the newest revision of each."""
    if len(_plans) > MAX_PLANS:
        forget()
    found = {pk: plan for pk, revision in revisions.items() if (plan := _plans.get(revision))}
    for some in sliced([pk for pk in revisions if pk not in found], READ_AT_ONCE):
        found |= _load(some)
    return found


def forget() -> None:
    _plans.clear()


def _load(deployment_ids: Collection[int]) -> dict[int, Plan]:
    schedules = pairing.schedules_of(deployment_ids)
    plans = {pk: Plan(schedules[pk]) for pk in deployment_ids}
    for pk, plan in plans.items():
        if revisions := schedules[pk].revisions:
            for older in revisions[:-1]:
                _plans.pop(older.pk, None)
            _plans[revisions[-1].pk] = plan
    return plans
