"""Times of day in words, as a regular interval where they form one."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from console.common.wording import counted
from schedules.recurrence.clock import DAY, HOUR, MINUTE
from schedules.recurrence.fields import clock_text
from schedules.recurrence.wording.words import common_step, consecutive, each, every_nth, joined, spans

FEW = 4
READABLE = 12


class TimesText(NamedTuple):
    text: str
    repeats: bool = False  # “Every 10 minutes” opens a sentence, while “at 06:00” follows the days.
    all_day: bool = False  # If so, “every day” goes without saying.


def times_text(times: Collection[int], *, daily: bool) -> TimesText:
    """If the rule is `daily`, an interval may run on past midnight."""
    ordered = sorted(times)
    if len(ordered) < FEW or (len(ordered) == FEW and ordered[1] - ordered[0] >= HOUR):
        return TimesText(_at(ordered))
    gaps = [(later - time) % DAY for time, later in pairwise([*ordered, ordered[0]])]
    if len(set(gaps)) == 1:
        return TimesText(_round_the_clock(ordered[0], gaps[0]), repeats=True, all_day=True)
    if daily and gaps[-1] < max(gaps) and gaps.count(gaps[-1]) == len(gaps) - 1:
        turn = gaps.index(max(gaps)) + 1
        if gaps[turn - 1] > 2 * gaps[-1]:
            return TimesText(_rhythm(ordered[turn:] + [time + DAY for time in ordered[:turn]]), repeats=True)
    pieces = list(_pieces(ordered))
    rhythms, odd = [_rhythm(piece) for piece in pieces if piece[1:]], [piece[0] for piece in pieces if not piece[1:]]
    if 0 < len(rhythms) <= 3 and len(odd) <= FEW:
        step = rhythms[0].partition("from ")[0]
        if all(rhythm.startswith(step) for rhythm in rhythms):
            rhythms[1:] = [rhythm.removeprefix(step) for rhythm in rhythms[1:]]
        return TimesText(joined([*rhythms, _at(odd)] if odd else rhythms), repeats=True)
    hours, offsets = {time // HOUR for time in ordered}, {time % HOUR for time in ordered}
    if len(ordered) <= READABLE:
        return TimesText(_at(ordered))
    if len(hours) * len(offsets) == len(ordered) and len(offsets) <= READABLE:
        if len(hours) == 24:
            return TimesText(f"every hour {past(offsets)}", repeats=True, all_day=True)
        if common_step(hours) > 1 and len(hours) > 3:
            return TimesText(f"{past(offsets)}, {during(hours)}", repeats=True)
        return TimesText(f"every hour {past(offsets)}, {during(hours)}", repeats=True)
    return TimesText(f"at {len(ordered):,} set times between {clock_text(ordered[0])} and {clock_text(ordered[-1])}")


def past(offsets: Collection[int]) -> str:
    """Where in the hour, given in seconds."""
    if set(offsets) == {0}:
        return "on the hour"
    if any(offset % MINUTE for offset in offsets):
        return f"at {joined(f'{offset // MINUTE} min {offset % MINUTE} s' for offset in sorted(offsets))} past"
    minutes = [offset // MINUTE for offset in offsets]
    return f"at {counted(minutes[0], 'minute') if len(minutes) == 1 else f'{joined(spans(minutes))} minutes'} past"


def during(hours: Collection[int]) -> str:
    if len(hours) > 3 and (step := common_step(hours)) > 1:
        return f"in {every_nth(step, 'hour')} from {min(hours):02}:00 to {max(hours):02}:59"
    return "from " + joined(f"{run[0]:02}:00 to {run[-1]:02}:59" for run in consecutive(hours))


def _at(times: Sequence[int]) -> str:
    return f"at {joined(map(clock_text, times))}"


def _round_the_clock(first: int, step: int) -> str:
    if step == HOUR:
        return f"every hour {past([first])}"
    return f"{each(step)}, counted from {clock_text(first)}" if first >= MINUTE else each(step)


def _rhythm(times: Sequence[int]) -> str:
    return f"{each(times[1] - times[0])} from {clock_text(times[0])} to {clock_text(times[-1] % DAY)}"


def _pieces(times: Sequence[int]) -> Iterator[Sequence[int]]:
    """Splits the times into evenly spaced runs and odd ones out."""
    start = 0
    while start < len(times):
        stop = start + 2
        while stop < len(times) and times[stop] - times[stop - 1] == times[start + 1] - times[start]:
            stop += 1
        stop = stop if stop - start >= FEW else start + 1
        yield times[start:stop]
        start = stop
