"""What somebody should look at."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone

from console.integrations import deployments
from console.integrations.models import Deployment
from console.wording import counted
from runs import overdue, runas
from runs.dashboard.models import Streak
from runs.models import NOT_BEGUN, Cause, Payload, Run, Status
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
    total, streaks = _first(Streak.objects.filter(deployment__version__isnull=False), "-latest_run")
    yield Concerns("failing", total, [_failing(streak) for streak in streaks])

    ids = _latest_runs_that_set_aside()
    runs = list(deployments.joined(Run.objects.filter(pk__in=ids[:SHOWN])).order_by("-id"))
    yield Concerns("set_aside", len(ids), [_set_aside(run) for run in runs])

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


def _latest_runs_that_set_aside() -> list[int]:
    """Newest first. It takes one step into an index for each deployment, however long the history is."""
    # SQLite uses that index for a boolean only if it is compared with something.
    succeeded = Run.objects.filter(deployment=OuterRef("pk"), status=Status.SUCCEEDED, in_sequence__in=[True])
    sound = Deployment.objects.filter(version__isnull=False).exclude(pk__in=Streak.objects.values("pk"))
    latest = sound.values_list(Subquery(succeeded.order_by("-id").values("id")[:1]))
    kept = Payload.objects.filter(run__in=latest, kind=Payload.Kind.SET_ASIDE)
    return sorted(set(kept.values_list("run", flat=True)), reverse=True)


def _failing(streak: Streak) -> Concern:
    text = f"{counted(streak.runs, 'run')} in a row. {streak.reason}" if streak.runs > 1 else streak.reason
    return Concern(streak.deployment, streak.since, text, reverse("run", args=[streak.latest_run]))


def _set_aside(run: Any) -> Concern:
    records = counted(sum(step.get("set_aside", 0) for step in run.steps))
    return Concern(run.deployment, run.finished_at, f"Its latest run set {records} aside.", run.get_absolute_url())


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
