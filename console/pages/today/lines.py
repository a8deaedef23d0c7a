"""A day's runs in words, for the table and for the labels of the time line."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.urls import reverse
from django.utils.safestring import SafeString

from console.common.wording import first_few
from console.pages.shared.components import badge
from console.pages.shared.statuses import LOOKS, status_name
from runs.forecast import wording
from runs.forecast.due_runs import COMING, DueRun, Standing
from runs.models import LIVE
from runs.today.day import DayOfRuns, DayRow, urgency
from runs.today.verdict import DayClock

MAX_LINES = 3  # for one integration


class Look(NamedTuple):
    tone: str
    symbol: str


STANDINGS: dict[Standing | None, Look] = {
    Standing.MISSED: Look("bad", "circle-x"),
    Standing.AT_RISK: Look("warn", "triangle-alert"),
    Standing.UNKNOWN: Look("quiet", "circle-dashed"),
    Standing.ON_TRACK: Look("good", "clock"),
    Standing.MET: Look("good", "circle-check"),
}
NO_DEADLINE = Look("quiet", "info")


class Line(NamedTuple):
    name: str
    runtime: str
    url: str
    due: str
    status: SafeString
    finish: str
    deadline: str
    standing: str
    note: str
    waits_for: str
    is_critical: bool
    tally: str  # of all the integration's runs, on its first line, if some have no line


def table(rows: Sequence[DayRow], day: DayOfRuns) -> list[Line]:
    critical = set(critical_runs(rows))
    return [
        _line(run, day, run in critical, tally(row) if row.runs[MAX_LINES:] and not number else "")
        for row in rows
        for number, run in enumerate(_listed(row))
    ]


def _listed(row: DayRow) -> list[DueRun]:
    return sorted(notable(row)[:MAX_LINES], key=lambda run: run.due.at) if row.runs[MAX_LINES:] else row.runs


def notable(row: DayRow) -> list[DueRun]:
    """What a person would ask about, most of all first: trouble, what is going on, and then the next or the last."""
    trouble = [run for run in row.runs if run.standing in (Standing.MISSED, Standing.AT_RISK) or run.is_stuck]
    past = [run for run in reversed(trouble) if run.status != COMING]
    live = [run for run in row.runs if run.status in LIVE]
    following = [run for run in row.runs if run.status == COMING][:1]
    return list(dict.fromkeys([*past, *live, *trouble[:1], *following])) or row.runs[-1:]


def critical_runs(rows: Sequence[DayRow]) -> list[DueRun]:
    """Each chain's path to its most pressing deadline or, with none, to its last finish, from its end back."""
    ends: dict[int | None, list[DueRun]] = {}
    for row in rows:
        ends.setdefault(row.group, []).extend(run for run in row.runs if run.needs)
    paths = (list(_end(runs).critical_path()) for runs in ends.values() if runs)
    return [run for path in paths if path[1:] for run in path]


def _end(runs: Sequence[DueRun]) -> DueRun:
    open_ones = [run for run in runs if not run.success] or runs
    if pressed := [run for run in open_ones if run.standing]:
        return min(pressed, key=urgency)
    return max(open_ones, key=lambda run: run.finish or run.due.at)


def tally(row: DayRow) -> str:
    counts = Counter(status_words(run).lower() for run in row.runs)
    if len(counts) == 1:
        return f"{len(row.runs):,} runs, all {next(iter(counts))}"
    return f"{len(row.runs):,} runs: {', '.join(f'{count:,} {name}' for name, count in counts.items())}"


def status_words(run: DueRun) -> str:
    if run.status != COMING:
        return status_name(run.status)
    return "To be skipped" if run.skip_reason else "To come"


def status_badge(run: DueRun) -> SafeString:
    coming = ("warn", "skip-forward") if run.skip_reason else ("quiet", "calendar-clock")
    return badge(status_words(run), *LOOKS.get(run.status, coming))


def standing_badge(run: DueRun) -> str:
    return badge(run.standing.label, *STANDINGS[run.standing]) if run.standing else ""


def url(run: DueRun) -> str:
    return reverse("run", args=[run.run_id]) if run.run_id else run.subject.url


def finish(run: DueRun, day: DayOfRuns) -> str:
    if expected := run.expected_finish:
        return f"about {short(expected, day)}"
    return short(run.finish, day) if run.finish and run.start and run.status not in (COMING, *LIVE) else ""


def short(time: datetime, day: DayOfRuns) -> str:
    local = time.astimezone(day.zone)
    return f"{local:%H:%M}" if local.date() == day.date else f"{local:%a %H:%M}"


def _line(run: DueRun, day: DayOfRuns, is_critical: bool, tallied: str) -> Line:
    clock = DayClock(day)
    speaks = run.is_stuck or run.status in LIVE or run.standing in (Standing.MISSED, Standing.AT_RISK)
    notes = [wording.holdup(run, clock, own_name=False)] if speaks else []
    if run.standing == Standing.UNKNOWN:
        notes.append(wording.outlook(run, clock))
    deadline = run.due.deadline_at
    awaited = [*dict.fromkeys(each.subject.name for each in run.needs), *["a file"] * bool(run.due.terms.files)]
    return Line(
        run.subject.name,
        run.subject.runtime,
        url(run),
        short(run.due.at, day),
        status_badge(run),
        finish(run, day),
        short(deadline, day) + wording.margin(run) if deadline else "",
        standing_badge(run),
        " ".join(notes),
        first_few(awaited, 4),
        is_critical,
        tallied,
    )
