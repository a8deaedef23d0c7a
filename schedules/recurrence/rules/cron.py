"""Five-field Unix cron."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import field_validator

from schedules.recurrence import days
from schedules.recurrence.fields import WEEKDAYS, quoted
from schedules.recurrence.patterns import Anchor, Fixed, Pattern, TimeGrid
from schedules.recurrence.rules.base import Expression, RecurrenceRule
from schedules.recurrence.rules.ranges import DAYS_OF_MONTH, HOURS, MINUTES, MONTHS_OF_YEAR, Scale, field_notes
from schedules.recurrence.wording.days import on_days
from schedules.recurrence.wording.phrases import Phrase

DAYS_OF_WEEK = Scale(
    "Days of the week", 0, 7, {name: (day + 1) % 7 for name, day in WEEKDAYS.items()}, " (0 and 7 are Sunday)"
)
SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class CronFields(NamedTuple):
    """The parsed fields. A day field that matches every day is empty."""

    fields: list[str]
    grid: TimeGrid
    month_days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    either_day: bool


def _fields(expression: str) -> list[str]:
    text = expression.strip().lower()
    if text == "@reboot":
        raise ValueError("@reboot is not a time. Choose “Also run when first switched on” instead.")
    if text.startswith("@") and text not in SHORTHANDS:
        raise ValueError(f"There is no cron shorthand {quoted(text)}. Use one of {', '.join(SHORTHANDS)}.")
    fields = SHORTHANDS.get(text, text).split()
    if len(fields) != 5:
        raise ValueError(
            f"A cron expression has five fields (minute, hour, day of the month, month, day of the week), as in "
            f"30 6 * * MON-FRI. This has {len(fields)}."
            + (" Leave out any seconds, year or command, and spaces after commas." if len(fields) > 5 else "")
        )
    return fields


@lru_cache(maxsize=4096)
def _read(expression: str) -> CronFields:
    fields = minute, hour, month_day, month, weekday = _fields(expression)
    grid = TimeGrid(minutes=MINUTES.read(minute), hours=HOURS.read(hour), seconds=(0,))
    month_days, months = DAYS_OF_MONTH.narrowed(month_day), MONTHS_OF_YEAR.narrowed(month)
    weekdays = tuple((number - 1) % 7 for number in DAYS_OF_WEEK.read(weekday))
    weekdays = weekdays if len(weekdays) < 7 else ()
    either_day = not (month_day.startswith("*") or weekday.startswith("*"))
    if either_day and not (month_days and weekdays):
        return CronFields(fields, grid, (), months, (), either_day=False)
    return CronFields(fields, grid, month_days, months, weekdays, either_day)


class Cron(RecurrenceRule):
    kind: Literal["cron"]
    expression: Expression

    @field_validator("expression")
    @classmethod
    def _readable(cls, text: str) -> str:
        _read(text)
        return text

    @property
    def characters(self) -> int:
        return len(self.expression)

    @property
    def follows_start(self) -> bool:
        return False

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        _, grid, month_days, months, weekdays, either_day = _read(self.expression)
        by_date = days.matching(months=months, month_days=month_days)
        by_weekday = days.matching(months=months, weekdays=weekdays)
        return [Fixed.on_grid((days.either if either_day else days.both)(by_date, by_weekday), grid)]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        _, grid, month_days, months, weekdays, either_day = _read(self.expression)
        if either_day:
            chosen = f"{on_days(weekdays=weekdays, months=months)} and {on_days(month_days=month_days, months=months)}"
        else:
            chosen = on_days(weekdays=weekdays, month_days=month_days, months=months)
        return [Phrase(chosen, grid.listed())]

    def notes(self, start: datetime) -> Iterator[str]:
        reading = _read(self.expression)
        yield from field_notes(*reading.fields[:4])
        if reading.either_day:
            yield "With both day fields set, cron runs on a day that matches either. To need both, use an iCal rule."
        elif reading.month_days and reading.weekdays:
            yield "One of the day fields starts with *, so cron runs only on a day that matches both."
