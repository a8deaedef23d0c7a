"""The fields of cron and of Boomi's Advanced schedule: `*`, lists, ranges and steps."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from schedules.recurrence.fields import MONTHS, quoted
from schedules.recurrence.wording.days import short_month_notes
from schedules.recurrence.wording.words import every, joined

_ITEM = re.compile(r"(?:\*|(\w{1,12})(?:-(\w{1,12}))?)(?:/(\d{1,9}))?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Scale:
    """The values that one field can take."""

    label: str
    low: int
    high: int
    names: Mapping[str, int] = field(default_factory=dict)
    legend: str = ""

    def read(self, text: str) -> tuple[int, ...]:
        return _read(self, text)

    def narrowed(self, text: str) -> tuple[int, ...]:
        """The values, or none if the field matches all of them."""
        values = self.read(text)
        return values if len(values) <= self.high - self.low else ()

    def item(self, text: str) -> range:
        if not (match := _ITEM.fullmatch(text)):
            raise ValueError(
                f"{self.label}: {quoted(text)} can't be read. Use *, a number, a list such as {self.low},{self.high}, "
                f"a range such as {self.low}-{self.high}, or a step such as */2."
            )
        start, end, step = match.groups()
        first = self._number(start) if start else self.low
        last = self._number(end) if end else self.high if step or not start else first
        if last < first and last == self.names.get("SUN"):
            # Sunday starts the week, but MON-SUN can only mean the Sunday that ends it.
            return range(first, self.low + 8, self._step(step))
        if last < first:
            raise ValueError(
                f"{self.label}: the range {quoted(text)} runs backwards. Write it as {first}-{self.high},"
                f"{self.low}-{last}."
            )
        return range(first, last + 1, self._step(step))

    def _step(self, text: str | None) -> int:
        if text and not int(text):
            raise ValueError(f"{self.label}: the step after / must be from 1 to {self.high - self.low + 1}.")
        return int(text or 1)

    def _number(self, text: str) -> int:
        number = int(text) if text.isdigit() else self.names.get(text)
        if number is None or not self.low <= number <= self.high:
            raise ValueError(f"{self.label} must be from {self.low} to {self.high}{self.legend}, not {quoted(text)}.")
        return number


def items(text: str) -> list[str]:
    return "".join(text.upper().split()).split(",")


@lru_cache(maxsize=4096)
def _read(scale: Scale, text: str) -> tuple[int, ...]:
    values = {value for item in set(items(text)) for value in scale.item(item)}
    if "SUN" in scale.names:
        values = {scale.low + (value - scale.low) % 7 for value in values}
    return tuple(sorted(values))


MINUTES = Scale("Minutes", 0, 59)
HOURS = Scale("Hours", 0, 23)
DAYS_OF_MONTH = Scale("Days of the month", 1, 31)
MONTHS_OF_YEAR = Scale("Months", 1, 12, MONTHS)


def field_notes(minutes: str, hours: str, month_days: str, months: str) -> Iterator[str]:
    """The likely mistakes that cron and Boomi's fields have in common."""
    for scale, text, unit, period in (
        (MINUTES, minutes, "minute", "hour"),
        (HOURS, hours, "hour", "day"),
        (DAYS_OF_MONTH, month_days, "day", "month"),
        (MONTHS_OF_YEAR, months, "month", "year"),
    ):
        first, *others = items(text)
        values = scale.item(first)
        to_the_end = values.stop > scale.high
        if not others and values.step > 1 and to_the_end and (scale.high - scale.low + 1) % values.step:
            shown = joined(values) if len(values) <= 6 else f"{values[0]}, {values[1]} … {values[-1]}"
            yield (
                f"{quoted(first)} is not {every(values.step, unit)}: it starts again each {period}, and gives {unit}"
                f"{'s' if values[1:] else ''} {shown}. For {every(values.step, unit)}, use a Simple or iCal rule."
            )
    if not MINUTES.narrowed(minutes) and HOURS.narrowed(hours):
        yield "With * for the minutes, it runs in every minute of those hours. For one run in each, set them to 0."
    if len(chosen := DAYS_OF_MONTH.narrowed(month_days)) <= 6:
        yield from short_month_notes(chosen, MONTHS_OF_YEAR.narrowed(months), clamped=False)
