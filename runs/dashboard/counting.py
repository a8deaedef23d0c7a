"""Keeps the dashboard's totals, in the transaction that ends the runs."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from console.db import bulk
from console.db.compiled_query import compiled_query
from runs import repeats
from runs.dashboard.models import Streak, Tally
from runs.models import Run, Status, Trigger
from runs.runtimes import clock

# Each band of lateness: its kind, the most seconds that it holds, and its name on the page.
BANDS = [
    ("late_second", 1, "Within a second"),
    ("late_10_seconds", 10, "Within 10 seconds"),
    ("late_minute", 60, "Within a minute"),
    ("late_10_minutes", 600, "Within 10 minutes"),
    ("late_more", float("inf"), "Later still"),
]
KEPT = timedelta(days=32)
MERGED_AT_ONCE = 5000


def count_endings(runs: Sequence[Run]) -> None:
    numbers: Counter[str] = Counter()
    for run in runs:
        numbers[run.status] += run.covers
        if run.trigger == Trigger.SCHEDULE and run.started_at and run.due_at:
            late = (run.started_at - run.due_at).total_seconds()
            numbers[next(kind for kind, most, _ in BANDS if late <= most)] += 1
    _add(numbers)
    _follow_streaks([run for run in runs if run.moves_state or _makes_good(run)])


def count_further_skips(times: int) -> None:
    _add(Counter({Status.SKIPPED: times}))


def quarter_of(time: datetime) -> datetime:
    return time.replace(minute=time.minute // 15 * 15, second=0, microsecond=0)


def merge() -> None:
    """Leaves one row for each quarter and kind, and none that is too old to show."""
    doubled = Tally.objects.values_list("quarter", "kind").annotate(rows=Count("id")).filter(rows__gt=1)
    if not (quarters := {quarter for quarter, _, _ in doubled}):
        return
    with transaction.atomic():
        rows = Tally.objects.filter(quarter__in=quarters).select_for_update(skip_locked=True)[:MERGED_AT_ONCE]
        taken = list(rows.values_list("id", "quarter", "kind", "number"))
        sums: Counter[tuple[datetime, str]] = Counter()
        for _, quarter, kind, number in taken:
            sums[quarter, kind] += number
        Tally.objects.filter(pk__in=[row[0] for row in taken]).delete()
        Tally.objects.filter(quarter__lt=clock.pruning_time() - KEPT).delete()
        bulk.insert([Tally(quarter=quarter, kind=kind, number=number) for (quarter, kind), number in sums.items()])


def _add(numbers: Counter[str]) -> None:
    quarter = quarter_of(timezone.now())
    bulk.insert([Tally(quarter=quarter, kind=kind, number=number) for kind, number in numbers.items()])


def _makes_good(ad_hoc: Run) -> bool:
    return ad_hoc.status == Status.SUCCEEDED and repeats.makes_good_latest_failure(ad_hoc, moves_state=True)


def _follow_streaks(runs: Sequence[Run]) -> None:
    known = {streak.pk: streak for streak in _streaks([run.deployment_id for run in runs])}
    after: dict[int, Streak | None] = {}
    for run in runs:
        key = run.deployment_id or 0
        before = after.get(key, known.get(key))
        if run.status in (Status.FAILED, Status.INTERRUPTED):
            after[key] = streak = before if before and before.runs else Streak(pk=key, since=timezone.now())
            streak.runs, streak.latest_run, streak.reason = streak.runs + 1, run.pk, run.reason
        elif run.status == Status.SUCCEEDED and before:
            after[key] = None
    if ended := [key for key, each in after.items() if not each]:
        Streak.objects.filter(pk__in=ended).delete()
    if streaks := [each for each in after.values() if each]:
        changed = ["runs", "since", "latest_run", "reason"]
        Streak.objects.bulk_create(streaks, update_conflicts=True, unique_fields=["pk"], update_fields=changed)


@compiled_query
def _streaks(deployment_ids: Any) -> QuerySet[Streak]:
    return Streak.objects.filter(pk__in=deployment_ids)
