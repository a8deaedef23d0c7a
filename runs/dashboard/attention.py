"""What somebody should look at."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from console.integrations import deployments
from console.integrations.models import Deployment
from console.wording import counted
from runs import overdue, runas
from runs.dashboard.models import Streak
from runs.models import NOT_BEGUN, Cause, Run
from runs.scheduler.policies import GRACE
from schedules.models import Schedule, State

SHOWN = 5  # of each kind
LONG_PAUSE = timedelta(days=3)


class Concern(NamedTuple):
    deployment: Deployment
    since: datetime | None
    text: str
    url: str


class Concerns(NamedTuple):
    kind: str
    total: int
    first: list[Concern]

    @property
    def more(self) -> int:
        return self.total - len(self.first)


def concerns() -> list[Concerns]:
    return [found for found in _kinds(timezone.now()) if found.total]


def _kinds(now: datetime) -> Iterator[Concerns]:
    of_active = Streak.objects.filter(deployment__version__isnull=False)
    for kind, rows in [("failing", of_active.exclude(runs=0)), ("set_aside", of_active.filter(runs=0))]:
        total, streaks = _first(rows, "-latest_run")
        yield Concerns(kind, total, [_of_streak(streak) for streak in streaks])

    total, runs = _first(overdue.runs(now - GRACE).filter(status__in=NOT_BEGUN), "id")
    more, schedules = _first(overdue.schedules(now - GRACE), "next_due_at")
    yield Concerns("late", total + more, [*map(_late, runs), *map(_unfired, schedules)][:SHOWN])

    started = Schedule.objects.filter(state=State.STARTED).select_related("revision", "run_as")
    # Working out everyone's access would take too long, so a loss of it shows once it has cost a run.
    lost_access = Q(open_entry__isnull=False) & Exists(
        Run.objects.filter(pk=OuterRef("open_entry"), cause=Cause.LOST_ACCESS)
    )
    total, schedules = _first(started.filter(Q(run_as=None) | Q(run_as__locked=True) | lost_access), "pk")
    yield Concerns("blocked", total, [_blocked(schedule) for schedule in schedules])

    total, schedules = _first(Schedule.objects.filter(paused_at__lt=now - LONG_PAUSE), "paused_at")
    yield Concerns("paused", total, [_paused(schedule) for schedule in schedules])


def _first(rows: QuerySet[Any], order: str) -> tuple[int, list[Any]]:
    named = deployments.joined(rows)
    return (total := rows.count()), list(named.order_by(order)[:SHOWN]) if total else []


def _of_streak(streak: Streak) -> Concern:
    text = f"{counted(streak.runs, 'run')} in a row. {streak.reason}" if streak.runs > 1 else streak.reason
    return Concern(streak.deployment, streak.since, text, reverse("run", args=[streak.latest_run]))


def _late(run: Any) -> Concern:
    why = "an earlier run is still going" if run.status == "waiting" else "no worker has taken it"
    return Concern(run.deployment, run.due_at, f"A run is overdue: {why}.", run.get_absolute_url())


def _unfired(schedule: Schedule) -> Concern:
    text = "A run is overdue: no scheduler has dealt with it."
    return Concern(schedule.deployment, schedule.next_due_at, text, schedule.deployment.url("schedule"))


def _blocked(schedule: Schedule) -> Concern:
    obstacle = runas.obstacle(schedule.run_as, schedule.revision.run_as_name, [], {})
    text = obstacle.reason if obstacle else f"Its last run was skipped: {schedule.run_as} may not use its connections."
    return Concern(schedule.deployment, None, text, schedule.deployment.url("schedule"))


def _paused(schedule: Schedule) -> Concern:
    text = schedule.pause_reason or "No reason was given."
    return Concern(schedule.deployment, schedule.paused_at, text, schedule.deployment.url("schedule"))
