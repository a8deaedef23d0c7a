"""A workbook keeps dates and codes such as 0123 as numbers. Only a cell's number format tells them apart."""

import re
from datetime import time, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any

MAX_DIGITS = 15

# East Asian and Thai dates and times have built-in formats, whose spelling depends on the reader's country.
BY_COUNTRY = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 75), 81], "yyyy-mm-dd")
BY_COUNTRY |= dict.fromkeys([32, 33, 75, 76, 78, 80], "h:mm:ss") | {77: "yyyy-mm-dd h:mm", 79: "[h]:mm:ss"}

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?!h+\]|m+\]|s+\])[^\]]*\]', re.IGNORECASE)
_NUMERIC = re.compile(r"[#?@]|(?<![s\]].)(?<!0)0|general|standard|^g/", re.IGNORECASE)
_CALENDAR = re.compile("[dmhysegbวดปชนท]|aaa", re.IGNORECASE)
_ZEROS = re.compile(r"0+(?:[- ]0+)+|00+")


def _signs(code: str) -> str:
    return _LITERAL.sub("", code).partition(";")[0]


def is_time(code: str) -> bool:
    return bool(_CALENDAR.search(signs := _signs(code))) and not _NUMERIC.search(signs)


def is_span(code: str) -> bool:
    return "[" in _signs(code)


def shows_clock(code: str) -> bool:
    return "h" in _signs(code).lower()


def zeros_in(code: str) -> str:
    """The layout of a format such as 0000 or 000-00-0000, which shows a code's leading zeros. Otherwise nothing."""
    layout = re.sub(r'["\\]|\[\$-\w+\]', "", code.partition(";")[0])
    return layout if _ZEROS.fullmatch(layout) else ""


def padded(layout: str, number: Any) -> Any:
    if type(number) is not int or number < 0:
        return number
    places = layout.count("0")
    digits = f"{number:0{places}}"
    return digits[:-places] + layout.replace("0", "{}").format(*digits[-places:])


def exact(number: float) -> Decimal:
    """A spreadsheet keeps 15 digits. The rest are noise from binary fractions."""
    if not isfinite(number):
        raise ValueError
    digits = f"{number:.{MAX_DIGITS}g}"
    return Decimal(f"{Decimal(digits):f}" if "e" in digits else digits)


def clock_text(value: time | timedelta) -> str:
    if isinstance(value, time):
        return value.isoformat()
    hours, rest = divmod(timedelta(milliseconds=round(abs(value.total_seconds()) * 1000)), timedelta(hours=1))
    return f"{'-' if value.days < 0 else ''}{hours}{str(rest).removeprefix('0')}"
