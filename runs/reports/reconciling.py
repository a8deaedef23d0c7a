"""Reconciles one schedule's expected due times with its entries in run history."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from console.common.times import MICROSECOND
from runs.models import Status
from runs.policies.timing import GRACE
from runs.reports import deadlines, outcomes
from runs.reports.evidence import DueTimeEntry, Evidence
from runs.reports.outcomes import ON_TIME, Outcome, ReportLine
from schedules.expected import ExpectedTimes, Stretch


def lines(
    evidence: Evidence, names: tuple[str, str], since: datetime, until: datetime, now: datetime, *, brief: bool
) -> Iterator[ReportLine]:
    """In order of time. `names` are the integration's and the runtime's.

    A time that has only just fallen due, and has no entry yet, is left out. If `brief`, the runs that were simply on
    time come last, as one line.
    """
    subject, expected, entries, next_due_at = evidence
    has_deadlines = expected.has_deadlines
    (code, runtime, _), (name, runtime_name) = subject, names

    def line(
        stretch: tuple[datetime, datetime, int], outcome: Outcome, detail: str, entry: DueTimeEntry | None = None
    ) -> ReportLine:
        run, started_at, release = (entry.id, entry.started_at, entry.release) if entry else (None, None, None)
        first, last, times = stretch
        found = ReportLine(code, runtime, first, last, times, outcome, run, started_at, detail, name, runtime_name)
        if entry and release and last == entry.last_due_at:
            found = replace(found, released_by=release["by"], release_reason=release["reason"])
        return deadlines.judged(found, entry, expected, now) if has_deadlines else found

    def missing(start: datetime, end: datetime) -> Iterator[ReportLine]:
        if stretch := expected.stretch(start, end):
            is_waiting = next_due_at and next_due_at <= stretch.first
            detail = "No scheduler has dealt with this yet." if is_waiting else "History has no run and no skip."
            yield line(stretch, Outcome.NO_ENTRY, detail)

    coming, covered = expected.all_between(since, until), since - MICROSECOND  # how far the entries so far reach
    on_time = []
    for entry in entries:
        if entry.rewound_at:
            if not (kept := expected.stretch(entry.due_at, entry.rewound_at)) or kept.last < since:
                continue
            entry = replace(entry, last_due_at=kept.last, covers=kept.times)
        if (due_at := entry.due_at) == entry.last_due_at and entry.covers == 1 and next(coming, None) == due_at:
            if (found := outcomes.of(entry)) is not ON_TIME or has_deadlines or entry.release:
                yield line((due_at, due_at, 1), *found, entry)
            elif brief:
                on_time.append(due_at)
            else:
                outcome, detail = found
                yield ReportLine(
                    code, runtime, due_at, due_at, 1, outcome, entry.id, entry.started_at, detail, name, runtime_name
                )
            covered = due_at
            continue
        start, first, last = covered + MICROSECOND, max(due_at, since), min(entry.last_due_at, until)
        yield from missing(start, first - MICROSECOND)
        stretch = expected.stretch(max(first, start), last)
        coming = expected.between(max(start, last + MICROSECOND), until)
        is_cut = (first, last) != (due_at, entry.last_due_at)
        adds_up = _adds_up(entry, expected)
        if is_cut and adds_up and not stretch:
            continue  # it spans the period, or one end of it, between two due times
        yield from (line(*part, entry) for part in _classify(entry, stretch, adds_up, expected))
        covered = max(covered, last)
    if next(coming, None):
        yield from missing(covered + MICROSECOND, min(until, now - GRACE))
    if on_time:
        yield line((on_time[0], on_time[-1], len(on_time)), *ON_TIME)


def _classify(
    entry: DueTimeEntry, stretch: Stretch | None, adds_up: bool, expected: ExpectedTimes
) -> Iterator[tuple[Stretch, Outcome, str]]:
    if not stretch:
        detail = "The schedule was not due then, or another entry stands for that time."
        yield Stretch(entry.due_at, entry.last_due_at, 0), Outcome.NOT_DUE, detail
    elif not adds_up:
        detail = f"The entry stands for {entry.covers:,} due times, which is not what the schedule gives."
        yield stretch, Outcome.MISCOUNTED, detail
    elif entry.made_good_by and entry.covers > 1:
        # Running a skipped stretch makes good only its last time.
        if earlier := expected.stretch(stretch.first, min(stretch.last, entry.last_due_at - MICROSECOND)):
            yield earlier, *outcomes.of(replace(entry, made_good_by=None))
        if stretch.last == entry.last_due_at:
            yield Stretch(stretch.last, stretch.last, 1), *outcomes.of(entry)
    else:
        yield stretch, *outcomes.of(entry)


def _adds_up(entry: DueTimeEntry, expected: ExpectedTimes) -> bool:
    """Whether the entry covers just the expected due times. Only a skipped entry may cover several."""
    matches = expected.stretch(entry.due_at, entry.last_due_at) == (entry.due_at, entry.last_due_at, entry.covers)
    return matches and (entry.covers == 1 or entry.status == Status.SKIPPED)
