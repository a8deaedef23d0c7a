"""The one answer to "will this run?", for every page, API call and alert.

It applies the scheduler's checks in the same order: a skip, a pause, the run-as user's access, and Pause all.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any

from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat

from console.accounts.models import User
from console.common import exactjson
from console.common.times import SECOND, iso
from console.connections import grants
from console.db.id_lists import id_list
from console.integrations.models import Deployment
from console.sso import role_losses
from runs.models import Cause
from runs.policies import run_as, skip_reasons
from runs.policies.skip_reasons import SkipReason
from runs.runtimes.models import Hold
from schedules import revisions
from schedules.models import ON, Schedule, State
from schedules.timetables import timetable_of


@dataclass(frozen=True, slots=True)
class Outlook:
    """What will become of a schedule's due times, if nobody changes anything."""

    schedule: Schedule
    blocked: SkipReason | None  # why its run-as user can't run it
    hold: Hold | None  # Pause all

    def skip_reason_at(self, due_at: datetime) -> SkipReason | None:
        """Why this due time will be skipped. None if it will run."""
        schedule = self.schedule
        if who := schedule.skips.get(iso(due_at)):
            return skip_reasons.requested(who)
        if schedule.state == State.PAUSED and _lasts(schedule.paused_until, due_at):
            return skip_reasons.paused(schedule)
        if self.blocked:
            return self.blocked
        return skip_reasons.all_paused(self.hold.reason) if self.hold and _lasts(self.hold.until, due_at) else None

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
    """By deployment id, in a fixed number of queries. Select each schedule with its deployment."""
    skip_reasons = blocked(Schedule.objects.filter(pk__in=id_list(schedule.pk for schedule in schedules)))
    holds = {hold.runtime_id: hold for hold in Hold.objects.on()}
    return {
        schedule.pk: Outlook(schedule, skip_reasons.get(schedule.pk), holds.get(schedule.deployment.runtime_id))
        for schedule in schedules
    }


def blocked(schedules: QuerySet[Schedule] | None = None) -> dict[int, SkipReason]:
    """Why the run-as user can't run it, by deployment, for each started or paused schedule of which that is so."""
    on = _with_access(Schedule.objects.all() if schedules is None else schedules)
    faults = _faults(on)
    rows = on.filter(access__in=faults).values_list("pk", "access", "revision__run_as_name")
    worded = cache(lambda access, name: faults[access](name))
    found = {pk: skip_reason for pk, access, name in rows if (skip_reason := worded(access, name))}
    for pk, explanation in role_losses.explanations().items() if found else ():
        if pk in found and found[pk].cause == Cause.LOST_ACCESS:
            found[pk] = found[pk]._replace(reason=f"{found[pk].reason} {explanation}")
    return found


def unblocked(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    """Those that are started or paused, and that their run-as user can run."""
    on = _with_access(schedules)
    return on.exclude(access__in=faults) if (faults := _faults(on)) else schedules.filter(state__in=ON)


def _with_access(schedules: QuerySet[Schedule]) -> QuerySet[Any]:
    """Schedules that have the same user and connections fare alike, so each such pair is looked into only once."""
    user, uses = (Cast(name, TextField()) for name in ("run_as", "deployment__version__connections"))
    return schedules.filter(state__in=ON).annotate(access=Concat(user, Value(" "), uses, output_field=TextField()))


def _faults(on: QuerySet[Any]) -> dict[str, Callable[[str], SkipReason | None]]:
    """For each pair that can't run, a function that words why. It takes the user's name, as the user may be deleted."""
    pairs = {access: access.split(" ", 1) for access in on.order_by().values_list("access", flat=True).distinct()}
    codes = {uses: exactjson.decode(uses.encode() or b"[]") for _, uses in pairs.values()}
    users = {str(user.pk): user for user in User.objects.filter(pk__in={pk for pk, _ in pairs.values() if pk})}
    loaded = grants.load({code for some in codes.values() for code in some})
    checks = {
        access: partial(run_as.skip_reason, users.get(pk), codes=codes[uses], loaded=loaded)
        for access, (pk, uses) in pairs.items()
    }
    return {access: check for access, check in checks.items() if check("")}


def _lasts(until: datetime | None, due_at: datetime) -> bool:
    return until is None or due_at < until
