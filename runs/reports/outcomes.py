"""What became of a due time, as “Did everything run?” tells it."""

from datetime import datetime

import msgspec
from django.db.models import TextChoices

from console.common.wording import duration
from runs.models import LIVE, Status
from runs.policies.timing import GRACE
from runs.reports.evidence import DueTimeEntry


class Outcome(TextChoices):
    ON_TIME = "on_time", "On time"
    LATE = "late", "Late"
    MADE_GOOD = "made_good", "Made good"
    FAILED = "failed", "Failed"
    ABORTED = "aborted", "Aborted"
    SKIPPED = "skipped", "Skipped"
    UNFINISHED = "unfinished", "Not finished yet"
    NO_ENTRY = "no_entry", "Not in history"
    NOT_DUE = "not_due", "Was not due"
    MISCOUNTED = "miscounted", "Wrong count"


FLAGGED = {Outcome.NO_ENTRY, Outcome.NOT_DUE, Outcome.MISCOUNTED}
ON_TIME = Outcome.ON_TIME, ""
_SUCCEEDED = Status.SUCCEEDED.value  # looking a member up would be a third of the time that `of` takes


class ReportLine(msgspec.Struct, gc=False):
    """One due time, or a stretch of them with the same outcome."""

    integration: str
    runtime: str
    due_at: datetime
    last_due_at: datetime
    times: int
    outcome: Outcome
    run: int | None
    started_at: datetime | None
    detail: str
    integration_name: str
    runtime_name: str
    deadline_at: datetime | None = None  # of its first time
    succeeded_at: datetime | None = None  # given only with a deadline
    deadlines_met: int = 0
    deadlines_missed: int = 0
    released_by: str = ""
    release_reason: str = ""


def of(run: DueTimeEntry) -> tuple[Outcome, str]:
    if run.status == _SUCCEEDED:
        ready_at = run.waited_until or run.due_at
        delay = (run.started_at or ready_at) - ready_at
        if delay > GRACE:
            after = "after its wait ended" if run.waited_until else "late"
            return Outcome.LATE, f"Started {duration(delay.total_seconds())} {after}."
        return ON_TIME
    if run.status in LIVE:
        return Outcome.UNFINISHED, f"It is {run.status}."
    if run.made_good_by:
        how = "later" if run.status == Status.SKIPPED else "again and succeeded"
        return Outcome.MADE_GOOD, f"{run.reason} Run {run.made_good_by} ran it {how}."
    if run.status == Status.SKIPPED:
        return Outcome.SKIPPED, run.reason
    return Outcome.ABORTED if run.status == Status.ABORTED else Outcome.FAILED, run.reason
