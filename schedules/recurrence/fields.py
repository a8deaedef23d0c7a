"""The values that schedules and calendars are made of, read as people type them."""

import re
from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from console.common.times import MONTH_NAMES, WEEKDAY_NAMES, parse_time
from console.common.validation import Document
from schedules.recurrence.clock import HOUR, MINUTE
from schedules.recurrence.days import FIRST_YEAR, LAST_YEAR

WeekdayCode = Literal["MO", "TU", "WE", "TH", "FR", "SA", "SU"]

WEEKDAY_CODES: tuple[WeekdayCode, ...] = get_args(WeekdayCode)
WEEKDAYS = {name[:n].upper(): number for number, name in enumerate(WEEKDAY_NAMES) for n in range(2, len(name) + 1)}
MONTHS = {name[:n].upper(): number for number, name in enumerate(MONTH_NAMES, 1) for n in range(3, len(name) + 1)}

_TIME_OF_DAY = re.compile(r"(\d{1,2})(?:[:.](\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?m\.?)?", re.ASCII | re.IGNORECASE)


class Blankable(Document):
    """A document in which a field left blank, as forms and YAML allow, is a field not given."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            name: value
            for name, value in data.items()
            if value is not None and (not isinstance(value, str) or value.strip())
        }


def fault(field: str, message: str) -> ValidationError:
    """An error at one field, for a validator of the whole model to raise."""
    return ValidationError.from_exception_data(
        "Schedule", [{"type": "value_error", "loc": (field,), "input": None, "ctx": {"error": ValueError(message)}}]
    )


def quoted(text: object) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(text)[:41])
    return f"“{text[:40]}…”" if len(text) > 40 else f"“{text}”"


def within(low: int, high: int) -> AfterValidator:
    def check(number: int) -> int:
        if not low <= number <= high:
            raise ValueError(f"This must be from {low:,} to {high:,}.")
        return number

    return AfterValidator(check)


def from_either_end(high: int) -> AfterValidator:
    def check(number: int) -> int:
        if not 1 <= abs(number) <= high:
            raise ValueError(f"This must be from 1 to {high}, or from -1 (the last) to -{high}.")
        return number

    return AfterValidator(check)


def typed_time(value: object) -> datetime:
    if not isinstance(value, str | date):
        raise ValueError("This must be a date, as in 2027-01-31.")
    return parse_time(str(value))


def typed_moment(value: object, *, may_be_later: bool = False) -> datetime:
    """To the second, and in the years in which a schedule can run."""
    time = typed_time(value).replace(microsecond=0)
    if time.year < FIRST_YEAR or (time.year > LAST_YEAR and not may_be_later):
        raise ValueError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}. A schedule never runs after that.")
    return time


def weekday_numbers(codes: Collection[str]) -> tuple[int, ...]:
    return tuple(number for number, code in enumerate(WEEKDAY_CODES) if code in codes)


def seconds_of(time_of_day: str) -> int:
    return sum(int(part) * unit for part, unit in zip(time_of_day.split(":"), (HOUR, MINUTE, 1), strict=False))


def clock_text(seconds: int) -> str:
    text = f"{seconds // HOUR:02}:{seconds % HOUR // MINUTE:02}"
    return f"{text}:{seconds % MINUTE:02}" if seconds % MINUTE else text


def _time_of_day(value: object) -> str:
    if match := _TIME_OF_DAY.fullmatch(str(value).strip()):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        half = (match[4] or "").lower()
        if (1 <= hour <= 12 if half else hour < 24) and minute < 60 and second < 60:
            hour = hour % 12 + 12 * (half == "p") if half else hour
            return clock_text(hour * HOUR + minute * MINUTE + second)
    raise ValueError(f"{quoted(value)} is not a time of day. Write one from 00:00 to 23:59.")


def _weekday(value: object) -> str:
    if (number := WEEKDAYS.get(str(value).strip().upper())) is None:
        raise ValueError(f"{quoted(value)} is not a day of the week. Use MO, TU, WE, TH, FR, SA or SU.")
    return WEEKDAY_CODES[number]


T = TypeVar("T")

any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
listed = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)


def _not_empty(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("Choose at least one.")
    return values


OneOrMore = Annotated[tuple[T, ...], Field(max_length=1440), listed, AfterValidator(_not_empty)]
TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]
Weekday = Annotated[WeekdayCode, BeforeValidator(_weekday)]
Month = Annotated[int, BeforeValidator(lambda value: MONTHS.get(str(value).strip().upper(), value)), within(1, 12)]
DayOfMonth = Annotated[int, from_either_end(31)]
