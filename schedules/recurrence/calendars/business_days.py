"""Business calendars: which days are open, and why the others are not."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from console.common.validation import Code, Name
from schedules.recurrence import bits, days
from schedules.recurrence.calendars import countries
from schedules.recurrence.calendars.countries import PublicYear
from schedules.recurrence.fields import Blankable, Weekday, fault, listed, typed_time, weekday_numbers

MAX_DATES = 10_000
WEEKEND = "Weekend"


def _date(value: object) -> date:
    day = typed_time(value).date()
    if not days.FIRST_YEAR <= day.year <= days.LAST_YEAR:
        raise ValueError(f"The year must be from {days.FIRST_YEAR} to {days.LAST_YEAR}.")
    return day


def _filled(values: object) -> object:
    """A pasted column of dates comes with empty rows."""
    values = values.splitlines() if isinstance(values, str) else values
    if isinstance(values, list) and len(values) > MAX_DATES:
        raise ValueError(f"This can hold at most {MAX_DATES:,} dates.")
    return [value for value in values if str(value).strip()] if isinstance(values, list) else values


Dates = Annotated[
    tuple[Annotated[date, BeforeValidator(_date)], ...],
    BeforeValidator(_filled),
    AfterValidator(lambda dates: tuple(sorted(set(dates)))),
]


class CalendarDefinition(Blankable):
    """A country's public holidays and weekend, with the company's own closed and open days on top."""

    code: Code | None = None
    name: Name | None = None
    country: Annotated[str, AfterValidator(countries.country_code)] | None = None
    subdivision: str | None = Field(None, coerce_numbers_to_str=True)
    weekend: Annotated[tuple[Weekday, ...], listed, Field(max_length=7)] | None = None
    closed: Dates = ()
    open: Dates = ()

    @model_validator(mode="before")
    @classmethod
    def _nation_as_region(cls, data: Any) -> Any:
        if (
            isinstance(data, dict)
            and not data.get("subdivision")
            and (codes := countries.nation(str(data.get("country"))))
        ):
            return data | dict(zip(("country", "subdivision"), codes, strict=True))
        return data

    @field_validator("subdivision")
    @classmethod
    def _of_the_country(cls, text: str, info: ValidationInfo) -> str:
        if "country" not in info.data:
            return text
        if info.data["country"] is None:
            raise ValueError("Choose the country that this region is in.")
        return countries.subdivision_code(info.data["country"], text)

    @model_validator(mode="after")
    def _closed_or_open(self) -> Self:
        if both := set(self.closed) & set(self.open):
            raise fault("open", f"{min(both)} is listed as both closed and open. Remove it from one of the lists.")
        return self


class BusinessDays:
    """Safe to share between threads: each year is worked out once, and never changed."""

    def __init__(self, definition: CalendarDefinition) -> None:
        self.definition = definition
        self._closed = frozenset(definition.closed)
        self._open_days: dict[int, int] = {}

    def is_open(self, day: date) -> bool:
        return days.holds(self.open_days, day.toordinal())

    def why_closed(self, day: date) -> str | None:
        """The holiday's name, “Company closed day” or “Weekend”; None if the day is open."""
        if self.is_open(day):
            return None
        return self.holiday(day) or ("Company closed day" if day in self._closed else WEEKEND)

    def holiday(self, day: date) -> str | None:
        """The name of the public holiday on this day, even if the company works through it."""
        return self._public(day.year).holidays.get(day)

    @property
    def last_known_year(self) -> int:
        """After this year there are no public holidays to go by."""
        return countries.last_known_year(self.definition.country) if self.definition.country else days.LAST_YEAR

    def open_days(self, year: int) -> int:
        if year not in self._open_days:
            self._open_days[year] = self._compute(year)
        return self._open_days[year]

    def ordinals(self, year: int) -> list[int] | None:
        """The year's open days, in order. None if there are no holidays to go by."""
        if not days.FIRST_YEAR <= year <= min(self.last_known_year, days.LAST_YEAR):
            return None
        return list(days.listed(year, self.open_days(year)))

    def _compute(self, year: int) -> int:
        def among(dates: tuple[date, ...]) -> int:
            return bits.of(day.toordinal() - days.of_year(year).start for day in dates if day.year == year)

        own = self.definition
        if len(set(own.weekend or ())) == 7:
            return among(own.open)
        public = self._public(year)
        weekend = public.weekend
        if own.weekend is not None:
            weekend = days.matching(weekdays=weekday_numbers(own.weekend))(year) if own.weekend else 0
        # The days that a country works in lieu belong to its weekend, not to a different one.
        worked = among(tuple(public.worked)) & weekend if weekend == public.weekend else 0
        closed = (weekend | among(tuple(public.holidays))) & ~worked | among(own.closed)
        return days.every_day(year) & ~closed | among(own.open)

    def _public(self, year: int) -> PublicYear:
        if self.definition.country:
            return countries.public_year(self.definition.country, self.definition.subdivision, year)
        return PublicYear({}, days.matching(weekdays=(5, 6))(year), frozenset())


MONDAY_TO_FRIDAY = BusinessDays(CalendarDefinition())
