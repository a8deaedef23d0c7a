"""Adds to the lines of “Did everything run?” how their deadlines fared."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from console.common.times import MICROSECOND
from runs.models import Status
from runs.reports.evidence import DueTimeEntry
from runs.reports.outcomes import ReportLine
from schedules.expected import ExpectedTimes, RevisionPeriod
from schedules.timetables import deadline_of, definition_of


def judged(line: ReportLine, entry: DueTimeEntry | None, expected: ExpectedTimes, now: datetime) -> ReportLine:
    """A deadline counts once it has been met or has passed. A due time with no run has one all the same."""

    def done_at(due_at: datetime) -> datetime | None:
        if entry and entry.status == Status.SUCCEEDED:
            return entry.finished_at
        success = entry.sequel.success(due_at) if entry and entry.sequel else None
        return success.finished_at if success else None

    met = missed = 0
    deadline_at = None
    for period in expected.periods(line.due_at, line.last_due_at) if line.times else ():
        if deadline := definition_of(period.revision).deadline:
            deadline_at = deadline_at or deadline_of(period.revision, max(line.due_at, period.start))
            if line.times == 1 and line.due_at == line.last_due_at:
                counts = _count_each(period, [line.due_at], done_at, now)
            else:
                counts = _count(period, deadline.longest, done_at, now)
            met, missed = met + counts[0], missed + counts[1]
    if not deadline_at:
        return line
    finished_at = done_at(line.last_due_at)
    return replace(line, deadline_at=deadline_at, succeeded_at=finished_at, deadlines_met=met, deadlines_missed=missed)


def _count(
    period: RevisionPeriod, longest: timedelta, done_at: Callable[[datetime], datetime | None], now: datetime
) -> tuple[int, int]:
    """Met and missed. A stretch can be vast, so times that were due too long before any success are not listed."""
    recent = max(period.start, min(done_at(period.end) or now, now) - longest)
    early = period._replace(end=min(recent - MICROSECOND, period.end))
    met, missed = _count_each(
        period, period._replace(start=recent).times() if recent <= period.end else (), done_at, now
    )
    return met, missed + (early.total() if early.start <= early.end else 0)


def _count_each(
    period: RevisionPeriod, times: Iterable[datetime], done_at: Callable[[datetime], datetime | None], now: datetime
) -> tuple[int, int]:
    met = missed = 0
    for due_at in times:
        deadline, done = deadline_of(period.revision, due_at) or now, done_at(due_at)
        if done and done <= deadline:
            met += 1
        elif deadline < now:
            missed += 1
    return met, missed
