"""Gathers due times, all that they wait for, and their runs, and has them estimated."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from django.db.models import Q

from console.db import bulk
from console.db.id_lists import id_list
from console.db.slices import sliced
from console.integrations.models import Integration
from runs.forecast import attempts, durations, estimates, subjects
from runs.forecast.attempts import Attempt
from runs.forecast.due_runs import DueRun, Holdup
from runs.forecast.plans import DueTime
from runs.forecast.subjects import Subject
from runs.models import HAS_TURN, LIVE, NOT_BEGUN, Cause, Run, Status
from runs.runtimes.models import Hold
from runs.upcoming import outlook
from runs.upcoming.outlook import Outlook
from runs.waiting import conditions
from runs.waiting.conditions import FileCondition
from runs.waiting.outcomes import REPLACEABLE
from schedules.models import Schedule, State

BySubject = Mapping[Subject, list[DueRun]]  # each list in order of time

CODES_AT_ONCE = 5000
WILL_BE_SKIPPED = {
    Cause.REQUEST: "on request",
    Cause.PAUSE: "because its schedule is paused",
    Cause.HOLD: "because all schedules are paused",
}


class Forecast:
    """As things stand at one moment. It starts with the subjects that have deadlines or are joined by dependencies."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        own = subjects.read(subjects.ever_having("deadline", "wait_for"))
        self._named = {(each.runtime, each.code): each for each in own}
        missing = {(each.runtime, code) for each in own for code in each.plan.awaited} - self._named.keys()
        for codes in sliced(list({code for _, code in missing}), CODES_AT_ONCE):
            others = subjects.read(Schedule.objects.filter(deployment__integration__code__in=codes))
            self._named |= {key: each for each in others if (key := (each.runtime, each.code)) in missing}
        self.subjects = list(self._named.values())
        self._runs: dict[Subject, dict[datetime, DueRun]] = defaultdict(dict)

    def awaited_by(self, subject: Subject, due: DueTime) -> list[Subject]:
        named = (self._named.get((subject.runtime, each.integration)) for each in due.terms.integrations)
        return [each for each in named if each]

    def of(self, wanted: Mapping[Subject, Sequence[DueTime]]) -> dict[Subject, list[DueRun]]:
        """Each of these due times, estimated. It can be asked again for others."""
        new: list[DueRun] = []
        found = {subject: [self._run(subject, due, new) for due in times] for subject, times in wanted.items()}
        for run in new:  # which grows as it is gone through
            if run.due.terms.integrations:
                self._link(run, new)
        by_subject = defaultdict(list)
        for run in sorted(new, key=attrgetter("due.at")):
            by_subject[run.subject].append(run)
        _attach_history(by_subject, self.now)
        unfinished = {subject: left for subject, runs in by_subject.items() if (left := _unfinished(runs))}
        self._note_obstacles(unfinished)
        _note_files([run for runs in unfinished.values() for run in runs])
        for runs in unfinished.values():
            _put_in_line(runs)
        estimates.estimate(new, durations.of(unfinished), self.now)
        return found

    def _run(self, subject: Subject, due: DueTime, new: list[DueRun]) -> DueRun:
        own = self._runs[subject]
        if not (run := own.get(due.at)):
            new.append(run := DueRun(subject, due))
            own[due.at] = run
        return run

    def _link(self, run: DueRun, new: list[DueRun]) -> None:
        run.needs = needs = []
        for awaited in run.due.terms.integrations:
            if not (other := self._named.get((run.subject.runtime, awaited.integration))):
                name = self._names.get(awaited.integration, awaited.integration)
                run.impossible = Holdup(name, "has no schedule", needs_someone=True)
                continue
            times, obstacle = other.plan.paired_with(run.due, awaited.match)
            needs += [self._run(other, due, new) for due in times]
            if obstacle:
                run.impossible = Holdup(other.name, obstacle, needs_someone=True)

    @cached_property
    def _names(self) -> dict[str, str]:
        return dict(Integration.objects.values_list("code", "name"))

    def _note_obstacles(self, unfinished: BySubject) -> None:
        """What will keep due times from running, or queued runs from starting."""
        holds = {hold.runtime_code: hold for hold in Hold.objects.on()} if unfinished else {}
        coming = [subject.id for subject, runs in unfinished.items() if not runs[-1].attempt]
        own = Schedule.objects.filter(pk__in=id_list(coming))
        blocked = outlook.blocked(own) if coming else {}
        schedules = own.filter(Q(state=State.PAUSED) | ~Q(skips={})).in_bulk() if coming else {}
        unhindered = bulk.unsaved(Schedule, state=State.STARTED)
        for subject, runs in unfinished.items():
            hold, ahead = holds.get(subject.runtime), None
            if hold or subject.id in schedules or subject.id in blocked:
                ahead = Outlook(schedules.get(subject.id, unhindered), blocked.get(subject.id), hold)
            for run in runs:
                if not run.attempt:
                    run.skip_reason = _why_no_run(run, ahead, self.now)
                elif hold and run.attempt.status in NOT_BEGUN:
                    run.held_until, run.skip_reason = hold.until, "" if hold.until else "is held by Pause all"


