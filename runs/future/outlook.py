"""The one answer to "will this run?", for every page, API call and alert.

It weighs what the scheduler will, in the same order: a skip, a pause, the run-as user's access, and Pause all.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from console import exactjson
from console.accounts.models import User
from console.connections import grants
from console.integrations.models import Deployment
from console.times import SECOND, iso
from runs import runas
from runs.runas import Obstacle
from runs.runtimes import coverage
from runs.runtimes.models import Hold
from runs.scheduler import accounting, firing
from schedules import revisions
from schedules.models import ON, Schedule, State
from schedules.timetables import timetable_of


@dataclass(frozen=True, slots=True)
class Outlook:
    """What will become of a schedule's due times, if nobody changes anything."""

    schedule: Schedule
    blocked: Obstacle | None  # why its run-as user can't run it
    hold: Hold | None  # Pause all

    def obstacle_at(self, due_at: datetime) -> Obstacle | None:
        """Why this due time will be skipped. None if it will run."""
        schedule = self.schedule
        if who := schedule.skips.get(iso(due_at)):
            return accounting.requested(who)
        if schedule.state == State.PAUSED and _lasts(schedule.paused_until, due_at):
            return firing.paused(schedule)
        if self.blocked:
            return self.blocked
        return coverage.obstacle_of(self.hold) if self.hold and _lasts(self.hold.until, due_at) else None

    @property
    def runs_from(self) -> datetime | None:
        """The moment from which only a skip keeps a due time from running. None if that needs someone to act."""
        ends = [self.schedule.next_due_at]
        ends += [self.schedule.paused_until] if self.schedule.state == State.PAUSED else []
        ends += [self.hold.until] if self.hold else []
        return None if self.blocked or None in ends else max(filter(None, ends))

    @property
    def next_run(self) -> datetime | None:
        time = self.runs_from
        # The next due time is one whether or not a rule gives it.
        if time and time != self.schedule.next_due_at:
            time = timetable_of(self.schedule.revision).first_from(time)
        while time and iso(time) in self.schedule.skips:
            time = timetable_of(self.schedule.revision).first_from(time + SECOND)
        return time


def of(deployment: Deployment) -> Outlook | None:
    """None if it has no schedule."""
    schedule = revisions.schedule_of(deployment)
    return of_all([schedule])[schedule.pk] if schedule else None


def of_all(schedules: Collection[Schedule]) -> dict[int, Outlook]:
    """By deployment, which each schedule should have been selected with. The queries don't grow with their number."""
    obstacles = blocked(Schedule.objects.filter(pk__in=[schedule.pk for schedule in schedules]))
    holds = {hold.runtime_id: hold for hold in Hold.objects.on()}
    return {
        schedule.pk: Outlook(schedule, obstacles.get(schedule.pk), holds.get(schedule.deployment.runtime_id))
        for schedule in schedules
    }


def blocked(schedules: QuerySet[Schedule] | None = None) -> dict[int, Obstacle]:
    """Why the run-as user can't run it, by deployment, for each started or paused schedule of which that is so.

    Access is worked out once for each pair of a user and a set of connections, however many schedules share it.
    """
    on = (Schedule.objects.all() if schedules is None else schedules).filter(state__in=ON).order_by()
    on = on.annotate(uses=Cast("deployment__version__connections", TextField()))
    pairs = {(user_id, uses): _codes(uses) for user_id, uses in on.values_list("run_as", "uses").distinct()}
    users = User.objects.in_bulk({user_id for user_id, _ in pairs if user_id})
    loaded = grants.load({code for codes in pairs.values() for code in codes})
    faulty = {pair for pair, codes in pairs.items() if runas.obstacle(users.get(pair[0]), "", codes, loaded)}
    rows = on.values_list("pk", "run_as", "uses", "revision__run_as_name") if faulty else []
    return {
        pk: obstacle
        for pk, user_id, uses, name in rows
        if (user_id, uses) in faulty
        and (obstacle := runas.obstacle(users.get(user_id), name, pairs[user_id, uses], loaded))
    }


def _codes(stored: str | None) -> Iterable[str]:
    return exactjson.decode(stored.encode()) if stored else []  # type: ignore[no-any-return]


def _lasts(until: datetime | None, due_at: datetime) -> bool:
    return until is None or due_at < until
