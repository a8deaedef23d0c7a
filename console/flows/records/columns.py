"""Reads a whole column of plainly written numbers or times at once, or writes one.

Each reader gives just what reading the values one by one would, or None, and then they must be read so. An empty
value stays empty.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import compress, filterfalse
from types import NoneType

import msgspec

from console.flows.records.batches import Column
from console.flows.records.numbers import MAX_DIGITS, ROUNDING
from console.flows.records.values import as_text, typed, types_in

_NUMBER_CHARACTERS = b"0123456789-."
_WHOLE_NUMBERS = msgspec.json.Decoder(list[int])
_AS_BLANKS = bytes(code if code == ord("\n") else ord(" ") for code in range(256))
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_DATE, _CLOCK, _IN_UTC = b"0000-00-00\n", b"0000-00-00T00:00:00\n", b"0000-00-00T00:00:00Z\n"
_PLACES = {"%Y": (0, 1, 2, 3), "%m": (5, 6), "%d": (8, 9), "%H": (11, 12), "%M": (14, 15), "%S": (17, 18)}  # in those
_ISO_BY_LENGTH = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S", 20: "%Y-%m-%dT%H:%M:%SZ"}


def on_filled(work: Callable[[Column], Column | None], column: Column) -> Column | None:
    """Hands `work` the values other than None and "", and puts None in their places among its results."""
    if all(column):
        return work(column)
    are_all_empty = types_in(list(filterfalse(None, column))) <= {NoneType, str}  # so none is a zero
    is_filled = column if are_all_empty else [bool(value) or value not in (None, "") for value in column]
    if not (values := list(compress(column, is_filled))):
        return [None] * len(column)
    if (results := work(values)) is None or len(values) == len(column):
        return results
    following = iter(results)
    return typed([next(following) if filled else None for filled in is_filled], types_in(results) | {NoneType})


def as_texts(column: Column) -> Column:
    """`as_text` of each value."""
    types = types_in(column)
    if types == {str}:
        return column
    return list(map(str if types <= {int, date} else as_text, column))


def has_line_over(lines: bytes, length: int) -> bool:
    """Several times quicker than measuring each."""
    return b" " * (length + 1) in lines.translate(_AS_BLANKS)


def read_numbers(column: Column, mark: str = ".") -> Column | None:
    """Takes text of only digits, a minus and the decimal mark. With no mark, it takes only whole numbers."""

    def read(texts: Column) -> Column | None:
        lines = "\n".join(texts)
        if mark != "." and "." in lines:
            return None
        if mark == ",":
            texts = (lines := lines.replace(",", ".")).split("\n") if lines.count("\n") < len(texts) else ()
        data = lines.encode()
        if len(data.translate(None, _NUMBER_CHARACTERS)) != len(texts) - 1 or has_line_over(data, MAX_DIGITS):
            return None
        points = data.count(b".")
        if points == len(texts):
            return typed(map(ROUNDING.create_decimal, texts), {Decimal})
        if not points:
            with suppress(msgspec.DecodeError):  # JSON has no leading zeros
                return typed(_WHOLE_NUMBERS.decode(b"[%b]" % data.replace(b"\n", b",")), {int})
        return [Decimal(text, ROUNDING) if "." in text else int(text) for text in texts]

    try:
        return on_filled(read, column)
    except (TypeError, ValueError, ArithmeticError):
        return None


def read_times(column: Column, pattern: str | None = None) -> Column | None:
    """Takes times whose digits all stand in fixed places, in no zone or with a Z. With no pattern they are ISO 8601."""
    try:
        return on_filled(lambda texts: _rearranged(texts, pattern or _ISO_BY_LENGTH[len(texts[0])]), column)
    except (TypeError, ValueError, KeyError, msgspec.ValidationError):
        return None


def _rearranged(texts: Column, pattern: str) -> Column | None:
    """With the texts laid end to end, one slice moves a digit of them all to where ISO 8601 has it."""
    parts = re.findall("%.|[^%\n]", pattern)
    codes = sorted(part for part in parts if len(part) > 1)
    if "".join(parts) != pattern.strip() or codes not in [sorted(list(_PLACES)[:count]) for count in (3, 5, 6)]:
        return None
    shape = b""
    sources: dict[int, int] = {}
    for part in parts:
        places = _PLACES.get(part, ())
        sources |= {place: at for at, place in enumerate(places, len(shape))}
        shape += b"0" * len(places) or part.encode()
    shape += b"\n"
    given = "\n".join([*texts, ""]).encode()
    if given.translate(_AS_ZEROS) != shape * len(texts) or re.search(r"\d", pattern):
        return None
    form = _DATE if "%H" not in codes else _IN_UTC if pattern.endswith("Z") else _CLOCK
    standard = bytearray(form * len(texts))
    for place, source in sources.items():
        standard[place :: len(form)] = given[source :: len(shape)]
    iso = standard.decode().split()
    return msgspec.convert(iso, list[date]) if form is _DATE else msgspec.convert(iso, list[datetime])
