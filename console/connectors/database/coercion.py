"""Makes a record's value fit its column, or says why it can't. Databases would round, cut or guess without a word."""

import re
from base64 import b64decode
from collections.abc import Callable, Sequence, Set
from datetime import date, datetime, time, tzinfo
from decimal import Context, Decimal, Inexact, InvalidOperation
from functools import cache
from itertools import repeat
from math import isfinite
from operator import attrgetter
from types import NoneType
from typing import Any
from uuid import UUID

from console.common.times import ISO_TIME, in_zone, parse_time
from console.connectors.database.reading import shortest_single
from console.flows.errors import RecordError
from console.flows.records.columns import on_filled, read_numbers, read_times
from console.flows.records.numbers import EXACT, MAX_DIGITS, read_number
from console.flows.records.values import NUMBERS, as_json, as_text, read_boolean, types_in, zones_in
from console.flows.sql.database import Column, Kind

TOO_PRECISE = "has a finer fraction of a second than the column holds"

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")  # most are, and need no closer look
_HELD: dict[Kind, Set[type]] = {
    "text": {str},
    "integer": {int},
    "decimal": NUMBERS,
    "float": NUMBERS,
    "boolean": {bool},
    "date": {date},
}
_READERS: dict[Kind, Callable[[Sequence[Any]], Sequence[Any] | None]] = {
    "integer": read_numbers,
    "decimal": read_numbers,
    "float": read_numbers,
    "date": read_times,
}
_EXACT_IN_FLOAT = 2**53
_EXACT_IN_SINGLE = 2**24
_TIME_OF_DAY = re.compile(r"-?\d{1,3}:\d\d(?::\d\d(?:\.(?P<fraction>\d+))?)?(?P<rest>.*)", re.DOTALL)
_SIZES = re.compile(r"\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")
_NEVER = datetime.max.replace(second=0, microsecond=0)


class CoercionError(Exception):
    """Ends the sentence "The value for “price” …", and never quotes the value."""


