"""What SQLite's declared types mean: how a column's values are read, and which ones it takes."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec

from console.connectors.database.coercion import Coercer, CoercionError, sized
from console.connectors.database.reading import Convert
from console.connectors.database.sqlite.times import TimeText
from console.flows.records.columns import has_line_over
from console.flows.records.numbers import shortest
from console.flows.records.values import as_text
from console.flows.sql.database import Column, Kind

# A column's declared type is free text. The first of these that it contains decides, much as in SQLite itself.
_KINDS: dict[str, Kind] = {
    "POINT|INTERVAL": "other",
    "INT": "integer",
    "CHAR|CLOB|TEXT": "text",
    "BLOB": "binary",
    "REAL|FLOA|DOUB": "float",
    "DATETIME|TIMESTAMP": "datetime",
    "DATE": "date",
    "TIME": "time",
    "BOOL": "boolean",
    "DEC|^NUM|MONEY|CURRENCY": "decimal",
    "BINARY|BYTEA": "binary",
    "STRING": "text",
}
_KEEPS_TEXT = re.compile(r"(?!.*INT)(.*(CHAR|CLOB|TEXT|BLOB)|$|ANY$)")  # other columns turn a numeral into a number
_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE | re.ASCII)
_INTEGERS = range(-(2**63), 2**63)
_DIGITS_IN_FLOAT = 15


class SQLiteCoercer(Coercer):
    """SQLite has only 64-bit integers, floats and text, so times and longer numbers go as text."""

    kinds_keeping_blanks = ("text", "binary", "other")

    def coerce_at_once(self, values: Sequence[Any], column: Column) -> Sequence[Any] | None:
        if column.kind == "text" and not _KEEPS_TEXT.match(column.declared):
            return None
        fitted = super().coerce_at_once(values, column)
        if fitted is not None and column.kind == "decimal":
            return _short_numbers(fitted)
        return msgspec.to_builtins(fitted) if column.kind == "date" else fitted

    def times_at_once(self, times: Sequence[datetime], column: Column) -> Sequence[Any]:
        if not (clocks := self.unmoved(times, column)):
            return super().times_at_once(times, column)
        return msgspec.json.decode(msgspec.json.encode(clocks).replace(b"T", b" "), type=list[str])

    def bind(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return TimeText(self.clock(value).isoformat(" "))
        if isinstance(value, date):
            return value.isoformat()
        if type(value) in (int, Decimal):
            return f"{Decimal(value):f}" if (number := _exact(Decimal(value))) is None else number
        return super().bind(value)

    def to_text(self, value: Any, column: Column) -> Any:
        text = super().to_text(self.to_datetime(value, column) if isinstance(value, datetime) else value, column)
        return _unchanged(text, column)

    def to_decimal(self, value: Any, column: Column) -> Any:
        if (number := _exact(super().to_decimal(value, column))) is None:
            raise CoercionError("has more digits than SQLite keeps in a number, so round it first or use a text column")
        return number

    def to_datetime(self, value: Any, column: Column) -> Any:
        return super().to_datetime(value, column).isoformat(" ")

    def to_date(self, value: Any, column: Column) -> Any:
        return super().to_date(value, column).isoformat()

    def to_other(self, value: Any, column: Column) -> Any:
        held = self.to_datetime(value, column) if isinstance(value, datetime) else self.bind(value)
        return _unchanged(held, column) if type(held) is str else held


def declared_kind(declared: str) -> Kind:
    return next((kind for pattern, kind in _KINDS.items() if re.search(pattern, declared)), "other")


def declared_column(name: str, declared: str) -> Column:
    """SQLite holds nobody to a declared size, but whoever reads the table relies on it."""
    return sized(Column(name, declared_kind(declared), declared=declared), declared)


def _unchanged(text: str, column: Column) -> str:
    if not _KEEPS_TEXT.match(column.declared) and _NUMERAL.fullmatch(text):
        number = _exact(Decimal(text))
        if number is None or as_text(shortest(Decimal(repr(number)))) != text:
            raise CoercionError(
                f"would change, as SQLite stores numerals as numbers in a column declared {column.declared}"
            )
    return text


def _exact(number: Decimal) -> int | float | None:
    """The same number as SQLite holds it, if it can."""
    text = str(number)
    if len(text) <= _DIGITS_IN_FLOAT and "E" not in text:
        return float(text) if "." in text else int(text)
    if number == number.to_integral_value() and number.adjusted() < 19 and int(number) in _INTEGERS:
        return int(number)
    return float(text) if Decimal(repr(float(text))) == number else None


def _short_numbers(numbers: Sequence[Any]) -> Sequence[Any] | None:
    """`_exact` for a whole column. JSON tells whole numbers from floats in the same way."""
    listed = msgspec.json.encode(numbers).translate(None, b'"')
    is_long = b"E" in listed or has_line_over(listed[1:-1].replace(b",", b"\n"), _DIGITS_IN_FLOAT)
    return None if is_long else msgspec.json.decode(listed)


def _parsed(kind: type[date], value: Any) -> Any:
    """A column may hold anything, whatever its declared type."""
    try:
        return kind.fromisoformat(value)
    except (TypeError, ValueError):
        return value


def _date(value: Any) -> Any:
    """Many libraries store a date as its midnight."""
    day = _parsed(date, value)
    if isinstance(day, str) and isinstance(day := _parsed(datetime, day), datetime) and day.timetz() == time():
        return day.date()
    return day


READERS: dict[Kind, Convert] = {
    "datetime": partial(_parsed, datetime),
    "date": _date,
    "boolean": lambda value: {0: False, 1: True}.get(value, value),
}
