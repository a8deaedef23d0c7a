"""Why a due time does not run, in the words that history shows. `run_as` has the reasons about access."""

from typing import NamedTuple

from runs.models import Cause
from schedules.models import Schedule


class SkipReason(NamedTuple):
    cause: Cause
    reason: str


OUTAGE = SkipReason(Cause.OUTAGE, "Missed during an outage: Tickwell was not running when this fell due.")
OVERLAP = SkipReason(Cause.OVERLAP, "Skipped to avoid an overlap: an earlier run had not finished.")


def requested(who: str) -> SkipReason:
    return SkipReason(Cause.REQUEST, f"{who} asked to skip this run.")


def paused(schedule: Schedule) -> SkipReason:
    why = f": {schedule.pause_reason}" if schedule.pause_reason else "."
    return SkipReason(Cause.PAUSE, f"The schedule was paused{why}")


def all_paused(why: str) -> SkipReason:
    return SkipReason(Cause.HOLD, f"All schedules were paused: {why}")
