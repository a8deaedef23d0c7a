"""The codes that a time's format is made of, under strftime's names: how each is written, and how it is read."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from console.common.times import MONTH_NAMES, WEEKDAY_NAMES, zone_named


class FormatCode(NamedTuple):
    field: str
    write: Callable[[datetime], str]
    digits: int = 0  # the most that it has, if it is a number
    padded: bool = True
    pattern: str = ""  # what it looks like, if it is not
    read: Callable[[str], Any] = int


def _number(field: str, digits: int, of: Callable[[datetime], int], *, padded: bool = True) -> FormatCode:
    width = digits if padded else 0
    return FormatCode(field, lambda time: str(of(time)).zfill(width), digits, padded)


def _name(field: str, names: tuple[str, ...], of: Callable[[datetime], int], length: int | None) -> FormatCode:
    """It is read long or short, whichever the format has."""
    numbers = {name[:size].lower(): at for at, name in enumerate(names, 1) for size in (None, 4, 3)}
    pattern = "|".join(sorted(numbers, key=len, reverse=True))
    return FormatCode(
        field, lambda time: names[of(time) - 1][:length], pattern=pattern, read=lambda text: numbers[text.lower()]
    )


def _zone(write: Callable[[datetime], str]) -> FormatCode:
    return FormatCode("zone", write, pattern=r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?|[a-z]+(?:/[a-z_-]+)+", read=read_zone)


def read_zone(text: str) -> tzinfo:
    if "/" in text:
        return zone_named(text)
    return datetime.strptime(text.ljust(5, "0"), "%z").tzinfo or UTC if text[0] in "+-" else UTC


def _offset(time: datetime, between: str = "") -> str:
    offset = f"{time:%z}"
    return f"{offset[:3]}{between}{offset[3:5]}"


def _half(morning: str, afternoon: str) -> FormatCode:
    return FormatCode(
        "afternoon",
        lambda time: afternoon if time.hour >= 12 else morning,
        pattern=r"[ap](?:\.m\.|m)?",
        read=lambda text: text[0] in "pP",
    )


def _fraction(digits: int) -> FormatCode:
    return FormatCode(
        "microsecond",
        lambda time: f"{time.microsecond:06}000"[:digits],
        pattern=r"\d{1,9}",
        read=lambda text: int(text[:6].ljust(6, "0")),
    )


def _cased(code: FormatCode, case: Callable[[str], str]) -> FormatCode:
    return code._replace(write=lambda time: case(code.write(time)))


_PADDED_OR_NOT: dict[str, tuple[str, Callable[[datetime], int]]] = {
    "m": ("month", lambda time: time.month),
    "d": ("day", lambda time: time.day),
    "H": ("hour", lambda time: time.hour),
    "I": ("hour of 12", lambda time: time.hour % 12 or 12),
    "M": ("minute", lambda time: time.minute),
    "S": ("second", lambda time: time.second),
}
_NAMES = {
    "b": _name("month", MONTH_NAMES, lambda time: time.month, 3),
    "B": _name("month", MONTH_NAMES, lambda time: time.month, None),
    "a": _name("weekday", WEEKDAY_NAMES, datetime.isoweekday, 3),
    "A": _name("weekday", WEEKDAY_NAMES, datetime.isoweekday, None),
}
CODES: dict[str, FormatCode] = {
    "Y": _number("year", 4, lambda time: time.year),
    "y": _number("short year", 2, lambda time: time.year % 100),
    "G": _number("week's year", 4, lambda time: time.isocalendar().year),
    "V": _number("week", 2, lambda time: time.isocalendar().week),
    "j": _number("day of the year", 3, lambda time: time.timetuple().tm_yday),
    "u": _number("weekday", 1, datetime.isoweekday),
    "w": _number("weekday", 1, lambda time: time.isoweekday() % 7)._replace(read=lambda text: int(text) or 7),
    **{name: _number(field, 2, of) for name, (field, of) in _PADDED_OR_NOT.items()},
    **{f"-{name}": _number(field, 2, of, padded=False) for name, (field, of) in _PADDED_OR_NOT.items()},
    **_NAMES,
    **{f"^{name}": _cased(code, str.upper) for name, code in _NAMES.items()},
    **{f"#{name}": _cased(code, str.lower) for name, code in _NAMES.items()},
    "f": _fraction(6),
    **{f"{digits}f": _fraction(digits) for digits in range(1, 10)},
    "p": _half("AM", "PM"),
    "P": _half("am", "pm"),
    "1p": _half("A", "P"),
    "1P": _half("a", "p"),
    ".p": _half("A.M.", "P.M."),
    ".P": _half("a.m.", "p.m."),
    "z": _zone(_offset),
    ":z": _zone(lambda time: _offset(time, ":")),
    "Z": _zone(lambda time: time.tzname() or ""),
    # Java's X, XX and XXX
    "1z": _zone(lambda time: _offset(time).removesuffix("00") if time.utcoffset() else "Z"),
    "2z": _zone(lambda time: _offset(time) if time.utcoffset() else "Z"),
    "3z": _zone(lambda time: _offset(time, ":") if time.utcoffset() else "Z"),
}
