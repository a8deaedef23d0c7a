"""Divides a schedule's due times into runs and skipped stretches, leaving none out. No database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from console.common.times import SECOND, iso
from runs.policies import timing
from runs.policies.skip_reasons import OUTAGE, OVERLAP, SkipReason, requested
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """One due time to run, or with a skip reason, a stretch that is skipped."""

    first: datetime
    last: datetime
    covers: int = 1
    skip_reason: SkipReason | None = None
    catch_up: bool = False


class DueTimes:
    """The due times from `first`, which is one whether or not a rule gives it, up to and including `through`."""

    def __init__(self, timetable: Timetable, first: datetime, through: datetime) -> None:
        self.timetable, self.first, self.through = timetable, first, through
        second = timetable.first_from(first + SECOND)
        self.is_single = second is None or second > through
        self.following = second if self.is_single else timetable.first_from(through.replace(microsecond=0) + SECOND)

    def newest(self, most: int) -> list[datetime]:
        if self.is_single:
            return [self.first]
        return [self.first, *self.timetable.latest(self.first + SECOND, self.through, most)][-most:]

    def stretch(self, start: datetime, end: datetime, skip_reason: SkipReason) -> Iterator[HistoryEntry]:
        """The one entry for the due times from `start` to `end`, if there are any."""
        if start > end or (self.is_single and start > self.first):
            return
        opening = [self.first] if start <= self.first else []
        start = max(start, self.first + SECOND)
        count = 0 if self.is_single or start > end else self.timetable.count(start, end)
        rest = [self.timetable.first_from(start) or start, *self.timetable.latest(start, end, 1)] if count else []
        if ends := opening + rest:
            yield HistoryEntry(ends[0], ends[-1], len(opening) + count, skip_reason)


def divide(
    due: DueTimes,
    definition: Definition,
    *,
    skip_reason: SkipReason | None,
    skips: Mapping[str, str],
    ahead: timing.Ahead,
    now: datetime,
) -> list[HistoryEntry]:
    """Entries, in order, that cover each due time once. With a reason, such as a pause, none of them runs.

    A time that someone asked to skip is never part of another stretch, whose latest time may yet be run.
    """
    singles = list(_asked_to_skip(due, skips))
    if not skip_reason:
        singles += _not_missed(due, definition, skips, ahead, now)
    entries: list[HistoryEntry] = []
    start = due.first
    for single in sorted(singles, key=lambda entry: entry.first):
        entries += due.stretch(start, single.first - SECOND, skip_reason or OUTAGE)
        if single.skip_reason and entries and entries[-1].skip_reason == single.skip_reason:
            entries[-1] = replace(entries[-1], last=single.last, covers=entries[-1].covers + 1)
        else:
            entries.append(single)
        start = single.first + SECOND
    return [*entries, *due.stretch(start, due.through, skip_reason or OUTAGE)]


def _asked_to_skip(due: DueTimes, skips: Mapping[str, str]) -> Iterator[HistoryEntry]:
    for text, who in skips.items():
        if due.first <= (time := datetime.fromisoformat(text)) <= due.through:
            yield from due.stretch(time, time, requested(who))


def _not_missed(
    due: DueTimes, definition: Definition, skips: Mapping[str, str], ahead: timing.Ahead, now: datetime
) -> Iterator[HistoryEntry]:
    """The due times that run, or that would but for an overlap."""
    times = due.newest(timing.lookback(definition.missed) + len(skips))
    if skips:
        times = [time for time in times if iso(time) not in skips]
    catch_ups, on_time = timing.split_missed(definition.missed, times, now)
    for time in catch_ups:
        ahead = ahead.with_one_more(catch_up=True)
        yield HistoryEntry(time, time, catch_up=True)
    for time in on_time:
        if timing.admits(definition.overlap, ahead):
            ahead = ahead.with_one_more(catch_up=False)
            yield HistoryEntry(time, time)
        else:
            yield HistoryEntry(time, time, skip_reason=OVERLAP)
