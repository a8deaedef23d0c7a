"""Turns due times into history, and moves each schedule's next due time on, in one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from console.common.times import SECOND, iso
from console.connections import grants
from console.db import bulk
from console.db.compiled_query import compiled_query
from console.integrations import deployments
from runs.lifecycle import creation, status, transactions
from runs.models import LIVE, Run, Status, Trigger
from runs.policies import run_as
from runs.policies.due_times import DueTimes, HistoryEntry, divide
from runs.policies.skip_reasons import SkipReason, all_paused, paused
from runs.policies.timing import Ahead
from runs.runtimes import clock, coverage
from runs.runtimes.models import Hold
from runs.waiting import holding, rechecks
from schedules import revisions
from schedules.models import Schedule, State
from schedules.timetables import definition_of, timetable_of


@transactions.serialized()
def fire(deployment_ids: Iterable[int]) -> int:
    """Settles these schedules, but for any that someone else has locked. Returns how many it settled."""
    schedules = revisions.schedules_of(deployments.lock_all(deployment_ids, skip_locked=True))
    if not (reading := clock.watch.read()).is_trusted:
        return 0
    settle(schedules, reading.now)
    return len(schedules)


def settle(schedules: Sequence[Schedule], now: datetime) -> None:
    """Records every time that is due by `now` as a run or a skip. The schedules' deployments are locked."""
    for schedule in schedules:
        if (until := schedule.paused_until) and until <= now:
            _record([schedule], until - SECOND, now)
            schedule.state = State.STARTED
            revisions.revise(schedule, max(until, schedule.revision.since), by=None)
            rechecks.ask_if_involved([schedule.deployment.integration.code])
    _record(schedules, now, now)


def _record(schedules: Sequence[Schedule], through: datetime, now: datetime) -> None:
    if not (schedules := [each for each in schedules if each.next_due_at and each.next_due_at <= through]):
        return
    ahead = _ahead(schedules)
    holds = coverage.holds_beyond(min(schedule.next_due_at or through for schedule in schedules))
    connections = grants.load({code for schedule in schedules for code in run_as.connections_of(schedule)})
    made = []
    for schedule in schedules:
        due = DueTimes(timetable_of(schedule.revision), schedule.next_due_at or through, through)
        why_not = paused(schedule) if schedule.state == State.PAUSED else run_as.skip_reason_for(schedule, connections)
        # A schedule that would not have run anyway keeps its own reason.
        parts = list(coverage.cut(due, [] if why_not else holds[schedule.deployment.runtime_id]))
        for entry, hold in _entries(schedule, parts, why_not, ahead[schedule.pk], now):
            made.append((schedule, creation.scheduled(schedule, entry, now), hold))
        schedule.last_due_at, schedule.next_due_at = entry.last, due.following
        schedule.skips = {time: who for time, who in schedule.skips.items() if time > iso(entry.last)}

    holding.hold_back((run, schedule.revision) for schedule, run, _ in made)
    _save(made)
    bulk.update(schedules, ["next_due_at", "last_due_at", "open_entry", "skips"])
    spent = [schedule for schedule in schedules if schedule.next_due_at is None and schedule.state == State.STARTED]
    end = through.replace(microsecond=0) + SECOND
    revisions.revise_all([(schedule, end) for schedule in spent], by=None)  # which ends them


def _save(made: Sequence[tuple[Schedule, Run, Hold | None]]) -> None:
    """A skip for the same reason as the one before extends that entry, so a long pause is one row of history."""
    schedules = {schedule.pk: schedule for schedule, _, _ in made}
    open_entries = Run.objects.in_bulk({each.open_entry for each in schedules.values() if each.open_entry})
    newest = {entry.deployment_id: entry for entry in open_entries.values()}
    added, extended = [], []
    for schedule, run, hold in made:
        last = newest.get(schedule.pk)
        is_alike = last and run.cause and (run.cause, run.reason) == (last.cause, last.reason)
        if last and is_alike and not (hold and last.event_time < hold.since):
            last.last_due_at, last.event_time, last.covers = run.last_due_at, run.event_time, last.covers + run.covers
            extended += [(last, run.covers)] if last.pk else []  # one that is new is saved as it ends up
        else:
            added.append(run)
            newest[schedule.pk] = run
    status.add(added)
    status.extend([run for run, _ in extended], sum(times for _, times in extended))
    for pk, schedule in schedules.items():
        schedule.open_entry = newest[pk].pk if newest[pk].cause else None


def _entries(
    schedule: Schedule,
    parts: Sequence[tuple[DueTimes, Hold | None]],
    why_not: SkipReason | None,
    ahead: Ahead,
    now: datetime,
) -> Iterator[tuple[HistoryEntry, Hold | None]]:
    for number, (part, hold) in enumerate(parts, start=1):
        definition = definition_of(schedule.revision)
        # An outage with a hold in the middle is still one outage, with one latest time.
        if definition.missed == "latest" and not all(later for _, later in parts[number:]):
            definition = definition.model_copy(update={"missed": "skip"})
        reason = all_paused(hold.reason) if hold else why_not
        for entry in divide(part, definition, skip_reason=reason, skips=schedule.skips, ahead=ahead, now=now):
            ahead = ahead if entry.skip_reason else ahead.with_one_more(catch_up=entry.catch_up)
            yield entry, hold


def _ahead(schedules: Sequence[Schedule]) -> dict[int, Ahead]:
    ahead: dict[int, Ahead] = defaultdict(Ahead)
    for deployment, *kind in _in_sequence([schedule.pk for schedule in schedules]):
        is_waiting_due_time = kind == [Status.WAITING, Trigger.SCHEDULE, False]
        ahead[deployment] = Ahead(True, ahead[deployment].due_time_waiting or is_waiting_due_time)
    return ahead


@compiled_query
def _in_sequence(deployment_ids: Any) -> QuerySet[Run, tuple[Any, ...]]:
    live = Run.objects.filter(deployment__in=deployment_ids, status__in=LIVE, in_sequence__in=[True], not_before=None)
    return live.filter(gives_up_at=None).values_list("deployment", "status", "trigger", "catch_up").distinct()