def _unfinished(runs: Iterable[DueRun]) -> list[DueRun]:
    return [run for run in runs if not run.success]


def _attach_history(runs: BySubject, now: datetime) -> None:
    periods = {each.id: (own[0].due.at, own[-1].due.at) for each, own in runs.items() if own[0].due.at <= now}
    entries: dict[int, list[Attempt]] = defaultdict(list)
    for entry in attempts.scheduled(periods):
        entries[entry.deployment_id].append(entry)
    for own in entries.values():
        own.sort(key=attrgetter("due_at"))
    uncovered = {pk: first for pk, (first, _) in periods.items() if not entries[pk] or entries[pk][0].due_at > first}
    for entry in attempts.stretches_into(uncovered):
        entries[entry.deployment_id].insert(0, entry)

    unsuccessful: list[tuple[DueRun, Attempt]] = []
    for subject, due_runs in runs.items():
        for run in due_runs if subject.id in entries else ():
            if found := _entry_for(run, entries[subject.id]):
                run.attempt = found
                if found.status == Status.SUCCEEDED:
                    run.success = found
                elif found.status not in LIVE:
                    unsuccessful.append((run, found))
    sequels = attempts.sequels({entry.id: entry.cause for _, entry in unsuccessful})
    for run, entry in unsuccessful:
        run.attempt, run.success = sequels[entry.id].latest(run.due.at) or entry, sequels[entry.id].success(run.due.at)


def _entry_for(run: DueRun, entries: Sequence[Attempt]) -> Attempt | None:
    """A stretch reaches as far as the next entry, or else as far as the scheduler has come."""
    at, next_due_at = run.due.at, run.subject.next_due_at
    if not (place := bisect_right(entries, at, key=attrgetter("due_at"))):
        return None
    entry = entries[place - 1]
    return entry if entry.due_at == at or (entry.covers > 1 and not (next_due_at and next_due_at <= at)) else None


def _why_no_run(run: DueRun, ahead: Outlook | None, now: datetime) -> str:
    next_due_at = run.subject.next_due_at
    if run.due.at <= now and not (next_due_at and next_due_at <= run.due.at):
        return "has no run in history for that time"
    if not (ahead and (reason := ahead.skip_reason_at(run.due.at))):
        return ""
    return "will be skipped " + WILL_BE_SKIPPED.get(reason.cause, "because its run-as user can't run it")


def _note_files(runs: Collection[DueRun]) -> None:
    held = {run.attempt.id: run for run in runs if run.due.terms.files and run.attempt and run.attempt.gives_up_at}
    for pk, stored in Run.objects.filter(pk__in=id_list(held)).values_list("pk", "conditions") if held else ():
        files = [each for each in conditions.from_json(stored) if isinstance(each, FileCondition)]
        held[pk].missing_files = [each.pattern for each in files if not each.met]


def _put_in_line(runs: Sequence[DueRun]) -> None:
    """One integration's runs go one at a time, and the next that succeeds covers a skip for an overlap or outage."""
    if len(runs) < 2:
        return
    has_turn = next((run for run in runs if run.attempt and run.attempt.status in HAS_TURN), None)
    following = None
    for run in reversed(runs):
        if run.attempt and run.attempt.cause in REPLACEABLE:
            run.replacement = following
        elif not run.attempt or run.attempt.status in LIVE:
            following = following if run.skip_reason else run
            run.ahead = has_turn if has_turn and has_turn.due.at < run.due.at else None