class Coercer:
    """Has a method for each kind of column, and `bind` for a value whose column is not known."""

    # In other columns empty text is no value, since a file has no other way to say so.
    kinds_keeping_blanks: tuple[Kind, ...] = ("text", "binary")

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone

    def coerce(self, values: Sequence[Any], column: Column) -> tuple[Sequence[Any], dict[int, str]]:
        """The values as they are sent, and by position the reasons why some can't be."""
        if (at_once := self.coerce_at_once(values, column)) is not None:
            return at_once, {}
        fit: Callable[[Any, Column], Any] = getattr(self, f"to_{column.kind}")
        blank = column.kind not in self.kinds_keeping_blanks
        fitted: list[Any] = []
        faults = {}
        for value in values:
            try:
                empty = value is None or (blank and type(value) is str and not value.strip())
                fitted.append(None if empty else fit(value, column))
            except (CoercionError, UnicodeEncodeError) as fault:
                faults[len(fitted)] = str(fault) if isinstance(fault, CoercionError) else "holds half of a character"
                fitted.append(None)
        return fitted, faults

    def coerce_at_once(self, values: Sequence[Any], column: Column) -> Sequence[Any] | None:
        """What the column's method would make of each value, if they all plainly fit. Most batches do."""
        types = types_in(values) - {NoneType}
        if column.kind == "datetime":
            return on_filled(lambda times: self._times(times, column), values) if types in ({str}, {datetime}) else None
        if types == {str} and column.kind in _READERS:
            if (read := _READERS[column.kind](values)) is None:
                return None
            values, types = read, types_in(read) - {NoneType}
        if not types <= _HELD.get(column.kind, set()):
            return None
        if column.length and max(map(len, filter(None, values)), default=0) > column.length:
            return None
        if column.choices and not {None, *column.choices}.issuperset(values):
            return None
        if column.encoding and not _encodable("".join(filter(None, values)), column.encoding):
            return None
        if column.scale is not None and not _within_scale(values, column.scale, column.digits):
            return None
        return on_filled(lambda numbers: _floats(numbers, column), values) if column.kind == "float" else values

    def _times(self, given: Sequence[Any], column: Column) -> Sequence[Any] | None:
        try:
            if type(given[0]) is str and not (given := _iso_times(given)):
                return None
            return self.times_at_once(given, column)
        except (ValueError, CoercionError):
            return None

    def times_at_once(self, times: Sequence[datetime], column: Column) -> Sequence[Any]:
        return list(map(self.to_datetime, times, repeat(column)))

    def unmoved(self, times: Sequence[datetime], column: Column) -> Sequence[datetime] | None:
        """What `Coercer.to_datetime` makes of each, if none is too precise, or must be put in another zone."""
        if column.scale is not None and column.scale < 6 and any(map(attrgetter("microsecond"), times)):
            return None
        zones = zones_in(times)
        if column.zoned:
            return None if None in zones else times
        if zones == {None}:
            return times
        on_clock = zones <= {None, self.zone}
        return list(map(datetime.combine, map(datetime.date, times), map(datetime.time, times))) if on_clock else None

    def bind(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return self.clock(value)
        return as_json(value) if isinstance(value, list | dict) else value

    def clock(self, moment: datetime) -> datetime:
        """What a clock in the connection's zone showed. A time without a zone is that already."""
        if not moment.tzinfo:
            return moment
        # The ends of the calendar stand for "always" and "never", in whichever zone.
        is_end = moment.year in (1, 9999) and not datetime.min < moment.replace(tzinfo=None) < _NEVER
        local = moment if is_end else in_zone(moment, self.zone)
        return datetime.combine(local.date(), local.time())  # several times quicker than `replace`

    def to_text(self, value: Any, column: Column) -> Any:
        value = as_text(value)
        if column.length and len(value) > column.length:
            raise CoercionError(f"is longer than the {column.length:,} characters that the column holds")
        if column.choices:
            return _choice(value, column)
        if column.encoding and not _encodable(value, column.encoding):
            raise CoercionError("has a character that the column can't store")
        return value

    def to_integer(self, value: Any, column: Column) -> Any:
        if type(value) is str and len(value) < 19 and value.isdecimal():
            return int(value)
        number = _number(value)
        if number != number.to_integral_value():
            raise CoercionError("is not a whole number")
        return int(number)

    def to_decimal(self, value: Any, column: Column) -> Any:
        return _scaled(_number(value), column)

    def to_float(self, value: Any, column: Column) -> Any:
        """A fraction is as close as such a column gets, but a whole number that changes is a different one."""
        number = _scaled(_number(value), column)
        near = float(number)
        if abs(near) >= (_EXACT_IN_SINGLE if column.single else _EXACT_IN_FLOAT):
            held = shortest_single(near) if column.single else near
            if not (isfinite(held) and Decimal(repr(held)) == number):
                raise CoercionError("has more digits than the column holds")
        return near

    def to_boolean(self, value: Any, column: Column) -> Any:
        try:
            return read_boolean(value)
        except RecordError:
            raise CoercionError("is neither true nor false") from None

    def to_datetime(self, value: Any, column: Column) -> Any:
        moment = _time(value)
        if column.scale is not None and moment.microsecond % 10 ** max(6 - column.scale, 0):
            raise CoercionError(TOO_PRECISE)
        if column.zoned:
            return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)
        return self.clock(moment)

    def to_date(self, value: Any, column: Column) -> Any:
        if type(value) is date:
            return value
        moment = _time(value)
        for reading in (moment, self.clock(moment)):
            if reading.time() == time():
                return reading.date()
        raise CoercionError("has a time of day, and the column holds only a date")

    def to_time(self, value: Any, column: Column) -> Any:
        """Databases would take 830 for 00:08:30, and drop a date, an offset or a fraction."""
        if not (parts := _TIME_OF_DAY.fullmatch(text := as_text(value).strip())):
            raise CoercionError("is not a time of day, such as 08:30")
        if column.scale is not None and len((parts["fraction"] or "").rstrip("0")) > column.scale:
            raise CoercionError(TOO_PRECISE)
        if half := re.fullmatch(r"\s*([ap])\.?m\.?", parts["rest"], re.IGNORECASE):
            hour, _, rest = text[: parts.start("rest")].partition(":")
            if 1 <= int(hour) <= 12:
                return f"{int(hour) % 12 + 12 * (half[1] in 'pP'):02}:{rest}"
        if parts["rest"] and not column.zoned:
            raise CoercionError("has more than a time of day, which is all that the column holds")
        return text.zfill(len(text) + (text[1] == ":"))

    def to_uuid(self, value: Any, column: Column) -> Any:
        try:
            return str(UUID(as_text(value).strip()))
        except ValueError:
            raise CoercionError("is not a UUID") from None

    def to_json(self, value: Any, column: Column) -> Any:
        """Text that holds a JSON object or list is that object or list. Other text is a JSON string."""
        is_json = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        return value if is_json else as_json(value)

    def to_binary(self, value: Any, column: Column) -> Any:
        try:
            return b64decode(value, validate=True)
        except (ValueError, TypeError):
            raise CoercionError("is not Base64 text, which is how records hold bytes") from None

    def to_other(self, value: Any, column: Column) -> Any:
        return self.bind(value)


