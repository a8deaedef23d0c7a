"""A compiled schedule, which answers when it fires."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo

from schedules.recurrence import clock
from schedules.recurrence.calendars.business_days import MONDAY_TO_FRIDAY, BusinessDays
from schedules.recurrence.definition import Definition
from schedules.recurrence.occurrences import Occurrences
from schedules.recurrence.patterns import Anchor
from schedules.recurrence.rules.ical.alignment import shared_second


class Timetable:
    """Cheap to make and safe to share between threads. It takes aware times, and gives them in UTC.

    `run_on_start` is left to the caller, as that run belongs to the act of starting and not to the rules.
    Unless they are `aligned`, iCal rules count from the very second of the start, as they do from From.
    """

    __slots__ = ("occurrences", "zone")

    def __init__(
        self,
        definition: Definition,
        started_at: datetime,
        *,
        runtime_zone: tzinfo = UTC,
        business_days: BusinessDays | None = None,
        aligned: bool = True,
    ) -> None:
        self.zone = zone = definition.zone(runtime_zone)
        start = definition.from_.replace(tzinfo=zone) if definition.from_ else started_at.astimezone(zone)
        wall = start.replace(tzinfo=None, microsecond=0, fold=0)
        second = shared_second(definition.recurs, wall) if aligned and not definition.from_ else None
        anchor = Anchor(wall, clock.instant_of(start), zone, business_days or MONDAY_TO_FRIDAY, second)
        until = clock.instant_of(definition.until.replace(tzinfo=zone)) if definition.until else None
        patterns = [pattern for rule in definition.rules for pattern in rule.patterns(anchor)]
        self.occurrences = Occurrences(patterns, anchor, definition.on_closed_day, until)

    def first_from(self, time: datetime) -> datetime | None:
        """The first time at or after this one."""
        return next(self.times_from(time), None)

    def times_from(self, time: datetime) -> Iterator[datetime]:
        return map(clock.time_at, self.occurrences.instants(clock.rounded_up(time), self.occurrences.last))

    def count(self, start: datetime, end: datetime) -> int:
        """How many times fall from `start` to `end`, both included."""
        return self.occurrences.count(clock.rounded_up(start), clock.instant_of(end))

    def counts_between(self, edges: Sequence[datetime]) -> dict[int, tuple[datetime, int]]:
        """The first time and the count from each edge up to the next, by the edge's index, where there are any."""
        found = self.occurrences.counts_between([clock.rounded_up(edge) for edge in edges])
        return {index: (clock.time_at(first), count) for index, (first, count) in found.items()}

    def latest(self, start: datetime, end: datetime, n: int) -> list[datetime]:
        """The newest `n` of those times, oldest first."""
        newest = self.occurrences.newest(clock.rounded_up(start), clock.instant_of(end), n)
        return [clock.time_at(instant) for instant in reversed(newest)]
