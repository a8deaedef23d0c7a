"""Repeating interval, as IBM App Connect has it: the one kind that counts elapsed time and not the wall clock."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator

from console.common.times import EPOCH
from schedules.recurrence import bits, clock, days
from schedules.recurrence.clock import DAY, HOUR, MINUTE, Transition
from schedules.recurrence.fields import WEEKDAY_CODES, OneOrMore, Weekday, any_case, weekday_numbers, within
from schedules.recurrence.patterns import Anchor, Pattern, all_day
from schedules.recurrence.rules.base import RecurrenceRule
from schedules.recurrence.wording import words
from schedules.recurrence.wording.days import every_weekday
from schedules.recurrence.wording.phrases import Phrase
from schedules.recurrence.wording.times import TimesText

_UNIX_EPOCH = clock.instant_of(EPOCH)
_singular = BeforeValidator(lambda unit: unit.removesuffix("s") if isinstance(unit, str) else unit)


class Elapsed(Pattern):
    __slots__ = ("_anchor", "_step", "_weekdays")

    def __init__(self, anchor: Anchor, step: int, weekdays: tuple[int, ...]) -> None:
        super().__init__(all_hours=step <= HOUR)
        self._anchor = anchor
        self._step = step
        self._weekdays = weekdays

    @property
    def elapsed_step(self) -> int:
        return self._step

    def _days(self, year: int) -> int:
        chosen = days.matching(weekdays=self._weekdays)(year)
        if self._step <= DAY:
            return chosen
        # Such a step passes over days. Leaving them out here keeps a search of many years short.
        whole, anchor = days.of_year(year), self._anchor
        if len(self._weekdays) == 7:
            landed = (datetime.fromtimestamp(instant - _UNIX_EPOCH, anchor.zone) for instant in self._steps(whole))
            return bits.of(time.toordinal() - whole.start for time in landed)
        # The same weekdays are reached each week, except at the start and where the clocks change.
        upsets = [anchor.day, *clock.changes(anchor.zone, year - 1), *clock.changes(anchor.zone, year)]
        odd = (days.between(day, day + 12, year) for day in upsets)
        return chosen & (days.matching(weekdays=self._weekdays_reached())(year) | bits.union(odd))

    def _weekdays_reached(self) -> list[int]:
        reached = []
        for start in self._weekdays:
            if (start - 1) % 7 not in self._weekdays:
                length = next(n for n in range(7) if (start + n) % 7 not in self._weekdays)
                reached += [(start + elapsed // DAY) % 7 for elapsed in range(0, length * DAY, self._step)]
        return reached

    def times(self, day: int) -> int:
        return bits.union(
            self._seconds(day, stretch, day * DAY - offset)
            for stretch, offset in clock.stretches(day, self._anchor.zone)
        )

    def placed(self, day: int, change: Transition) -> int:
        stretches = clock.stretches(day, self._anchor.zone)
        return bits.union(self._seconds(day, stretch, change.base) for stretch, _ in stretches)

    def count_on(self, year: int, chosen: int) -> int:
        return sum(len(self._steps(run)) for run in self._runs(year, chosen))

    def _runs(self, year: int, chosen: int) -> Iterator[range]:
        """The unbroken runs among some days."""
        edges = days.listed(year, chosen ^ chosen << 1)
        return map(range, edges, edges)

    def _steps(self, run: range) -> range:
        zone = self._anchor.zone
        return self._steps_in(run.start, range(clock.midnight(run.start, zone), clock.midnight(run.stop, zone)))

    def _steps_in(self, day: int, instants: range) -> range:
        first = self._first(day)
        return range(max(first, instants.start + (first - instants.start) % self._step), instants.stop, self._step)

    def _seconds(self, day: int, stretch: range, base: int) -> int:
        if not (steps := self._steps_in(day, stretch)):
            return 0
        return bits.below(all_day(1, self._step), steps.stop - steps.start) << steps.start - base

    def _first(self, day: int) -> int:
        """The first instant to fire in the unbroken run of chosen days that holds this one."""
        anchor, start = self._anchor, day
        if len(self._weekdays) < 7:
            while self._is_chosen(start - 1):
                start -= 1
        if len(self._weekdays) == 7 or start <= anchor.day:
            return anchor.instant + self._step
        restarts = any(map(self._is_chosen, range(anchor.day, start)))
        return clock.midnight(start, anchor.zone) + (0 if restarts else self._step)

    def _is_chosen(self, day: int) -> bool:
        return days.weekday_of(day) in self._weekdays


class Interval(RecurrenceRule):
    kind: Literal["interval"]
    every: Annotated[int, within(1, 100_000)]
    unit: Annotated[Literal["minute", "hour"], _singular, any_case]
    weekdays: OneOrMore[Weekday] | None = None

    @property
    def seconds(self) -> int:
        return self.every * (HOUR if self.unit == "hour" else MINUTE)

    @property
    def weekday_numbers(self) -> tuple[int, ...]:
        return weekday_numbers(self.weekdays or WEEKDAY_CODES)

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        return [Elapsed(anchor, self.seconds, self.weekday_numbers)]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        worded = TimesText(words.every(self.every, self.unit), repeats=True, all_day=True)
        return [Phrase(every_weekday(self.weekday_numbers), worded=worded)]

    def notes(self, start: datetime) -> Iterator[str]:
        if len(self.weekday_numbers) < 7:
            yield "After each break of a day or more, the interval starts again with a run at 00:00."
