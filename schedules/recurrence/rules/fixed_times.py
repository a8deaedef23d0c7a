"""Fixed times, which IBM App Connect calls Calendar: a set point in each hour, day, week, month or year."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import model_validator

from schedules.recurrence import days
from schedules.recurrence.fields import WEEKDAY_CODES, DayOfMonth, Month, Weekday, any_case, fault, within
from schedules.recurrence.patterns import Anchor, Fixed, Pattern, TimeGrid
from schedules.recurrence.rules.base import RecurrenceRule
from schedules.recurrence.wording.days import on_days, short_month_notes
from schedules.recurrence.wording.phrases import Phrase

FIELDS = {
    "hour": ("minute",),
    "day": ("hour", "minute"),
    "week": ("weekday", "hour", "minute"),
    "month": ("day", "hour", "minute"),
    "year": ("month", "day", "hour", "minute"),
}


class FixedTimes(RecurrenceRule):
    kind: Literal["calendar"]
    every: Annotated[Literal["hour", "day", "week", "month", "year"], any_case]
    minute: Annotated[int, within(0, 59)] | None = None
    hour: Annotated[int, within(0, 23)] | None = None
    weekday: Weekday | None = None
    day: DayOfMonth | None = None
    month: Month | None = None

    @model_validator(mode="after")
    def _fields_suit_the_period(self) -> Self:
        for field in ("month", "day", "weekday", "hour"):
            given, wanted = getattr(self, field) is not None, field in FIELDS[self.every]
            if given and not wanted:
                raise fault(field, f"A rule that runs every {self.every} has no {field}. Remove it.")
            if wanted and not given and field != "hour":
                raise fault(field, f"A rule that runs every {self.every} needs its {field}.")
        return self

    @property
    def grid(self) -> TimeGrid:
        return TimeGrid(range(24) if self.every == "hour" else (self.hour or 0,), (self.minute or 0,), (0,))

    @property
    def weekdays(self) -> list[int]:
        return [WEEKDAY_CODES.index(self.weekday)] if self.weekday else []

    @property
    def months(self) -> list[int]:
        return [self.month] if self.month else []

    @property
    def follows_start(self) -> bool:
        return False

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        chosen = days.matching(months=self.months, weekdays=self.weekdays)
        return [Fixed.on_grid(days.both(chosen, days.nth_of_month([self.day])) if self.day else chosen, self.grid)]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        chosen = on_days(weekdays=self.weekdays, month_days=[self.day] if self.day else [], months=self.months)
        return [Phrase(chosen, self.grid.listed())]

    def notes(self, start: datetime) -> Iterator[str]:
        return short_month_notes([self.day] if self.day else [], self.months, clamped=True)
