"""Finds the deadlines that are at risk or were missed. Each due time alerts once for each."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from operator import attrgetter

from console.audit import retention_cutoff
from console.common.times import EPOCH, SECOND
from runs.alerts.conditions import Finding
from runs.alerts.models import Condition
from runs.alerts.wording import AlertDraft, AlertTarget
from runs.forecast import subjects, wording
from runs.forecast.due_runs import DueRun, Standing
from runs.forecast.graph import Forecast
from runs.forecast.plans import DueTime
from runs.forecast.subjects import Subject

LOOK_AHEAD = LOOK_BACK = timedelta(days=1)
LONGEST_OUTAGE = timedelta(days=7)  # within this, a schedule's last deadline is judged however long ago it was
SETTLING = 2 * SECOND  # for a success at the last moment to be committed


def find(now: datetime) -> dict[Condition, list[Finding]]:
    found: dict[Condition, list[Finding]] = {Condition.DEADLINE_AT_RISK: [], Condition.DEADLINE_MISSED: []}
    if not subjects.ever_having("deadline").exists():
        return found
    forecast, kept_since = Forecast(now), retention_cutoff.current() or EPOCH
    wanted = {
        each: [due for due in _judged(each, now) if due.at >= kept_since]
        for each in forecast.subjects
        if each.plan.longest_deadline
    }
    for runs in forecast.of(wanted).values():
        missed = [run for run in runs if run.standing == Standing.MISSED and _deadline(run.due) + SETTLING < now]
        found[Condition.DEADLINE_MISSED] += [_finding(run, Condition.DEADLINE_MISSED) for run in missed]
        # Only the first, or a schedule that is stuck would raise one for each time that it has yet to miss.
        if at_risk := next((run for run in runs if run.standing == Standing.AT_RISK), None):
            found[Condition.DEADLINE_AT_RISK].append(_finding(at_risk, Condition.DEADLINE_AT_RISK))
    return found


def _judged(subject: Subject, now: datetime) -> Iterator[DueTime]:
    """The deadlines that have lately passed or are running, and that of the next due time."""
    hour = now.replace(minute=0, second=0, microsecond=0)  # so that the plan has the answer already
    listed = subject.plan.during(hour - LOOK_BACK, hour + LOOK_AHEAD)
    times = [due for due in listed if due.deadline_at]
    if not times or _deadline(times[0]) > now:
        earlier = subject.plan.during(hour - LONGEST_OUTAGE, hour - LOOK_BACK)
        passed = [due for due in earlier if due.deadline_at and due.deadline_at < hour - LOOK_BACK]
        yield from sorted(passed, key=attrgetter("at"))[-1:]
    yield from chain([due for due in times if due.at <= now], [due for due in times if due.at > now][:1])


def _deadline(due: DueTime) -> datetime:
    return due.deadline_at or due.at


def _finding(run: DueRun, condition: Condition) -> Finding:
    def clock(time: datetime) -> str:
        local = time.astimezone(run.due.terms.zone)
        return f"{local:%H:%M %Z} on {local.day} {local:%b}"

    subject, due = run.subject, run.due
    about = AlertTarget(subject.code, subject.name, subject.runtime, run.run_id)
    is_missed = condition == Condition.DEADLINE_MISSED
    title = f"{about} missed its deadline" if is_missed else f"{about} may miss its deadline"
    must = f"The run due at {clock(due.at)} {'had' if is_missed else 'has'} to succeed by {clock(_deadline(due))}."
    draft = AlertDraft(condition, about, title, f"{must} {wording.explanation(run, clock)}")
    return Finding(subject.id << 33 | (due.at - EPOCH) // SECOND, draft)
