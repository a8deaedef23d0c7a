"""The times at which a schedule was due, computed from its revisions alone, independently of run history."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import accumulate, chain, islice, takewhile
from typing import NamedTuple

from console.common.times import MICROSECOND
from schedules.models import ON, Revision
from schedules.recurrence.timetable import Timetable
from schedules.timetables import timetable_from

MAX_SHARED = 32  # times, which is a month of a daily schedule


class RevisionPeriod(NamedTuple):
    """The part of the period in which one revision is in force, with both ends included."""

    revision: Revision
    start: datetime
    end: datetime

    def times(self) -> Iterator[datetime]:
        opening, start = self._run_on_start()
        return chain(opening, takewhile(self.end.__ge__, self._timetable.times_from(start)))

    def total(self) -> int:
        opening, start = self._run_on_start()
        return len(opening) + (self._timetable.count(start, self.end) if start <= self.end else 0)

    def newest(self) -> list[datetime]:
        opening, start = self._run_on_start()
        return (self._timetable.latest(start, self.end, 1) if start <= self.end else []) or opening

    @property
    def _timetable(self) -> Timetable:
        return timetable_from(self.revision, self.start)

    def _run_on_start(self) -> tuple[list[datetime], datetime]:
        """The run on start, if it falls here, and the time from which the rules take over."""
        if self.revision.runs_on_start and self.start == self.revision.since:
            return [self.start], self.start + MICROSECOND
        return [], self.start


class Stretch(NamedTuple):
    """Consecutive due times."""

    first: datetime
    last: datetime
    times: int


class ExpectedTimes:
    """The due times of one integration on one runtime. The revisions are in order, and the last has no end."""

    def __init__(self, revisions: Sequence[Revision], states: Sequence[str] = ON) -> None:
        ends = [*(revision.since - MICROSECOND for revision in revisions[1:]), datetime.max.replace(tzinfo=UTC)]
        ends = list(accumulate(reversed(ends), min))[::-1]  # one that follows a wrong clock begins before earlier ones
        self._spans = [
            RevisionPeriod(revision, revision.since, end)
            for revision, end in zip(revisions, ends, strict=False)
            if revision.state in states and revision.since <= end
        ]

    @cached_property
    def has_deadlines(self) -> bool:
        return any("deadline" in span.revision.definition for span in self._spans)

    def between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        return chain.from_iterable(map(RevisionPeriod.times, self.periods(start, end)))

    def all_between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """For a caller that wants every one, of many schedules. Those that share this object share the first few."""
        first = _first_times(self, start, end)
        return chain(first, self.between(first[-1] + MICROSECOND, end)) if len(first) == MAX_SHARED else iter(first)

    def stretch(self, start: datetime, end: datetime) -> Stretch | None:
        """Counted without listing them, so a year's pause of a schedule that is due every second is quick."""
        if (first := next(self.between(start, end), None)) is None:
            return None
        return Stretch(first, self.last(start, end) or first, sum(span.total() for span in self.periods(start, end)))

    def last(self, start: datetime, end: datetime) -> datetime | None:
        return next((time for span in reversed(list(self.periods(start, end))) for time in span.newest()), None)

    def periods(self, start: datetime, end: datetime) -> Iterator[RevisionPeriod]:
        """The part of this period in which each revision is in force."""
        for span in self._spans[bisect_left(self._spans, start, key=lambda span: span.end) :]:
            if max(span.start, start) > end:
                return
            yield RevisionPeriod(span.revision, max(span.start, start), min(span.end, end))


@lru_cache(maxsize=2048)
def _first_times(expected: ExpectedTimes, start: datetime, end: datetime) -> tuple[datetime, ...]:
    return tuple(islice(expected.between(start, end), MAX_SHARED))
