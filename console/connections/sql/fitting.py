"""Makes a record's value fit its column, or says why it can't. Databases would round, cut or guess without a word."""

import re
from base64 import b64decode
from collections.abc import Callable, Sequence, Set
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from itertools import repeat
from math import isfinite
from types import NoneType
from typing import Any

from console.flows.columns import on_filled, read_numbers, read_times
from console.flows.database import Column, Kind
from console.flows.errors import RecordError
from console.flows.numbers import EXACT, read_number
from console.flows.values import NUMBERS, as_json, as_text, read_boolean, types_in
from console.times import in_zone, parse_time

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


class Unfit(Exception):
    """Ends the sentence "The value for “price” …", and never quotes the value."""


class Fitter:
    """Has a method for each kind of column, and `bind` for a value whose column is not known."""

    # In other columns empty text is no value, since a file has no other way to say so.
    holding_blanks: tuple[Kind, ...] = ("text", "binary")

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone

    def fit_all(self, values: Sequence[Any], column: Column) -> tuple[Sequence[Any], dict[int, str]]:
        """The values as they are sent, and by position the reasons why some can't be."""
        if (at_once := self.fit_at_once(values, column)) is not None:
            return at_once, {}
        fit: Callable[[Any, Column], Any] = getattr(self, f"to_{column.kind}")
        blank = column.kind not in self.holding_blanks
        fitted: list[Any] = []
        faults = {}
        for value in values:
            try:
                empty = value is None or (blank and type(value) is str and not value.strip())
                fitted.append(None if empty else fit(value, column))
            except Unfit as fault:
                faults[len(fitted)] = str(fault)
                fitted.append(None)
        return fitted, faults

    def fit_at_once(self, values: Sequence[Any], column: Column) -> Sequence[Any] | None:
        """What the column's method would make of each value, if they all plainly fit. Most batches do."""
        types = types_in(values) - {NoneType}
        if types == {str} and column.kind in _READERS:
            if (read := _READERS[column.kind](values)) is None:
                return None
            values, types = read, types_in(read) - {NoneType}
        if not types <= _HELD.get(column.kind, set()):
            return None
        if column.length and max(map(len, filter(None, values)), default=0) > column.length:
            return None
        if column.kind == "decimal" and column.scale is not None and not _within_scale(values, column.scale):
            return None
        return on_filled(_floats, values) if column.kind == "float" else values

    def bind(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return self.clock(value)
        return as_json(value) if isinstance(value, list | dict) else value

    def clock(self, moment: datetime) -> datetime:
        """What a clock in the connection's zone showed. A time without a zone is that already."""
        local = in_zone(moment, self.zone) if moment.tzinfo else moment
        return datetime.combine(local.date(), local.time())  # several times quicker than `replace`

    def to_text(self, value: Any, column: Column) -> Any:
        value = as_text(value)
        if column.length and len(value) > column.length:
            raise Unfit(f"is longer than the {column.length:,} characters that the column holds")
        return value

    def to_integer(self, value: Any, column: Column) -> Any:
        if type(value) is str and len(value) < 19 and value.isdecimal():
            return int(value)
        number = _number(value)
        if number != number.to_integral_value():
            raise Unfit("is not a whole number")
        return int(number)

    def to_decimal(self, value: Any, column: Column) -> Any:
        number = _number(value)
        if column.scale is not None and 10**column.scale % number.as_integer_ratio()[1]:
            raise Unfit(f"has more than the {column.scale} decimal places that the column holds, so round it first")
        return number

    def to_float(self, value: Any, column: Column) -> Any:
        """A fraction is as close as such a column gets, but a whole number that changes is a different one."""
        number = _number(value)
        near = float(number)
        if abs(near) >= _EXACT_IN_FLOAT and not (isfinite(near) and Decimal(repr(near)) == number):
            raise Unfit("has more digits than the column holds")
        return near

    def to_boolean(self, value: Any, column: Column) -> Any:
        try:
            return read_boolean(value)
        except RecordError:
            raise Unfit("is neither true nor false") from None

    def to_datetime(self, value: Any, column: Column) -> Any:
        moment = _time(value)
        if column.scale is not None and moment.microsecond % 10 ** max(6 - column.scale, 0):
            raise Unfit("has a finer fraction of a second than the column holds")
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
        raise Unfit("has a time of day, and the column holds only a date")

    def to_json(self, value: Any, column: Column) -> Any:
        """Text that holds a JSON object or list is that object or list. Other text is a JSON string."""
        is_json = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        return value if is_json else as_json(value)

    def to_binary(self, value: Any, column: Column) -> Any:
        try:
            return b64decode(value, validate=True)
        except (ValueError, TypeError):
            raise Unfit("is not Base64 text, which is how records hold bytes") from None

    def to_other(self, value: Any, column: Column) -> Any:
        return self.bind(value)


def _within_scale(numbers: Sequence[Any], scale: int) -> bool:
    try:
        list(map(EXACT.quantize, filter(None, numbers), repeat(Decimal(1).scaleb(-scale))))
    except ArithmeticError:
        return False
    return True


def _floats(numbers: Sequence[Any]) -> list[float] | None:
    bound = _EXACT_IN_FLOAT - 1
    return list(map(float, numbers)) if -bound < min(numbers) <= max(numbers) < bound else None


def _number(value: Any) -> Decimal:
    if type(value) is Decimal:
        return value
    if isinstance(value, int) or (isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)):
        return Decimal(value)
    try:
        return Decimal(read_number(text := as_text(value)))
    except RecordError:
        mend = ". Convert it to a number in a Map step, where you can choose the decimal mark" * ("," in text)
        raise Unfit(f"is not a number{mend}") from None


def _time(value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    try:
        return parse_time(value if isinstance(value, str) else "")
    except ValueError:
        raise Unfit(
            "is not a date, or could be read as two different ones. A Map step can say how it is written"
        ) from None
