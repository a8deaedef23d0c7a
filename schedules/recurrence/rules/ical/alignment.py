"""Where iCal rules count from in a schedule without From, so that the minute of starting can't make them clash."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from schedules.recurrence.clock import MINUTE
from schedules.recurrence.patterns import Anchor, TimeGrid
from schedules.recurrence.rules.ical.expansion import lacks_days, with_zeros
from schedules.recurrence.rules.ical.reading import UNITS, Recur


def aligned(recur: Recur, anchor: Anchor) -> Anchor:
    """The anchor with the wall time that this rule counts from."""
    if anchor.shared_second is None:
        return anchor
    recur = with_zeros(recur)
    if has_window(recur):
        hour, minute, second = (min(part, default=0) for part in (recur.byhour, recur.byminute, recur.bysecond))
        return anchor._replace(wall=anchor.wall.replace(hour=hour, minute=minute, second=second))
    if recur.bysecond:
        return anchor
    return anchor._replace(wall=anchor.wall + timedelta(seconds=(anchor.shared_second - anchor.wall.second) % MINUTE))


def has_window(recur: Recur) -> bool:
    """Whether it steps through the day, and runs only where a step lands on a time that it names."""
    if recur.interval == 1:
        return False
    limits = {
        "HOURLY": recur.byhour,
        "MINUTELY": recur.byhour or recur.byminute,
        "SECONDLY": recur.byhour or recur.byminute or recur.bysecond,
    }
    return bool(limits.get(recur.freq))


def shared_second(recurs: Sequence[Recur], start: datetime) -> int:
    """The second past the minute for rules that name none: that of the other rules, or else the start's."""
    return min((second for recur in recurs for second in with_zeros(recur).bysecond), default=start.second)


def follows_start(recur: Recur) -> bool:
    """Whether the moment of starting affects its times."""
    return bool(recur.total or recur.interval > 1 or lacks_days(recur)) or not _names_its_times(with_zeros(recur))


def times_from_any_start(recur: Recur, second: int) -> int:
    """Every time of day that it could have, given the shared second."""
    recur = with_zeros(recur)
    drifts = recur.freq == "SECONDLY" and recur.interval % MINUTE
    seconds = recur.bysecond or (range(60) if drifts else (second,))
    return TimeGrid(recur.byhour or range(24), recur.byminute or range(60), seconds).times()


def _names_its_times(recur: Recur) -> bool:
    return bool(
        recur.bysecond and (recur.byminute or recur.freq == "MINUTELY") and (recur.byhour or recur.freq in UNITS)
    )
