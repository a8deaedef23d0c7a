"""One due time, with what became of it or is expected to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import TextChoices

from runs.forecast.attempts import Attempt
from runs.forecast.plans import DueTime
from runs.forecast.subjects import Subject

COMING = "coming"  # the status of a due time that has no run yet
MADE_GOOD = "made_good"  # and of one that was skipped, but that a later success covers
NO_TIME = timedelta()


class Standing(TextChoices):
    """Of a deadline, worst first."""

    MISSED = "missed"
    AT_RISK = "at_risk", "At risk"
    UNKNOWN = "unknown", "No forecast"
    ON_TRACK = "on_track", "On track"
    MET = "met"


class Holdup(NamedTuple):
    """What is in the way: an integration's name, words to follow it, and perhaps a time to end with."""

    name: str
    text: str
    time: datetime | None = None
    needs_someone: bool = False  # it won't clear by itself, so nothing after it can be forecast


@dataclass(eq=False, slots=True)
class DueRun:
    subject: Subject
    due: DueTime
    needs: Sequence["DueRun"] = ()
    impossible: Holdup | None = None  # something that it waits for will never come

    # From history
    attempt: Attempt | None = None  # the latest
    success: Attempt | None = None  # the first
    missing_files: Sequence[str] = ()
    skip_reason: str = ""  # why it will be skipped, if it has no run yet
    held_until: datetime | None = None  # by Pause all
    ahead: "DueRun | None" = None  # an earlier run of its own that has the turn
    replacement: "DueRun | None" = None  # the later run that is to cover its skip

    # Worked out by `estimates`. Where history is too short, the times are only the earliest that are possible.
    start: datetime | None = None
    finish: datetime | None = None
    critical: "DueRun | None" = None  # the run that decides when it starts
    holdup: Holdup | None = None
    unmeasured: Subject | None = None  # one on its way here that has too little history
    overdue: timedelta = NO_TIME  # by how much a file or a run on its way here is later than usual
    standing: Standing | None = None  # None if it has no deadline

    @property
    def status(self) -> str:
        if self.success and self.success.due_at != self.due.at:
            return MADE_GOOD
        shown = self.success or self.attempt
        return shown.status if shown else COMING

    @property
    def run_id(self) -> int | None:
        shown = self.success or self.attempt
        return shown.id if shown else None

    @property
    def is_stuck(self) -> bool:
        return bool(self.holdup and self.holdup.needs_someone)

    @property
    def finish_or_due(self) -> datetime:
        return self.finish or self.due.at

    @property
    def expected_finish(self) -> datetime | None:
        return None if self.success or self.is_stuck or self.unmeasured else self.finish

    @property
    def slack(self) -> timedelta | None:
        """From its finish, real or expected, to its deadline."""
        finish = self.finish if self.success else self.expected_finish
        return self.due.deadline_at - finish if finish and self.due.deadline_at else None

    def critical_path(self) -> Iterator["DueRun"]:
        """From this run back. An edit can leave two runs waiting for each other."""
        run: DueRun | None = self
        seen = set()
        while run and run not in seen:
            seen.add(run)
            yield run
            run = run.critical
