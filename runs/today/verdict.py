"""The sentence that says whether a day will close on time."""

from datetime import datetime
from typing import NamedTuple

from console.common.wording import counted
from runs.forecast import wording
from runs.forecast.due_runs import DueRun, Standing
from runs.today.day import DayOfRuns


class DayVerdict(NamedTuple):
    standing: Standing | None  # the worst of the day's deadlines
    sentence: str
    detail: str = ""


def of(day: DayOfRuns) -> DayVerdict:
    if day.is_pruned:
        return DayVerdict(None, "The runs of this day are too old, and have been deleted.")
    if not day.deadlines:
        return DayVerdict(None, "Nothing on this day has a deadline.", "A schedule's editor gives it one.")
    run, clock = day.deadlines[0], DayClock(day)
    name, deadline = run.subject.name, clock(run.due.deadline_at or run.due.at)
    detail = wording.explanation(run, clock)
    others, last = day.standings[run.standing] - 1, max(each.finish_or_due for each in day.deadlines)
    match run.standing:
        case Standing.MISSED:
            tense = "did not" if day.end < day.now or all(each.success for each in day.deadlines) else "will not"
            more = f", one of {others + 1:,} that were missed" * bool(others)
            sentence = f"The day {tense} close on time: {name} missed its deadline of {deadline}{more}."
        case Standing.AT_RISK:
            more = f", as {'are' if others > 1 else 'is'} {counted(others, 'other')}" * bool(others)
            sentence = f"The day may not close on time: the {deadline} deadline of {name} is at risk{more}."
        case Standing.UNKNOWN:
            sentence = "There is too little history to say whether the day will close on time."
        case Standing.ON_TRACK:
            sentence = f"The day will close on time, at about {clock(last)}."
            detail = _tightest(run, f"is expected at {clock(run.finish_or_due)}", deadline, others)
        case _:
            sentence = f"The day closed on time, at {clock(last)}."
            detail = _tightest(run, f"finished at {clock(run.finish_or_due)}", deadline, others)
    return DayVerdict(run.standing, sentence, detail)


class DayClock:
    """Writes a time on the viewer's clock, with its day if that is another."""

    def __init__(self, day: DayOfRuns) -> None:
        self._zone, self._date = day.zone, day.date

    def __call__(self, time: datetime) -> str:
        local = time.astimezone(self._zone)
        days = abs((local.date() - self._date).days)
        day = "" if not days else f" on {local:%A}" if days < 4 else f" on {local.day} {local:%B}"
        return f"{local:%H:%M}{day}"


def _tightest(run: DueRun, finishes: str, deadline: str, others: int) -> str:
    spare = wording.length(run.slack) if run.slack else "no time"
    return f"{'The tightest: ' * bool(others)}{run.subject.name} {finishes}, {spare} before its deadline of {deadline}."
