"""Lays out a day's runs against the clock, for `today/timeline.html`. Across is in hundredths, and down in pixels."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from console.pages.shared.statuses import tone
from console.pages.today import lines
from runs.forecast import wording
from runs.forecast.due_runs import COMING, DueRun
from runs.today.day import DayOfRuns, DayRow
from runs.today.verdict import DayClock

ROW = 44  # as in today.css
HOUR = timedelta(hours=1)
STEPS = [timedelta(minutes=minutes) for minutes in (15, 30, 60, 120, 180, 240, 360, 720)]
MAX_TICKS = 12
REACH = 18 * HOUR  # beyond either end of the day, at most
THINNEST = 0.6
NOW_LABEL = 7.5  # how near to it no other time is written
CROWDED = 48  # runs in a row, beyond which those that look alike are drawn as one
MAX_LINKS = 400


class Tick(NamedTuple):
    x: str
    label: str
    is_midnight: bool


class Bar(NamedTuple):
    look: str  # its classes
    x: float
    end: float
    title: str = ""
    url: str = ""

    @property
    def left(self) -> str:
        return f"{self.x:.2f}"

    @property
    def width(self) -> str:
        return f"{self.end - self.x:.2f}"


class Flag(NamedTuple):
    x: str
    tone: str
    label: str
    title: str
    is_at_edge: bool  # so its label goes on the left


class Lane(NamedTuple):
    name: str
    runtime: str
    url: str
    caption: str
    badge: str
    top: int
    begins_group: bool
    waits: list[Bar]
    bars: list[Bar]
    flags: list[Flag]


class Arrow(NamedTuple):
    path: str
    is_critical: bool


class Timeline:
    def __init__(self, title: str, rows: Sequence[DayRow], day: DayOfRuns) -> None:
        self.title, self.height, self._day = title, ROW * len(rows), day
        self.is_chained = rows[0].group is not None
        self._start, self._end, step = self._axis(rows)
        path = lines.critical_runs(rows)
        self._critical = set(path)
        self.critical_path = [run.subject.name for run in reversed(list(path[0].critical_path()))] if path else []
        self.now = f"{self._x(day.now):.2f}" if self._start <= day.now <= self._end else ""
        self.ticks = list(self._ticks(step))
        self.now_label = f"{day.now.astimezone(day.zone):%H:%M}"
        self.lanes = [
            self._lane(row, number, number > 0 and row.group != rows[number - 1].group)
            for number, row in enumerate(rows)
        ]
        self.links = sorted(self._links(rows), key=lambda link: link.is_critical)[-MAX_LINKS:]

    def _axis(self, rows: Sequence[DayRow]) -> tuple[datetime, datetime, timedelta]:
        """Chains get only the hours that they use, so that their parts can be told apart."""
        day = self._day
        first, last = day.start, day.end
        if self.is_chained:
            times = [time for row in rows for run in row.runs for time in (run.due.at, run.finish, run.due.deadline_at)]
            first = max(min(filter(None, times)), day.start - REACH)
            last = max(min(max(filter(None, times)), day.end + REACH), first)
            margin = max((last - first) / 30, HOUR / 6)
            first, last = first - margin, last + margin
        step = next((step for step in STEPS if (last - first) / step <= MAX_TICKS), STEPS[-1])
        return first, last, step

    def _ticks(self, step: timedelta) -> Iterator[Tick]:
        """At round times on the viewer's clock, however that changes."""
        quarter = STEPS[0]
        time = self._start + (self._day.start - self._start) % quarter
        while time <= self._end:
            local = time.astimezone(self._day.zone)
            if not timedelta(hours=local.hour, minutes=local.minute) % step and 2 < (x := self._x(time)) < 98:
                is_midnight = not (local.hour or local.minute)
                label = f"{local:%a} {local.day}" if is_midnight else f"{local:%H:%M}"
                is_covered = self.now and abs(x - float(self.now)) < NOW_LABEL
                yield Tick(f"{x:.2f}", "" if is_covered else label, is_midnight)
            time += quarter

    def _x(self, time: datetime) -> float:
        return min(max((time - self._start) / (self._end - self._start) * 100, 0), 100)

    def _span(self, run: DueRun) -> tuple[float, float]:
        """Of its bar. One that can't be forecast is a mark at its earliest start."""
        start = min(self._x(run.start or run.due.at), 100 - THINNEST)
        has_length = run.start and (run.expected_finish or (run.attempt and run.attempt.started_at) or run.success)
        return start, max(self._x(run.finish) if has_length and run.finish else 0, start + THINNEST)

    def _lane(self, row: DayRow, number: int, begins_group: bool) -> Lane:
        day, first = self._day, lines.notable(row)[0]
        is_crowded = len(row.runs) > CROWDED
        if len(row.runs) > 2:
            caption = lines.tally(row)
        else:
            finish = lines.finish(first, day)
            ending = f" · {'expected' if first.expected_finish else 'ended'} {finish.removeprefix('about ')}"
            caption = f"Due {lines.short(first.due.at, day)}{ending * bool(finish)}"
        few = [] if is_crowded else row.runs
        return Lane(
            row.subject.name,
            row.subject.runtime,
            lines.url(first),
            caption,
            lines.standing_badge(first) or lines.status_badge(first),
            ROW * number,
            begins_group,
            [wait for run in few if (wait := Bar("", self._x(run.due.at), self._span(run)[0])).end - wait.x > 0.2],
            list(self._merged(row)) if is_crowded else [bar for run in few for bar in self._bars(run)],
            [self._flag(run, run.due.deadline_at, len(row.runs) < 4) for run in few or [first] if run.due.deadline_at],
        )

    def _bars(self, run: DueRun) -> Iterator[Bar]:
        start, end = self._span(run)
        title = f"{lines.status_words(run)}, due {lines.short(run.due.at, self._day)}."
        title, url = f"{title} {wording.explanation(run, DayClock(self._day))}", lines.url(run)
        ring = " critical" * (run in self._critical)
        if run.status == "running":
            yield Bar(f"forecast{ring}", start, end, title, url)
            yield Bar("busy", start, min(max(self._x(self._day.now), start + THINNEST), end), title, url)
        else:
            yield Bar(_look(run) + ring, start, end, title, url)

    def _merged(self, row: DayRow) -> Iterator[Bar]:
        bars: list[Bar] = []
        for run in row.runs:
            look, (start, end) = "busy" if run.status == "running" else _look(run), self._span(run)
            if bars and bars[-1].look == look and start - bars[-1].end < THINNEST:
                bars[-1] = bars[-1]._replace(end=max(end, bars[-1].end))
            else:
                bars.append(Bar(look, start, end, lines.status_words(run), lines.url(run)))
        return iter(sorted(bars, key=lambda bar: bar.look == "bad"))  # on top, so that none is hidden

    def _flag(self, run: DueRun, deadline: datetime, is_labelled: bool) -> Flag:
        x, text = self._x(deadline), f"{deadline.astimezone(self._day.zone):%H:%M}"
        title = f"Deadline {lines.short(deadline, self._day)}: {run.standing.label.lower() if run.standing else ''}"
        return Flag(f"{x:.2f}", lines.STANDINGS[run.standing].tone, text * is_labelled, title, x > 93)

    def _links(self, rows: Sequence[DayRow]) -> Iterator[Arrow]:
        """From the end of each run down to the start of the one that waits for it."""
        middles = {
            run: ROW * number + ROW // 2
            for number, row in enumerate(rows)
            if len(row.runs) <= CROWDED
            for run in row.runs
        }
        for run, y in middles.items():
            for before in {each.subject: each for each in run.needs if each in middles}.values():
                x, to = self._span(before)[1] - THINNEST / 2, self._span(run)[0]
                is_critical = run in self._critical and run.critical is before
                yield Arrow(f"M{x:.2f} {middles[before]}V{y}H{max(to, x):.2f}", is_critical)


def _look(run: DueRun) -> str:
    if run.status == COMING or (run.attempt and not run.attempt.finished_at and not run.success):
        return "stuck" if run.is_stuck else "forecast"
    return tone(run.status)
