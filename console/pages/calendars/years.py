"""One year of a calendar, laid out for a page."""

from calendar import monthrange
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from console.common.errors import Invalid
from console.common.times import MONTH_NAMES, WEEKDAY_NAMES
from schedules.recurrence.calendars.business_days import BusinessDays
from schedules.recurrence.calendars.countries import public_year
from schedules.recurrence.days import FIRST_YEAR, LAST_YEAR, of_year

KINDS = {
    "weekend": "Weekend",
    "holiday": "Public holiday",
    "closed": "Company closed day",
    "opened": "Company open day",
    "in-lieu": "Public working day",
}


class CalendarDay(NamedTuple):
    date: date
    is_open: bool
    kind: str  # one of KINDS, or empty for an ordinary open day
    holiday: str | None

    @property
    def number(self) -> str:
        return str(self.date.day)

    @property
    def label(self) -> str:
        if self.holiday and self.kind != "holiday":
            return f"{KINDS[self.kind]} ({self.holiday})"
        return self.holiday or KINDS[self.kind]


class CalendarMonth(NamedTuple):
    name: str
    weeks: list[list[CalendarDay | None]]


class Year:
    weekdays = WEEKDAY_NAMES

    def __init__(self, business_days: BusinessDays, number: int) -> None:
        self.number = number
        self.previous = number - 1 if number > FIRST_YEAR else None
        self.next = number + 1 if number < LAST_YEAR else None
        self.days = _days(business_days, number)
        self.open_days = sum(day.is_open for day in self.days)
        self.exceptions = [day for day in self.days if day.kind not in ("", "weekend")]
        self.key = {kind: label for kind, label in KINDS.items() if any(day.kind == kind for day in self.days)}
        self.lacks_holidays = bool(business_days.definition.country) and not any(day.holiday for day in self.days)

    def months(self) -> list[CalendarMonth]:
        return [CalendarMonth(name, self._weeks(month)) for month, name in enumerate(MONTH_NAMES, start=1)]

    def _weeks(self, month: int) -> list[list[CalendarDay | None]]:
        before, length = monthrange(self.number, month)
        days = (day for day in self.days if day.date.month == month)
        cells = [*[None] * before, *days, *[None] * (-(before + length) % 7)]
        return [cells[start : start + 7] for start in range(0, len(cells), 7)]


def requested(text: str | None) -> int:
    """The year that a page was asked for, or this one."""
    if not text:
        return timezone.localdate().year
    if len(text) == len(str(LAST_YEAR)) and text.isdecimal() and FIRST_YEAR <= int(text) <= LAST_YEAR:
        return int(text)
    raise Invalid(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")


def _days(business_days: BusinessDays, year: int) -> list[CalendarDay]:
    own = business_days.definition
    closed, opened = set(own.closed), set(own.open)
    in_lieu = public_year(own.country, own.subdivision, year).worked if own.country else frozenset()

    def described(day: date) -> CalendarDay:
        is_open, holiday = business_days.is_open(day), business_days.holiday(day)
        if is_open:
            kind = "opened" if day in opened else "in-lieu" if day in in_lieu else ""
        else:
            kind = "holiday" if holiday else "closed" if day in closed else "weekend"
        return CalendarDay(day, is_open, kind, holiday)

    return [described(date.fromordinal(day)) for day in of_year(year)]
