"""Times and time zones as people type them, and as Tickwell writes them."""

import re
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser
from pydantic import AfterValidator, BeforeValidator

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
MICROSECOND = timedelta(microseconds=1)

# Spelt out here because the standard library's names follow the machine's locale.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# Python takes more than this, and reads 10.30 as ten o'clock and a date's offset as its time of day.
ISO_TIME = re.compile(
    r"\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)"
    r"(?:[Tt _]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?(?:Z|[+-]\d\d(?::?\d\d){0,2})?)?",
    re.ASCII,
)
_DATE_WITH_OFFSET = re.compile(r"(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)")  # as XML Schema has it
_TIME_OF_DAY = re.compile(
    r"(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\b\.?)?|\d\d?\s*[ap]\.?m\b\.?|(?<=\d{8})[T ]?\d{4}(?:\d\d)?)"
    r"(?:\s*(?:UTC|GMT)?\s*[+-]\d\d?(?::?\d\d)?)?",
    re.IGNORECASE,
)
_MAX_LENGTH = 100
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DOTTED = re.compile(r"\d{1,2}\.\d{1,2}\.\d{4}")


@cache
def zone_names() -> dict[str, str]:
    """Every IANA name, old aliases included, by its lower-case spelling."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


@cache
def offered_zones() -> list[str]:
    """For lists to choose from: UTC, and each country's zones under today's names."""
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8")
    return ["UTC", *sorted(line.split("\t")[2] for line in table.splitlines() if not line.startswith("#"))]


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(zone_names()[name.strip().replace(" ", "_").lower()])
    except KeyError:
        raise ValueError(f"There is no time zone called “{name[:60]}”. Use a name such as Europe/Berlin.") from None


ZoneName = Annotated[str, AfterValidator(lambda name: zone_named(name).key)]


def iso(time: datetime) -> str:
    """ISO 8601 in UTC with Z, which is how every time appears in text."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def whole_second_from(time: datetime) -> datetime:
    """Due times are whole seconds, so a boundary between them must be one too."""
    return time.replace(microsecond=0) + SECOND if time.microsecond and time.year < MAXYEAR else time


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    """The same moment in `zone`. 9999-12-31, which often stands for "never", stays as it is if it won't fit there."""
    try:
        return time.astimezone(zone)
    except OverflowError:
        return time


def parse_time(text: str) -> datetime:
    """Reads a date, with or without a time of day. The result has a zone only if the text gives one.

    No part of the text is ignored or guessed.
    """
    text = text.strip()
    if len(text) > _MAX_LENGTH:
        raise _not_a_date(text)
    if ISO_TIME.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if parts := _DATE_WITH_OFFSET.fullmatch(text):
        return parse_time(f"{parts[1]}T00:00{parts[2]}")
    if _YEAR_FIRST.match(text):
        orders = [False]
    elif _DOTTED.match(text):
        orders = [True]
    else:
        orders = [True, False]
    # dateutil fills what is missing from the default, so two defaults give away a date that is incomplete.
    readings = [
        {_read(text, dayfirst, datetime(year, month, month)) for year, month in [(2000, 1), (2004, 3)]}
        for dayfirst in orders
    ]
    if any(len(reading) > 1 for reading in readings):
        raise ValueError(f"“{text}” needs a year, a month and a day, as in 2027-01-31 18:00.")
    first, *others = sorted(set().union(*readings))
    if others:
        raise ValueError(
            f"“{text}” could be {first:%d %B %Y} or {others[0]:%d %B %Y}. "
            f"Write {first:%Y-%m-%d} or {others[0]:%Y-%m-%d}."
        )
    _check_nothing_guessed(text, first)
    return first


def has_time_of_day(text: str) -> bool:
    """For text that `parse_time` has read: whether it says more than a date."""
    if _DATE_WITH_OFFSET.fullmatch(text := text.strip()):
        return False
    return bool(_TIME_OF_DAY.search(text)) or (len(text) > len("2027-01-31") and bool(ISO_TIME.fullmatch(text)))


def _check_nothing_guessed(text: str, time: datetime) -> None:
    """dateutil guesses the century, passes over the day's name, and finds some place for every number."""
    rest = _TIME_OF_DAY.sub(" ", text, count=1)
    numbers = re.findall(r"\d+", rest)
    if numbers != [f"{time.year:04}{time:%m%d}"]:
        if f"{time.year:04}" not in numbers:
            raise ValueError(f"“{text[:60]}” needs a four-digit year, as in 2027-01-31, to say its century.")
        if len(numbers) > (2 if MONTH_NAMES[time.month - 1][:3].lower() in rest.lower() else 3):
            raise _not_a_date(text)
    weekday = WEEKDAY_NAMES[time.weekday()]
    if any(name != weekday and re.search(rf"(?i)\b{name[:3]}", rest) for name in WEEKDAY_NAMES):
        raise ValueError(f"“{text[:60]}” names another day, but that date is a {weekday}.")


def _not_a_date(text: str) -> ValueError:
    return ValueError(f"“{text[:60]}” is not a date. Write it as in 2027-01-31 18:00, or 2027-01-31T18:00Z.")


def parse_instant(text: str, zone: tzinfo) -> datetime:
    """Reads a moment, in UTC. Text that gives no zone is taken to be in `zone`."""
    time = parse_time(text)
    try:
        return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        raise ValueError(f"“{text}” is outside the years 1 to 9999.") from None


def parse_period_end(text: str, zone: tzinfo) -> datetime:
    """Reads the last moment of a period. A date alone includes the whole of that day."""
    day = parse_time(text)
    if has_time_of_day(text):
        return parse_instant(text, zone)
    end = datetime.combine(day, datetime.max.time(), day.tzinfo or zone)
    return parse_instant(end.isoformat(), zone)


def _text_of_time(value: object) -> str:
    if not isinstance(value, str | datetime):
        raise ValueError("This must be a time, as in 2027-01-31T18:00Z.")
    return str(value)


Instant = Annotated[datetime, BeforeValidator(lambda value: parse_instant(_text_of_time(value), UTC))]
PeriodEnd = Annotated[datetime, BeforeValidator(lambda value: parse_period_end(_text_of_time(value), UTC))]


def _read(text: str, dayfirst: bool, default: datetime) -> datetime:
    try:
        # dateutil follows POSIX, where UTC+2 is two hours behind; people mean two hours ahead.
        signed = re.sub(r"(?i)(UTC|GMT)\s*(?=[+-])", "", text)
        return parser.parse(signed, default=default, dayfirst=dayfirst, tzinfos=_offset)
    except (ValueError, ArithmeticError):
        raise _not_a_date(text) from None


def _offset(abbreviation: str | None, seconds: int | None) -> int | None:
    if abbreviation and seconds is None:
        raise ValueError("An abbreviation such as CST stands for several zones.")
    return seconds
