"""Boomi's Advanced schedule: six fields, all of which must match."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import ValidationInfo, field_validator

from console.common.errors import Problem
from schedules.recurrence import days
from schedules.recurrence.fields import WEEKDAYS, quoted
from schedules.recurrence.patterns import Anchor, Fixed, Pattern, TimeGrid
from schedules.recurrence.rules.base import Expression, RecurrenceRule
from schedules.recurrence.rules.ranges import DAYS_OF_MONTH, HOURS, MINUTES, MONTHS_OF_YEAR, Scale, field_notes
from schedules.recurrence.wording.days import on_days, weekday_names
from schedules.recurrence.wording.phrases import Phrase
from schedules.recurrence.wording.words import common_step, every_nth, joined, spans

DAYS_OF_WEEK = Scale(
    "Days of the week", 1, 7, {name: (day + 1) % 7 + 1 for name, day in WEEKDAYS.items()}, " (1 is Sunday)"
)
YEARS = Scale("Years", 1970, days.LAST_YEAR)
MISREAD_WEEKDAYS = {
    (1, 2, 3, 4, 5): "For Monday to Friday, write 2-6.",
    (1, 2, 3, 4, 5, 6): "For Monday to Saturday, write 2-7.",
    (6, 7): "For Saturday and Sunday, write 1,7.",
    (1,): "For Monday, write 2.",
    (7,): "For Sunday, write 1.",
}
SCALES = {
    "minutes": MINUTES,
    "hours": HOURS,
    "days_of_week": DAYS_OF_WEEK,
    "days_of_month": DAYS_OF_MONTH,
    "months": MONTHS_OF_YEAR,
    "years": YEARS,
}
_MISSING_COMMA = re.compile(r"(?<=\w)\s+(?=\w)")


class Advanced(RecurrenceRule):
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
    def grid(self) -> TimeGrid:
        return TimeGrid(HOURS.read(self.hours), MINUTES.read(self.minutes), (0,))

    @property
    def weekdays(self) -> list[int]:
        return [(number - 2) % 7 for number in DAYS_OF_WEEK.narrowed(self.days_of_week)]

    @property
    def month_days(self) -> tuple[int, ...]:
        return DAYS_OF_MONTH.narrowed(self.days_of_month)

    @property
    def month_numbers(self) -> tuple[int, ...]:
        return MONTHS_OF_YEAR.narrowed(self.months)

    @property
    def follows_start(self) -> bool:
        return False

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        chosen = days.matching(weekdays=self.weekdays, month_days=self.month_days, months=self.month_numbers)
        if years := YEARS.narrowed(self.years):
            chosen = days.both(days.in_years(years), chosen)
        return [Fixed.on_grid(chosen, self.grid)]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        chosen = on_days(weekdays=self.weekdays, month_days=self.month_days, months=self.month_numbers)
        if years := YEARS.narrowed(self.years):
            chosen = f"{chosen.replace('every year ', '')} in {_years_text(years)}"
        return [Phrase(chosen, self.grid.listed())]

    def problems(self) -> Iterator[Problem]:
        for name, scale in SCALES.items():
            if (listed := _MISSING_COMMA.sub(",", text := getattr(self, name))) != text:
                advice = f"Put a comma between values, as in {quoted(listed)}, and no space inside one."
                yield Problem(name, f"{scale.label}: {quoted(text)} could be one value or several. {advice}")

    def notes(self, start: datetime) -> Iterator[str]:
        yield from field_notes(self.minutes, self.hours, self.days_of_month, self.months)
        meant = MISREAD_WEEKDAYS.get(DAYS_OF_WEEK.read(self.days_of_week))
        if meant and not any(letter.isalpha() for letter in self.days_of_week):
            names = weekday_names(self.weekdays)
            yield f"Days of the week count from 1 for Sunday, so {quoted(self.days_of_week)} is {names}. {meant}"
        if self.weekdays and self.month_days:
            yield "A day must match both Days of the week and Days of the month. For either one, use two rules."


def _years_text(years: tuple[int, ...]) -> str:
    if len(years) > 6 and (step := common_step(years)) > 1:
        return f"{every_nth(step, 'year')} from {years[0]} to {years[-1]}"
    return joined(spans(years))
