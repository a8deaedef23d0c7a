"""Boomi's Advanced schedule: six fields, all of which must match."""

from typing import Literal

from pydantic import ValidationInfo, field_validator

from schedules.recurrence import days
from schedules.recurrence.fields import WEEKDAYS
from schedules.recurrence.patterns import Anchor, Fixed, Grid, Pattern
from schedules.recurrence.rules.base import Expression, Rule
from schedules.recurrence.rules.ranges import DAYS_OF_MONTH, HOURS, MINUTES, MONTHS_OF_YEAR, Scale

DAYS_OF_WEEK = Scale(
    "Days of the week", 1, 7, {name: (day + 1) % 7 + 1 for name, day in WEEKDAYS.items()}, " (1 is Sunday)"
)
YEARS = Scale("Years", 1970, days.LAST_YEAR)
SCALES = {
    "minutes": MINUTES,
    "hours": HOURS,
    "days_of_week": DAYS_OF_WEEK,
    "days_of_month": DAYS_OF_MONTH,
    "months": MONTHS_OF_YEAR,
    "years": YEARS,
}


class Advanced(Rule):
    kind: Literal["advanced"]
    minutes: Expression = "*"
    hours: Expression = "*"
    days_of_week: Expression = "*"
    days_of_month: Expression = "*"
    months: Expression = "*"
    years: Expression = "*"

    @field_validator(*SCALES)
    @classmethod
    def _readable(cls, text: str, info: ValidationInfo) -> str:
        SCALES[str(info.field_name)].read(text)
        return text

    @property
    def characters(self) -> int:
        return sum(len(getattr(self, name)) for name in SCALES)

    @property
    def grid(self) -> Grid:
        return Grid(HOURS.read(self.hours), MINUTES.read(self.minutes), (0,))

    @property
    def day_parts(self) -> dict[str, tuple[int, ...]]:
        return {
            "weekdays": tuple((number - 2) % 7 for number in DAYS_OF_WEEK.narrowed(self.days_of_week)),
            "month_days": DAYS_OF_MONTH.narrowed(self.days_of_month),
            "months": MONTHS_OF_YEAR.narrowed(self.months),
        }

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        chosen = days.matching(**self.day_parts, numbered=())
        if years := YEARS.narrowed(self.years):
            chosen = days.both(days.in_years(years), chosen)
        return [Fixed.on_grid(chosen, self.grid)]
