"""What follows a restore. The database knows nothing of the runs since its backup, but the outside world does."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Count, Max, Min
from django.utils import timezone

from console.audit import restores, trail
from console.audit.models import Entry
from console.audit.restores import Restore
from console.common.errors import Conflict, Invalid
from console.db.paging import Page, page_of
from console.flows.expressions.watermarks import PREVIOUS_TIMES
from console.flows.program import Program
from console.flows.steps.assign import Assign
from console.installation import home
from console.integrations import deployments, parameters
from console.integrations.models import Deployment
from console.integrations.programs import programs_of
from console.runtimes import Runtime
from runs.failed_records.models import UNSETTLED, FailedRecord
from runs.models import LIVE, Run
from runs.runtimes import clock
from runs.runtimes.models import ClockRecord, Hold
from schedules import revisions
from schedules.models import Schedule, State
from schedules.skips import moment
from schedules.timetables import timetable_of

NUMBERED_FROM = datetime(2026, 1, 1, tzinfo=UTC)
RANDOM_LEAP = 10**12


class RepeatRisk(NamedTuple):
    """What an active integration may do a second time."""

    deployment: Deployment
    due_times: int  # between the backup and the restore
    unfinished_runs: int  # in the backup, and still to run or to be retried
    failed_records: int  # unsettled in the backup, though they may have been delivered since
    watermarks: dict[str, Any]  # and any other value that runs move on, such as a batch number
    keeps_memory: bool  # which lacks the records and files that were taken since


@transaction.atomic
def finish(made_at: datetime, file: Path | None = None) -> None:
    """Pauses every runtime, and moves run numbers beyond any that can have been given out."""
    newest_run = Run.objects.aggregate(newest=Max("id", default=0))["newest"]
    _number_runs_from(first := _unused_run_number(newest_run, made_at))
    facts = {"file": file and str(file.resolve()), "made_at": made_at, "next_run_number": first}
    trail.record(None, restores.RESTORE, "installation", after=facts)
    for runtime in Runtime.objects.order_by("id"):
        _pause(deployments.lock_runtime(runtime), made_at, newest_run)
    if not clock.watch.review().is_behind:
        clock.watch.accept()  # an old backup is no jump
    transaction.on_commit(lambda: home.restoring_marker().unlink(missing_ok=True))


def last_recorded_at() -> datetime:
    """About when a dump was made, which the dump itself doesn't say."""
    if not (entry := Entry.objects.order_by("id").last()):
        raise Conflict("This database holds no installation. Restore the dump into it first.")
    if (restore := restores.last_restore()) and Hold.objects.on().filter(by=trail.COMMAND_LINE).exists():
        return restore.made_at  # nobody has resumed since, so what that restore lost is still to be decided
    return max([entry.at, *ClockRecord.objects.values_list("time", flat=True)])


def repeats(*, cursor: str | None = None, limit: int = 50) -> Page[RepeatRisk]:
    if not (restore := restores.last_restore()):
        return Page([])
    page = page_of(deployments.with_related().exclude(version=None), "id", cursor=cursor, limit=limit)
    return Page(_repeats(page.items, restore), page.next)


def _repeats(active: Sequence[Deployment], restore: Restore) -> list[RepeatRisk]:
    programs = programs_of([each.version for each in active if each.version])
    started = revisions.with_related().filter(deployment__in=active, state__in=[State.STARTED, State.ENDED])
    due = {
        each.pk: timetable_of(each.revision).count(*restore)
        for each in started
        if restore.made_at < restore.restored_at
    }
    live = Run.objects.filter(deployment__in=active, status__in=LIVE, created_at__lte=restore.restored_at)
    unfinished = dict(live.values_list("deployment").annotate(Count("id")))
    items = FailedRecord.objects.filter(deployment__in=active, state__in=UNSETTLED, created_at__lte=restore.restored_at)
    failed = dict(items.values_list("deployment").annotate(Count("id")))
    return [
        RepeatRisk(
            each, due.get(each.pk, 0), unfinished.get(each.pk, 0), failed.get(each.pk, 0), *_state(each, programs)
        )
        for each in active
    ]


def _state(deployment: Deployment, programs: Mapping[int, Program | Invalid]) -> tuple[dict[str, Any], bool]:
    if isinstance(program := programs[deployment.version_id or 0], Invalid):
        return {}, False
    values = parameters.current(deployment)
    moved = {step.parameter: values[step.parameter] for step in program.steps if isinstance(step, Assign)}
    times = {f"run.{name}": getattr(deployment, name) for name in PREVIOUS_TIMES if ("run", name) in program.all_uses}
    return moved | times, program.keeps_memory


def _pause(runtime: Runtime, made_at: datetime, newest_run: int) -> None:
    """From the first due time that the backup had not dealt with, since each of those may have been run."""
    now = timezone.now()
    soonest = Schedule.objects.filter(deployment__runtime=runtime).aggregate(due=Min("next_due_at", default=now))["due"]
    runtime.holds.on().update(until=now, ended_by=trail.COMMAND_LINE, answered_by=trail.COMMAND_LINE)
    hold = runtime.holds.create(
        runtime_code=runtime.code,
        reason=f"The backup of {moment(made_at)} was restored, and this may have run after it.",
        by=trail.COMMAND_LINE,
        since=min(soonest, now),
        after_run=newest_run,
    )
    trail.record(None, "runtime.pause_all", runtime, after={"reason": hold.reason})


def _unused_run_number(newest_run: int, made_at: datetime) -> int:
    """The time in milliseconds. No installation averages a run each millisecond, so no other copy has got that far.

    A clock that is plainly behind gives no such promise, and a leap at random stands in for it.
    """
    now = timezone.now()
    by_clock = (now - NUMBERED_FROM) // timedelta(milliseconds=1)
    if now >= made_at and by_clock > newest_run:
        return by_clock
    return newest_run + RANDOM_LEAP + secrets.randbelow(RANDOM_LEAP)


def _number_runs_from(first: int) -> None:
    table = Run._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, first - 1])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, first - 1])
