"""A schedule's due times with their deadlines and pairs. Revisions never change, so what they give is kept."""

from collections.abc import Collection, Mapping
from datetime import datetime, time, timedelta
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from console.db.slices import sliced
from schedules import pairing
from schedules.expected import ExpectedTimes
from schedules.models import Revision
from schedules.pairing import OtherSchedule
from schedules.recurrence.business_dates import deadline_after
from schedules.recurrence.definition import Definition
from schedules.recurrence.dependencies import AwaitedFile, AwaitedIntegration, Match
from schedules.timetables import definition_of

MAX_TIMES = 1500  # of one schedule at once, which is a day of one that is due every minute
MAX_PLANS = 50_000
MAX_ANSWERS = 2 * MAX_TIMES
READ_AT_ONCE = 5000


class Terms(NamedTuple):
    """What one revision asks of its due times."""

    revision: Revision
    definition: Definition
    zone: ZoneInfo
    day_start: time
    integrations: list[AwaitedIntegration]
    files: list[AwaitedFile]

    @classmethod
    def of(cls, revision: Revision) -> "Terms":
        definition = definition_of(revision)
        files = [each for each in definition.wait_for or () if isinstance(each, AwaitedFile)]
        zone = ZoneInfo(revision.time_zone)
        return cls(revision, definition, zone, definition.day_start, definition.awaited_integrations, files)


class DueTime(NamedTuple):
    at: datetime
    deadline_at: datetime | None
    terms: Terms


class DueTimes(NamedTuple):
    listed: list[DueTime]
    total: int  # more than are listed, if it is due too often


class Paired(NamedTuple):
    times: list[DueTime]
    obstacle: str = ""  # why it can't be met, to follow the name of the integration that is waited for


class Plan:
    """One deployment's schedule, through all its revisions."""

    def __init__(self, schedule: OtherSchedule) -> None:
        self._schedule, self._expected = schedule, ExpectedTimes(schedule.revisions)
        self._terms = {revision.pk: Terms.of(revision) for revision in schedule.revisions if _has_terms(revision)}
        self.awaited = {each.integration for terms in self._terms.values() for each in terms.integrations}
        deadlines = [terms.definition.deadline for terms in self._terms.values() if terms.definition.deadline]
        self.longest_deadline = max((deadline.longest for deadline in deadlines), default=timedelta())
        self._delay = max((each.longest for each in deadlines if each.after_minutes), default=timedelta())
        self._periods: dict[tuple[datetime, datetime], DueTimes] = {}
        self._pairs: dict[tuple[object, ...], Paired] = {}

    def during(self, start: datetime, end: datetime, now: datetime) -> DueTimes:
        """Those that fall in the period, and earlier ones whose deadlines reach into it.

        Of too many, it lists those whose deadlines are nearest to `now`.
        """
        if (found := self._periods.get((start, end))) is not None:
            return found
        since = start - self.longest_deadline
        stretch = self._expected.stretch(since, end)
        if stretch and stretch.times > MAX_TIMES and (within := self._expected.stretch(start, end)):
            if within.times > MAX_TIMES:
                length = (within.last - within.first) * MAX_TIMES / within.times
                since = min(max(now - self._delay - length / 2, since), within.last - length)
                return DueTimes(self._listed(since, end, MAX_TIMES), within.times)
            since = max(since, start - max(self._delay, end - start))
        listed = [each for each in self._listed(since, end, 10 * MAX_TIMES) if (each.deadline_at or each.at) >= start]
        if len(self._periods) >= 8:
            self._periods.clear()
        found = self._periods[start, end] = DueTimes(listed, len(listed))
        return found

    def paired_with(self, due: DueTime, match: Match) -> Paired:
        """Which of this schedule's due times another's waits for."""
        key = match, due.at, due.terms.zone, due.terms.day_start
        if (found := self._pairs.get(key)) is None:
            if len(self._pairs) >= MAX_ANSWERS:
                self._pairs.clear()
            found = self._pairs[key] = self._pair(due, match)
        return found

    def _pair(self, due: DueTime, match: Match) -> Paired:
        times, is_stopped = self._schedule.pair(match, due.at, due.terms.zone, due.terms.day_start)
        if is_stopped:
            return Paired([], "has no started schedule for that time")
        if not times:
            return Paired([], "had never been due by then" * (match == "latest"))
        if times.times > MAX_TIMES:
            return Paired(self._listed(times.last, times.last, 1))
        return Paired(self._listed(times.first, times.last, MAX_TIMES))

    def _listed(self, start: datetime, end: datetime, most: int) -> list[DueTime]:
        listed: list[DueTime] = []
        for period in self._expected.periods(start, end):
            terms = self._terms.get(period.revision.pk) or Terms.of(period.revision)
            deadline = terms.definition.deadline
            listed += [
                DueTime(at, deadline and deadline_after(at, deadline, terms.zone), terms)
                for at in islice(period.times(), most - len(listed))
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


def _has_terms(revision: Revision) -> bool:
    return "deadline" in revision.definition or "wait_for" in revision.definition
