"""How a due time stands, in sentences. Each function is given the way to write a time."""

from collections.abc import Callable
from datetime import datetime, timedelta
from math import ceil

from console.common.wording import counted
from runs.forecast.due_runs import DueRun, Standing
from runs.forecast.durations import FEWEST
from runs.policies.timing import GRACE

Clock = Callable[[datetime], str]


def length(time: timedelta) -> str:
    """Of the time to a deadline. It is rounded to agree with times that are shown without their seconds."""
    hours, minutes = divmod(abs(ceil(time.total_seconds() / 60)), 60)
    if hours >= 48:
        return counted(hours // 24, "day")
    parts = [f"{hours} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes)
    return " ".join(parts) or "under a minute"


def explanation(run: DueRun, clock: Clock) -> str:
    """What is holding it up, and when it finished or is expected to."""
    return " ".join(filter(None, [holdup(run, clock), outlook(run, clock)]))


def holdup(run: DueRun, clock: Clock, *, own_name: bool = True) -> str:
    """Without its `own_name`, a run that holds itself up is “It”."""
    if run.success:
        last = run.critical
        return f"It waited for {last.subject.name} until {clock(last.finish)}." if last and last.finish else ""
    if not run.holdup:
        return ""
    name, text, time, _ = run.holdup
    who = name if own_name or name != run.subject.name else "It"
    return f"{who} {text}{f' {clock(time)}' if time else ''}."


def outlook(run: DueRun, clock: Clock) -> str:
    if run.success and run.finish:
        return f"It finished at {clock(run.finish)}{margin(run)}."
    if run.is_stuck:
        return ""
    if run.unmeasured:
        return f"{run.unmeasured.name} has too little history for a forecast, which takes {FEWEST} successful runs."
    if not run.finish:
        return ""
    if run.overdue > GRACE:
        risk = ", and the delay may well use that up" * (run.standing == Standing.AT_RISK and not is_late(run))
        return f"It can finish at {clock(run.finish)} at the earliest{margin(run)}{risk}."
    return f"It is expected to finish at {clock(run.finish)}{margin(run)}."


def margin(run: DueRun) -> str:
    if (slack := run.slack) is None:
        return ""
    return f", {length(slack)} late" if is_late(run) else f", with {length(slack)} to spare"


def is_late(run: DueRun) -> bool:
    return (slack := run.slack) is not None and slack < timedelta()
