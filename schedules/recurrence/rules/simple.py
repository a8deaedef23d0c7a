"""The Simple tab: rows for hours and minutes, days, weeks and months, each of which narrows the same rule."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import partial, reduce
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import field_validator, model_validator

from schedules.recurrence import bits, fields
from schedules.recurrence import days as day_sets
from schedules.recurrence.clock import DAY, HOUR, MINUTE, wall_of
from schedules.recurrence.fields import WEEKDAY_CODES, Blankable, DayOfMonth, Month, OneOrMore, TimeOfDay, Weekday
from schedules.recurrence.patterns import Anchor, Fixed, Pattern, Stepped, all_day, in_all_hours
from schedules.recurrence.rules.base import RecurrenceRule
from schedules.recurrence.wording import days as day_words
from schedules.recurrence.wording import words
from schedules.recurrence.wording.phrases import AT_START, Phrase
from schedules.recurrence.wording.times import TimesText

SHORTEST_REPEAT = 10 * MINUTE

Every = Annotated[int, fields.within(1, 10_000)]


class Repeat(Blankable):
    hours: Annotated[int, fields.within(0, 10_000)] | None = None
    minutes: Annotated[int, fields.within(0, 100_000)] | None = None

    @property
    def seconds(self) -> int:
        return (self.hours or 0) * HOUR + (self.minutes or 0) * MINUTE

    @model_validator(mode="after")
    def _long_enough(self) -> Self:
        if self.seconds < SHORTEST_REPEAT:
            raise ValueError("A Simple schedule repeats at most every 10 minutes. To run more often, use iCal.")
        return self


class SimpleRow(Blankable):
    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"Give exactly one of these: {', '.join(type(self).model_fields)}.")
        return self


class DaysRow(SimpleRow):
    every: Every | None = None
    weekdays: OneOrMore[Weekday] | None = None
    of_month: OneOrMore[DayOfMonth] | None = None
    business: OneOrMore[DayOfMonth] | None = None

    def chosen(self, anchor: Anchor) -> day_sets.Days:
        if self.weekdays:
            return day_sets.matching(weekdays=fields.weekday_numbers(self.weekdays))
        if self.of_month:
            return day_sets.nth_of_month(self.of_month)
        if self.business:
            return day_sets.nth_of_month(self.business, anchor.business_days.open_days)
        return day_sets.every_nth_day(self.every or 1, anchor.day)


class WeeksRow(SimpleRow):
    every: Every | None = None
    of_month: OneOrMore[Annotated[int, fields.from_either_end(5)]] | None = None

    def chosen(self, anchor: Anchor) -> day_sets.Days:
        if not self.of_month:
            return day_sets.every_nth_week(self.every or 1, anchor.wall)
        return day_sets.matching(month_days=self.month_days)

    @property
    def month_days(self) -> tuple[int, ...]:
        weeks = (range(7 * n - 6, 7 * n + 1) if n > 0 else range(7 * n, 7 * n + 7) for n in set(self.of_month or ()))
        return tuple(day for week in weeks for day in week if abs(day) <= 31)


class MonthsRow(SimpleRow):
    every: Every | None = None
    of_year: OneOrMore[Month] | None = None

    def chosen(self, anchor: Anchor) -> day_sets.Days:
        if self.of_year:
            return day_sets.matching(months=self.of_year)
        return day_sets.every_nth_month(self.every or 1, anchor.wall)


def _window_times(window: range) -> int:
    return bits.below(all_day(1, window.step) << window.start, window.stop)


class Simple(RecurrenceRule):
    kind: Literal["simple"]
    repeat: Repeat | None = None
    between: OneOrMore[TimeOfDay] | None = None
    at: OneOrMore[TimeOfDay] | None = None
    days: DaysRow | None = None
    weeks: WeeksRow | None = None
    months: MonthsRow | None = None

    @field_validator("between")
    @classmethod
    def _two_times(cls, times: Sequence[str]) -> Sequence[str]:
        if len(times) != 2:
            raise ValueError("Give two times, the first and the last, such as 09:00 and 17:00.")
        return times

    @model_validator(mode="after")
    def _one_way_to_give_times(self) -> Self:
        if self.between and not self.repeat:
            raise fields.fault("repeat", "Say how often to repeat between those two times.")
        if self.at and self.repeat:
            raise fields.fault("at", "Choose either a repeat or set times. For both, add a second rule.")
        return self

    @property
    def window(self) -> range:
        """The times of a repeat that has `between`, running on past 24:00 if it crosses midnight."""
        if not (self.repeat and self.between):
            return range(0)
        opens, closes = map(fields.seconds_of, self.between)
        return range(opens, opens + (closes - opens) % DAY + 1, self.repeat.seconds)

    def days_row(self, start: date) -> DaysRow | None:
        """The Days row, or the one that a Weeks or Months row takes from the start."""
        if self.days or self.repeat:
            return self.days
        if self.weeks:
            return DaysRow(weekdays=(WEEKDAY_CODES[start.weekday()],))
        return DaysRow(of_month=(start.day,)) if self.months else None

    @property
    def follows_start(self) -> bool:
        return bool(not self.at or self.weeks or self.months or (self.days and (self.days.every or 1) > 1))

    def patterns(self, anchor: Anchor) -> list[Pattern]:
        rows = [row.chosen(anchor) for row in (self.months, self.weeks, self.days_row(anchor.wall)) if row]
        chosen = reduce(day_sets.both, rows) if rows else day_sets.every_day
        if window := self.window:
            all_hours = window[-1] - window[0] > 22 * HOUR and in_all_hours(window)
            tonight = range(window.start, min(window.stop, DAY), window.step)
            patterns: list[Pattern] = [Fixed(chosen, partial(_window_times, tonight), all_hours=all_hours)]
            if late := window[len(tonight) :]:
                tomorrow = partial(_window_times, range(late.start - DAY, window.stop - DAY, late.step))
                patterns.append(Fixed(day_sets.day_after(chosen), tomorrow, all_hours=all_hours))
            return patterns
        if self.repeat:
            return [Stepped(chosen, anchor, MINUTE, self.repeat.seconds // MINUTE, 1 << anchor.wall.second)]
        return [Fixed.at(chosen, [fields.seconds_of(time) for time in self.at] if self.at else [anchor.time_of_day])]

    def phrases(self, start: datetime | None) -> list[Phrase]:
        chosen = self._days_text(start)
        if self.repeat and self.between:
            text = f"{words.each(self.repeat.seconds)} from {' to '.join(self.between)}"
            text += " the next day" if self.between[1] < self.between[0] else ""
            return [Phrase(chosen, worded=TimesText(text, repeats=True))]
        if self.repeat:
            return [Phrase(chosen, worded=TimesText(words.each(self.repeat.seconds), repeats=True, all_day=True))]
        if self.at:
            return [Phrase(chosen, [fields.seconds_of(time) for time in self.at])]
        return [Phrase(chosen, [wall_of(start) % DAY]) if start else Phrase(chosen, worded=AT_START)]

    def notes(self, start: datetime) -> Iterator[str]:
        row, months = self.days_row(start), self.months.of_year if self.months else None
        if row and row.of_month:
            yield from day_words.short_month_notes(row.of_month, months or (), clamped=True)
        if self.weeks and 5 in (self.weeks.of_month or ()):
            yield "The fifth week is only the 29th to the 31st. For a month's last seven days, choose the last week."
        if self.between and (last := fields.clock_text(self.window[-1] % DAY)) != self.between[1]:
            yield f"The last run in each window is at {last}, as the next would fall after {self.between[1]}."
        if self.repeat and not self.between and DAY % self.repeat.seconds and self.repeat.seconds % DAY:
            yield f"A day doesn't divide evenly by {words.length(self.repeat.seconds)}, so the times differ each day."

    def _days_text(self, start: datetime | None) -> str:
        row = self.days_row(start) if start else self.days
        weeks, months = self.weeks or WeeksRow(every=1), self.months or MonthsRow(every=1)
        scope = day_words.months_text(months.of_year or (), months.every or 1)
        in_months = "" if scope == day_words.EVERY_MONTH else f" {day_words.in_months(scope)}"
        if weeks.of_month:
            in_weeks = f" in the {words.positions(weeks.of_month)} week of "
        else:
            in_weeks = "" if weeks.every == 1 else f" in {words.every_nth(weeks.every or 1, 'week')}"
        if row and (row.of_month or row.business):
            text = day_words.on_days(
                month_days=row.of_month or (), months=months.of_year or (), month_step=months.every or 1
            )
            text = f"on the {words.positions(row.business)} business day of {scope}" if row.business else text
            return text + (f" (if it falls{in_weeks}{'the month' if weeks.of_month else ''})" if in_weeks else "")
        if row and row.weekdays:
            weekdays = fields.weekday_numbers(row.weekdays)
            if weeks.of_month and len(weekdays) <= 3:
                return f"on {day_words.numbered_text(list(product(weeks.of_month, weekdays)))} of {scope}"
            if weeks.every and weeks.every > 1:
                return f"{words.every(weeks.every, 'week')} on {day_words.weekday_names(weekdays)}{in_months}"
            text = day_words.every_weekday(weekdays)
        elif row or self.repeat or not (self.weeks or self.months):
            text = words.every((row and row.every) or 1, "day")
        elif weeks.of_month:
            text = "on the day of the week it is started"
        elif self.weeks:
            return f"{words.every(weeks.every or 1, 'week')}{in_months} on the day of the week it is started"
        else:
            return f"{f'in {scope}' if months.of_year else scope} on the day of the month it is started"
        return text + in_weeks + (scope if weeks.of_month else in_months)