def sized(column: Column, declared: str) -> Column:
    """With the sizes that a type such as decimal(12, 2) gives it."""
    if not (sizes := _SIZES.search(declared)):
        return column
    if column.kind == "text":
        return column._replace(length=int(sizes[1]) or None)
    if column.kind == "decimal" or (column.kind == "float" and sizes[2]):
        return column._replace(digits=int(sizes[1]), scale=int(sizes[2] or 0))
    return column._replace(scale=int(sizes[1])) if column.kind in ("datetime", "time") else column


def _choice(text: str, column: Column) -> str:
    """MySQL would take a numeral for the position of a choice."""
    if text in column.choices:
        return text
    if "case" in column.ignores:
        for choice in column.choices:
            if choice.lower() == text.rstrip(" ").lower():
                return choice
    raise CoercionError("is not one of the choices that the column has")


def _encodable(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True


def _scaled(number: Decimal, column: Column) -> Decimal:
    if column.scale is None or _within_scale([number], column.scale, column.digits):
        return number
    if number and number.adjusted() >= (column.digits or MAX_DIGITS) - column.scale:
        raise CoercionError("is too large for the column")
    if column.scale < 0:
        raise CoercionError(f"is not a multiple of {10**-column.scale:,}, as the column requires, so round it first")
    raise CoercionError(f"has more than the {column.scale} decimal places that the column holds, so round it first")


def _within_scale(numbers: Sequence[Any], scale: int, digits: int | None) -> bool:
    try:
        list(map(_holding(digits).quantize, filter(None, numbers), repeat(Decimal(1).scaleb(-scale))))
    except ArithmeticError:
        return False
    return True


@cache
def _holding(digits: int | None) -> Context:
    return Context(digits, traps=[Inexact, InvalidOperation]) if digits else EXACT


def _floats(numbers: Sequence[Any], column: Column) -> list[float] | None:
    bound = (_EXACT_IN_SINGLE if column.single else _EXACT_IN_FLOAT) - 1
    return list(map(float, numbers)) if -bound < min(numbers) <= max(numbers) < bound else None


def _iso_times(texts: Sequence[str]) -> Sequence[datetime]:
    """None of them, unless all are in ISO 8601."""
    if (read := read_times(texts)) and type(read[0]) is datetime:
        return read
    return list(map(datetime.fromisoformat, texts)) if all(map(ISO_TIME.fullmatch, texts)) else ()


def _number(value: Any) -> Decimal:
    if type(value) is Decimal:
        return value
    if isinstance(value, int) or (isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)):
        return Decimal(value)
    try:
        return Decimal(read_number(text := as_text(value)))
    except RecordError:
        advice = ". Convert it to a number in a Map step, where you can choose the decimal mark" * ("," in text)
        raise CoercionError(f"is not a number{advice}") from None


def _time(value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    try:
        return parse_time(value if isinstance(value, str) else "")
    except ValueError:
        raise CoercionError(
            "is not a date, or could be read as two different ones. A Map step can say how it is written"
        ) from None
