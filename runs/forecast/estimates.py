"""When each run will finish, from when those before it will and how long it usually takes. No database."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from operator import attrgetter

from console.common.wording import first_few, quoted
from runs.forecast.due_runs import NO_TIME, DueRun, Holdup, Standing
from runs.forecast.durations import Usual
from runs.models import LIVE, Status
from runs.policies.timing import GRACE
from runs.waiting.outcomes import REPLACEABLE, STATES, was_skipped


def estimate(runs: Iterable[DueRun], usual: Mapping[int, Usual], now: datetime) -> None:
    """Fills in the runs, and those before them. `usual` has each subject with a run that has not succeeded."""
    for run in _earliest_first(runs):
        if success := run.success:
            run.start, run.finish = success.started_at, success.finished_at or now
            run.critical = _last_needed(run)
        else:
            _unfinished(run, usual[run.subject.id], now)
        if run.due.deadline_at:
            run.standing = _standing(run, run.due.deadline_at, now)


def _earliest_first(runs: Iterable[DueRun]) -> Iterator[DueRun]:
    """Those with no finish yet, each after all that it depends on. A chain can be too long for recursion."""
    seen: set[DueRun] = set()
    stack = [(run, False) for run in runs]
    while stack:
        run, is_ready = stack.pop()
        if is_ready:
            yield run
        elif run not in seen and not run.finish:
            seen.add(run)
            stack.append((run, True))
            stack += [(each, False) for each in (*run.needs, run.ahead, run.replacement) if each and not each.finish]


def _standing(run: DueRun, deadline: datetime, now: datetime) -> Standing:
    finish = run.finish or now
    if run.success:
        return Standing.MET if finish <= deadline else Standing.MISSED
    if now > deadline:
        return Standing.MISSED
    if run.is_stuck or finish > deadline:
        return Standing.AT_RISK
    if run.unmeasured:
        return Standing.UNKNOWN
    # What is late already may take as long again. To wait until it must be too late would warn nobody in time.
    return Standing.AT_RISK if finish + run.overdue > deadline else Standing.ON_TRACK


def _last_needed(run: DueRun) -> DueRun | None:
    """For a run that has started: the one that it really had to wait for."""
    waited = [
        each for each in run.needs if each.success and run.due.at < each.finish_or_due <= (run.start or run.due.at)
    ]
    return max(waited, key=attrgetter("finish_or_due")) if waited else None


def _unfinished(run: DueRun, usual: Usual, now: datetime) -> None:
    attempt, name = run.attempt, run.subject.name
    if run.replacement and run.replacement.finish:
        run.finish = run.replacement.finish
        _follow(run, run.replacement)
    elif attempt and attempt.status not in LIVE:
        run.start, run.finish = attempt.started_at, attempt.finished_at
        run.holdup = Holdup(name, _ending(attempt.status, attempt.cause), needs_someone=True)
        run.critical = _last_needed(run)
    elif run.skip_reason:
        run.finish, run.holdup = run.due.at, Holdup(name, run.skip_reason, needs_someone=True)
    elif attempt and attempt.started_at:
        run.start, run.unmeasured = attempt.started_at, run.subject if usual.duration is None else None
        run.finish = max(due := run.start + (usual.duration or NO_TIME), now)
        run.overdue = NO_TIME if run.unmeasured else run.finish - due
        run.holdup = Holdup(name, "is running longer than usual" if run.overdue > GRACE else "is still running")
        run.critical = _last_needed(run)
    else:
        run.start = _start(run, usual, now)
        run.finish = run.start + (usual.duration or NO_TIME)
        run.unmeasured = run.subject if usual.duration is None else run.unmeasured


def _start(run: DueRun, usual: Usual, now: datetime) -> datetime:
    """For a run that has not begun. It notes what decides that time."""
    attempt, name = run.attempt, run.subject.name
    start, run.holdup = _own_start(run, now)
    waits = not attempt or attempt.gives_up_at or attempt.not_before
    before = [*run.needs] if waits else []
    before += [run.ahead] if run.ahead else []
    run.unmeasured = next((each.unmeasured for each in before if each.unmeasured), None)
    if waits and run.impossible:
        run.holdup = run.impossible
        return start
    if last := max(before, key=lambda each: (each.is_stuck, each.finish_or_due), default=None):
        if last.is_stuck or (last.finish_or_due >= start and not last.success):
            start = max(start, last.finish_or_due)
            _follow(run, last)
        elif last.finish_or_due > run.due.at and not run.missing_files:
            run.critical = last
    if run.is_stuck:
        return start
    delayed = max((each.finish_or_due + each.overdue for each in before), default=start)
    if run.missing_files or (not attempt and run.due.terms.files):
        arrival = run.due.at + (usual.wait or NO_TIME)
        run.unmeasured = run.subject if usual.wait is None else run.unmeasured
        delayed = max(delayed, now + (now - arrival) if run.missing_files else arrival)
        if max(arrival, now) >= start and (run.missing_files or arrival > start):
            start, run.critical, run.holdup = max(arrival, now), None, _for_files(run, arrival, now)
    run.overdue = max(delayed - start, NO_TIME)
    gives_up_at = attempt.gives_up_at if attempt else run.due.at + run.due.terms.give_up_after
    if run.needs and gives_up_at and start > max(gives_up_at, now):
        run.holdup = Holdup(name, "will give up waiting too soon, at", gives_up_at, needs_someone=True)
    return start


def _own_start(run: DueRun, now: datetime) -> tuple[datetime, Holdup]:
    """When it could start if it depended on nothing."""
    attempt, name = run.attempt, run.subject.name
    if not attempt:
        if run.due.at > now:
            return run.due.at, Holdup(name, "is not due until", run.due.at)
        return now, Holdup(name, "is due, and no scheduler has started it yet")
    if run.held_until:
        return run.held_until, Holdup(name, "is held by Pause all until", run.held_until)
    if attempt.not_before and attempt.not_before > now:
        return attempt.not_before, Holdup(name, "failed, and will be tried again at", attempt.not_before)
    is_in_line = attempt.status == Status.WAITING and not attempt.gives_up_at
    return now, Holdup(name, "is in line behind an earlier run" if is_in_line else "is about to start")


def _follow(run: DueRun, before: DueRun) -> None:
    run.critical, run.holdup, run.overdue = before, before.holdup, before.overdue
    run.unmeasured = before.unmeasured or run.unmeasured


def _for_files(run: DueRun, arrival: datetime, now: datetime) -> Holdup:
    name = run.subject.name
    if not run.missing_files:
        return Holdup(name, "needs a file that usually comes by", arrival)
    files = f"file{'s' * (len(run.missing_files) > 1)} {first_few(list(map(quoted, run.missing_files)), 3)}"
    if run.unmeasured is run.subject or arrival <= run.due.at or abs(arrival - now) < GRACE:
        return Holdup(name, f"is waiting for the {files}")
    return Holdup(name, f"is waiting for the {files}, usually there by", arrival)


def _ending(status: str, cause: str) -> str:
    if status != Status.SKIPPED:
        return STATES[Status(status)]
    return was_skipped(cause) + ", and no later run has succeeded" * (cause in REPLACEABLE)
