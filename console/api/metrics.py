"""/metrics, in Prometheus's text format.

All are gauges read from the database, so every web server gives the same figures and pruning can't make a counter fall.
No query reads more of history than its last hour.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Max, Min
from django.http import HttpRequest, HttpResponse

from console.accounts import auth_events
from console.accounts.roles import Ability
from console.api.base import NO_TOKEN, Needs
from console.common.errors import Forbidden
from console.integrations.models import Deployment
from console.pages.shared.access import public
from runs.failed_records import totals
from runs.models import LIVE, Run, Trigger
from runs.runtimes import clock, health
from schedules.models import Schedule, State

RECENT = timedelta(hours=1)
BY_DEPLOYMENT = ["integration", "runtime"]


@public  # to pages' sign-in: it takes a token
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        if not Needs(Ability.MONITOR)(request):
            return HttpResponse(NO_TOKEN, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    except Forbidden as refusal:
        auth_events.refused(refusal)
        return HttpResponse(refusal.detail, "text/plain", status=refusal.status)
    now = clock.now()
    lines = [*_parts(now), *_schedules(now), *_runs(now), *_failed_records()]
    return HttpResponse("".join(lines), "text/plain; version=0.0.4; charset=utf-8")


def _parts(now: datetime) -> Iterator[str]:
    state = health.check()
    unserved = {each.runtime.code for each in state.unserved}
    yield from _gauge("scheduler_up", "1 unless every scheduler is silent.", [], [[not state.scheduler_is_silent]])
    meaning = "How far a clock that is not trusted is ahead, or if negative, behind what is recorded."
    yield from _gauge("clock_error_seconds", meaning, [], [[state.clock.error.total_seconds()]])
    for name, meaning, value_of in [
        ("workers", "Workers whose heartbeat is fresh.", lambda load: load.workers),
        ("slots", "Runs that those workers can do at once.", lambda load: load.slots),
        ("slots_busy", "Slots that hold a run.", lambda load: load.busy),
        ("runtime_paused", "1 during Pause all.", lambda load: bool(load.hold)),
        ("runtime_unserved", "1 if no worker takes its queued runs.", lambda load: load.runtime.code in unserved),
        ("queue_age_seconds", "Age of the oldest queued run.", lambda load: _since(load.oldest_queued_at, now)),
    ]:
        yield from _gauge(name, meaning, ["runtime"], [[load.runtime.code, value_of(load)] for load in state.workloads])


def _schedules(now: datetime) -> Iterator[str]:
    counts = dict.fromkeys(State.values, 0) | dict(Schedule.objects.values_list("state").annotate(Count("pk")))
    yield from _gauge("schedules", "Schedules in each state.", ["state"], counts.items())
    soonest = Schedule.objects.aggregate(due=Min("next_due_at"))["due"]
    meaning = "Age of the oldest due time that no scheduler has dealt with."
    yield from _gauge("schedule_overdue_seconds", meaning, [], [[_since(soonest, now)]])
    active = Deployment.objects.exclude(version=None)
    successes = active.values_list("integration__code", "runtime__code", "previous_success_time")
    meaning = "Event time of the last run in sequence that succeeded, or 0."
    rows = [[*names, time.timestamp()] for *names, time in successes]
    yield from _gauge("last_success_timestamp_seconds", meaning, BY_DEPLOYMENT, rows)


def _runs(now: datetime) -> Iterator[str]:
    live = Run.objects.filter(status__in=LIVE).values_list("status").annotate(Count("pk"))
    counts = dict.fromkeys(LIVE, 0) | dict(live)
    yield from _gauge("runs", "Runs that are waiting, queued or running.", ["status"], counts.items())

    # Ids rise with time, so reading back from the newest finds where the hour starts without an index on time.
    # With both ends given, SQLite reads that range and doesn't walk a whole index to save itself a sort.
    ids = Run.objects.values_list("pk", flat=True)
    recent = Run.objects.filter(pk__gt=ids.filter(created_at__lt=now - RECENT).last() or 0, pk__lte=ids.last() or 0)
    outcomes = recent.values_list("integration_code", "runtime_code", "status").annotate(Count("pk"))
    meaning = "Runs and skipped entries that were made in the last hour."
    yield from _gauge("runs_last_hour", meaning, [*BY_DEPLOYMENT, "status"], outcomes)
    delays = recent.filter(trigger=Trigger.SCHEDULE, catch_up=False).aggregate(most=Max(F("started_at") - F("due_at")))
    meaning = "The longest that one of those started after its due time."
    yield from _gauge("start_delay_max_seconds", meaning, [], [[(delays["most"] or timedelta()).total_seconds()]])


def _failed_records() -> Iterator[str]:
    waiting = totals.unsettled()
    rows = Deployment.objects.filter(pk__in=[total.deployment for total in waiting])
    names = {pk: codes for pk, *codes in rows.values_list("pk", "integration__code", "runtime__code")}
    counts = [[*names[total.deployment], total.state, total.records] for total in waiting if total.deployment in names]
    yield from _gauge("failed_records", "Failed records that are open or unknown.", [*BY_DEPLOYMENT, "state"], counts)


def _since(time: datetime | None, now: datetime) -> float:
    return max((now - time).total_seconds(), 0) if time else 0


def _gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """A row is its labels' values, then its figure. Those are codes and states, so they need no escaping."""
    yield f"# HELP tickwell_{name} {meaning}\n# TYPE tickwell_{name} gauge\n"
    pairs = ",".join(f'{label}="%s"' for label in labels)
    line = f"tickwell_{name}{pairs and '{' + pairs + '}'} %.15g\n"
    yield from (line % tuple(row) for row in rows)
