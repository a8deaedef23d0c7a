"""The catch-up and overlap policies: what to do about a due time that was missed, or that finds a run still going."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

GRACE = timedelta(minutes=1)  # a time noticed later than this was missed
MAX_CATCH_UPS = 1000


class Ahead(NamedTuple):
    """What is ahead of a new due time in its deployment's sequence."""

    busy: bool = False
    due_time_waiting: bool = False

    def with_one_more(self, *, catch_up: bool) -> "Ahead":
        return Ahead(busy=True, due_time_waiting=self.due_time_waiting or (self.busy and not catch_up))


def lookback(missed: str) -> int:
    """How many of the newest due times `split_missed` needs to see: its catch-ups, and one for each second of grace."""
    return (MAX_CATCH_UPS if missed == "all" else 1) + GRACE.seconds + 1


def split_missed(
    missed: str, times: Sequence[datetime], now: datetime
) -> tuple[Sequence[datetime], Sequence[datetime]]:
    """The times to run as catch-ups, and those that are on time. Any other is skipped."""
    late = [time for time in times if now - time > GRACE]
    on_time = times[len(late) :]
    if missed == "all":
        return late[-MAX_CATCH_UPS:], on_time
    if missed == "latest" and late:
        return times[-1:], []
    return [], on_time


def admits(overlap: str, ahead: Ahead) -> bool:
    """Whether a due time that is on time joins the sequence. Catch-ups, retries and submitted runs always do."""
    return not ahead.busy or (overlap == "wait" and not ahead.due_time_waiting)
