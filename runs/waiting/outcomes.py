"""What became of the due times that are waited for, according to history."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from console.common.times import EPOCH
from console.db.compiled_query import compiled_query
from console.db.slices import sliced
from runs.models import LIVE, Cause, Run, Status, Trigger
from runs.repeats import successes_in_sequence
from runs.runtimes import clock
from runs.waiting.conditions import MAX_NAMED
from schedules.expected import Stretch

IDS_AT_ONCE = 5000
REPLACEABLE = {Cause.OVERLAP, Cause.OUTAGE, Cause.NOT_NEEDED}  # a later success does the work of these skips
SKIPPED_FOR = {
    Cause.OVERLAP: "to avoid an overlap",
    Cause.OUTAGE: "in an outage",
    Cause.PAUSE: "because its schedule was paused",
    Cause.HOLD: "because all schedules were paused",
    Cause.REQUEST: "on request",
}
STATES = {
    Status.WAITING: "is waiting",
    Status.QUEUED: "is queued",
    Status.RUNNING: "is still running",
    Status.FAILED: "failed, and needs a retry or a resubmit",
    Status.INTERRUPTED: "was interrupted, and needs a retry or a resubmit",
    Status.ABORTED: "was aborted, and needs a resubmit",
}


class AwaitedOutcome(NamedTuple):
    met: bool
    reason: str = ""
    runs: tuple[int, ...] = ()


class Awaited(NamedTuple):
    deployment_id: int
    times: Stretch


class _Entry(NamedTuple):
    """The columns of a run that matter here."""

    id: int
    deployment_id: int
    original_id: int | None
    due_at: datetime
    event_time: datetime  # its last due time
    status: str
    cause: str
    started_at: datetime | None
    moves_state: bool


NO_RECORD = AwaitedOutcome(met=False, reason="Its run for that time is no longer in history.")


def of(wanted: Collection[Awaited]) -> dict[Awaited, AwaitedOutcome]:
    """For due times that the scheduler has dealt with. Integrations that share their times share their queries."""
    by_times = defaultdict(list)
    for deployment_id, times in wanted:
        by_times[times].append(deployment_id)
    entries: dict[Awaited, list[_Entry]] = {each: [] for each in wanted}
    for times, ids in by_times.items():
        for entry in map(_Entry._make, _due_between(ids, times.first, times.last)):
            entries[Awaited(entry.deployment_id, times)].append(entry)
    for (deployment_id, times), found in entries.items():
        found.sort(key=lambda entry: entry.due_at)
        if not found or found[0].due_at > times.first:  # it may be part of a skipped stretch that began earlier
            earlier = scheduled_runs().filter(deployment=deployment_id, due_at__lt=times.first).order_by("-due_at")[:1]
            found[:0] = [entry for entry in map(_Entry._make, _columns(earlier)) if entry.event_time >= times.first]
    repeats = defaultdict(list)
    for ids in sliced([entry.id for found in entries.values() for entry in found], IDS_AT_ONCE):
        for repeat in map(_Entry._make, _repeats_of(ids)):
            repeats[repeat.original_id].append(repeat)
    return {each: _of_all(found, repeats, each.times) for each, found in entries.items()}


def scheduled_runs() -> QuerySet[Run]:
    """Without those that a wrong clock recorded too early."""
    return Run.objects.filter(Q(rewound_at=EPOCH) | Q(due_at__lte=F("rewound_at")), trigger=Trigger.SCHEDULE)


def _columns(runs: QuerySet[Run]) -> QuerySet[Run, tuple[Any, ...]]:
    return runs.values_list(*_Entry._fields)


@compiled_query
def _due_between(deployment_ids: Any, first: Any, last: Any) -> QuerySet[Run, tuple[Any, ...]]:
    return _columns(scheduled_runs().filter(deployment__in=deployment_ids, due_at__gte=first, due_at__lte=last))


@compiled_query
def _repeats_of(ids: Any) -> QuerySet[Run, tuple[Any, ...]]:
    return _columns(Run.objects.filter(original_id__in=ids))


def _of_all(entries: Sequence[_Entry], repeats: dict[int | None, list[_Entry]], times: Stretch) -> AwaitedOutcome:
    if not entries or entries[0].due_at > times.first or entries[-1].event_time < times.last:
        return NO_RECORD
    successes: list[int] = []
    for entry in entries:
        if not (outcome := _of_one(entry, repeats[entry.id], times)).met:
            return outcome
        successes += outcome.runs
    return AwaitedOutcome(met=True, runs=tuple(sorted(set(successes))[-MAX_NAMED:]))


def _of_one(entry: _Entry, repeats: Sequence[_Entry], times: Stretch) -> AwaitedOutcome:
    """The latest attempt decides, so that nothing starts on work that is being done again."""
    first, last = max(entry.due_at, times.first), min(entry.event_time, times.last)
    # A repeat of a skipped stretch runs one of its times. That is enough for the others only if any success would be.
    stands_for_all = first == last or entry.cause in REPLACEABLE
    deciding = entry
    for repeat in sorted(repeats):
        did_nothing = repeat.status not in LIVE and not repeat.started_at
        counts = repeat.moves_state and repeat.due_at == last and stands_for_all
        if counts and not (did_nothing and deciding.status == Status.SUCCEEDED):
            deciding = repeat
    if deciding.status == Status.SUCCEEDED:
        return AwaitedOutcome(met=True, runs=(deciding.id,))
    if entry.cause in REPLACEABLE or deciding.cause in REPLACEABLE:
        if success := _success_since(entry.deployment_id, last, after_run=entry.id):
            return AwaitedOutcome(met=True, runs=(success,))
        return AwaitedOutcome(
            False, f"It {was_skipped(entry.cause)}, and no later run has succeeded yet.", (deciding.id,)
        )
    if deciding.status == Status.SKIPPED:
        advice = ", and needs a resubmit" * (first == last == entry.event_time)
        return AwaitedOutcome(False, f"It {was_skipped(deciding.cause)}{advice}.", (deciding.id,))
    return AwaitedOutcome(False, f"Run {deciding.id} {STATES[Status(deciding.status)]}.", (deciding.id,))


def was_skipped(cause: str) -> str:
    return f"was skipped {SKIPPED_FOR[Cause(cause)]}" if cause in SKIPPED_FOR else "was skipped"


def _success_since(deployment_id: int, due_at: datetime, *, after_run: int) -> int | None:
    """The first success of the sequence that stands for that time or a later one."""
    successes = successes_in_sequence().filter(deployment=deployment_id, pk__gt=after_run)
    later = successes.filter(event_time__range=(due_at, timezone.now() + clock.TOLERANCE), rewound_at=EPOCH)
    return later.values_list("id", flat=True).first()
