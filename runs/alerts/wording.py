"""What each alert says. It quotes a run's `reason`, and never `reason_detail`, which holds record values."""

from datetime import UTC, datetime
from typing import NamedTuple

from console.common.wording import counted, duration
from console.runtimes import DEFAULT_RUNTIME, on_runtime
from runs.alerts.models import Alert, Condition, Rule
from runs.models import Run, Trigger
from runs.runtimes.clock import ClockReading


class AlertTarget(NamedTuple):
    """What an alert is about."""

    integration_code: str
    integration_name: str
    runtime_code: str
    run_id: int | None = None

    @classmethod
    def of(cls, run: Run) -> "AlertTarget":
        return cls(run.integration_code, run.integration_name, run.runtime_code, run.pk)

    def __str__(self) -> str:
        return on_runtime(self.integration_name, self.runtime_code)


class AlertDraft(NamedTuple):
    """An alert's content, before it is stored for each rule that wants it."""

    condition: Condition
    about: AlertTarget
    subject: str
    text: str
    is_change: bool = False  # of state

    def alert(self, rule: Rule) -> Alert:
        return Alert(
            rule=rule,
            condition=self.condition,
            integration_code=self.about.integration_code,
            runtime_code=self.about.runtime_code,
            run_id=self.about.run_id,
            subject=self.subject,
            text=self.text,
            is_change=self.is_change,
        )


def failed(run: Run, in_a_row: int) -> AlertDraft:
    return _of_run(Condition.FAILED, run, f"failed{f' {in_a_row:,} times in a row' * (in_a_row > 1)}", run.reason)


def recovered(run: Run, failures: int) -> AlertDraft:
    after = counted(failures, "failure") if failures else "an interruption"
    which = "A resubmitted run" if run.trigger == Trigger.RESUBMIT else "A run"
    return _of_run(Condition.RECOVERED, run, "has recovered", f"{which} succeeded, after {after}.")


def interrupted(run: Run) -> AlertDraft:
    return _of_run(Condition.INTERRUPTED, run, "was interrupted", run.reason)


def skipped(run: Run) -> AlertDraft:
    when = f" The run due {moment(run.due_at)} did not take place." if run.due_at else ""
    if run.covers > 1 and run.due_at and run.last_due_at:
        when = f" {run.covers:,} runs due from {moment(run.due_at)} to {moment(run.last_due_at)} did not take place."
    return _of_run(Condition.SKIPPED, run, "was skipped", run.reason + when)


def set_aside(run: Run, by_step: list[tuple[str, int]], unsettled: int, unknown: int) -> AlertDraft:
    text = " ".join(f"Step “{step}” set {counted(count)} aside." for step, count in by_step)
    text += (
        f" Failed records has {unsettled:,} still to settle{f', {unknown:,} with an unknown outcome' * bool(unknown)}."
    )
    return _of_run(Condition.SET_ASIDE, run, f"set {counted(sum(count for _, count in by_step))} aside", text)


def too_long(about: AlertTarget, started_at: datetime, now: datetime) -> AlertDraft:
    text = f"It started {moment(started_at)}, and was still running after {_between(started_at, now)}."
    return AlertDraft(Condition.TOO_LONG, about, f"{about} is running too long", text)


def late(about: AlertTarget, due_at: datetime, started_at: datetime | None, now: datetime) -> AlertDraft:
    delay = _between(due_at, started_at or now)
    text = f"It was due {moment(due_at)}, and {'started' if started_at else 'had not started'} {delay} later."
    return AlertDraft(Condition.LATE, about, f"{about} did not start on time", text)


def blocked(about: AlertTarget, reason: str) -> AlertDraft:
    text = f"{reason} Its runs are skipped until the schedule has a run-as user who may run it."
    return AlertDraft(Condition.USER_LOCKED, about, f"{about} can't run", text, is_change=True)


def ending(about: AlertTarget, last: datetime) -> AlertDraft:
    text = f"Its last run is due {moment(last)}. To keep it running, edit the schedule."
    return AlertDraft(Condition.ENDING, about, f"The schedule of {about} is about to end", text)


def no_workers(runtime_code: str, runtime_name: str, queued: int, *, are_idle: bool) -> AlertDraft:
    who = "Tickwell" if runtime_code == DEFAULT_RUNTIME else f"The runtime {runtime_name}"
    advice = "Its workers are alive but take no runs. Check the broker." if are_idle else "Start a worker."
    waiting = f"{counted(queued, 'run')} can't start." if queued else "Its schedules can't run."
    about = AlertTarget("", "", runtime_code)
    return AlertDraft(Condition.NO_WORKERS, about, f"{who} has no workers", f"{waiting} {advice}", is_change=True)


def wrong_clock(reading: ClockReading, scheduler: str) -> AlertDraft:
    whose = f"The clock of the scheduler {scheduler}" if scheduler else "Tickwell's clock"
    if reading.is_behind:
        fault = f"is {reading.gap} behind what is recorded"
        advice = "It starts nothing meanwhile. Correct it or, if it is right, bring schedules back on the Dashboard."
    else:
        fault = f"has jumped {reading.gap} ahead"
        advice = "If so, it catches up by itself in five minutes. If not, correct it now."
    text = f"It says that the time is {moment(reading.now)}. {advice}"
    return AlertDraft(Condition.CLOCK, AlertTarget("", "", DEFAULT_RUNTIME), f"{whose} {fault}", text, is_change=True)


def emergency_access(username: str, now: datetime) -> AlertDraft:
    subject = f"The emergency administrator {username} signed in"
    text = f"They used a password {moment(now)}, although single sign-on is required. If nobody expected it, lock them."
    return AlertDraft(Condition.EMERGENCY_ACCESS, AlertTarget("", "", DEFAULT_RUNTIME), subject, text, is_change=True)


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y at %H:%M} UTC"


def _between(start: datetime, end: datetime) -> str:
    return duration((end - start).total_seconds())


def _of_run(condition: Condition, run: Run, happened: str, text: str) -> AlertDraft:
    about = AlertTarget.of(run)
    return AlertDraft(condition, about, f"{about} {happened}", text)
