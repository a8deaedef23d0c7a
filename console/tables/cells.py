"""Reads what people type, paste or import into the one spelling that a column's type has."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import partial
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions.filters.times import to_date
from console.flows.records.numbers import MAX_DIGITS, TOO_LONG, read_number
from console.flows.records.values import NUMBERS, as_clock, as_text, is_empty, kind_of, plain, read_boolean, shown
from console.flows.tables.layout import NO, YES, ColumnType

MAX_LENGTH = 2000

_ZEROS_IN_FRONT = re.compile(r"[-+]?0\d")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_POINT_OR_THOUSANDS = re.compile(r"\s*[-+(]?[1-9]\d{0,2}\.\d{3}[-)]?\s*")
_AMOUNT = re.compile(r"[-−(]?(\d{1,15}|\d{1,3}([,.' \xa0]\d{3}){1,4})([.,]\d\d?)?[-)]?", re.ASCII)
_CENTS = re.compile(r"[.,]\d\d\D?$")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?([-/.]\d\d?[-/.]|[- ][A-Za-z]{3,9}[- ])(19|20)\d\d", re.ASCII)

Reader = Callable[[Any], str]


class BadCell(ValueError):
    pass


def read(type: ColumnType, values: Sequence[Any]) -> Iterator[str | BadCell]:
    """Each value's text, which is empty for an empty value, or why it has none.

    A value such as 1,234 or 03/04/2027 is read as the others beside it must be, and refused if they don't settle it.
    """
    reader = _only_reading(type, values) or _READERS[type]
    quick = _AS_STORED.get(type) if reader is _READERS[type] else None
    for value in values:
        if quick and value.__class__ is str and quick(value):
            yield value
            continue
        try:
            yield "" if is_empty(value) else reader(value)
        except BadCell as fault:
            yield fault


def type_of(values: Sequence[Any], *, is_key: bool) -> ColumnType:
    """The type to propose for a file's column. Whatever might be a code stays text."""
    filled = [value for value in values if not is_empty(value)]
    if not filled:
        return "text"
    if all(type(value) is bool for value in filled):
        return "boolean"
    if not is_key and all(type(value) in NUMBERS or _PLAIN_NUMBER.fullmatch(as_text(value)) for value in filled):
        return "number"
    texts = list(map(as_text, filled))
    possible: Sequence[ColumnType] = ()
    if all(isinstance(value, date) or _DATE.fullmatch(text) for value, text in zip(filled, texts, strict=True)):
        possible = _TIMES
    elif not is_key and all(map(_AMOUNT.fullmatch, texts)) and any(map(_CENTS.search, texts)):
        possible = ["number"]
    return next((each for each in possible if BadCell not in map(type, read(each, filled))), "text")


def _only_reading(type: ColumnType, values: Sequence[Any]) -> Reader | None:
    sign, readers = _TWO_WAYS.get(type, ("", ()))
    texts = list({value for value in values if isinstance(value, str) and value.strip()}) if sign else []
    if not any(sign in text for text in texts):
        return None
    if any(map(_POINT_OR_THOUSANDS.fullmatch, texts)) and not any("." in text and "," in text for text in texts):
        return None  # the grid shows a decimal point, so a decimal comma in another cell does not make this thousands
    fitting = [reader for reader in readers if _reading(reader, texts)]
    return fitting[0] if len(fitting) == 1 else None


def _reading(reader: Reader, values: Sequence[Any]) -> list[str]:
    with suppress(BadCell):
        return list(map(reader, values))
    return []


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise BadCell(f"A cell can't hold {kind_of(value)}.")
    text = as_text(plain(value)).replace("\r\n", "\n")
    if len(text) > MAX_LENGTH:
        raise BadCell(f"A cell can hold at most {MAX_LENGTH:,} characters.")
    if "\x00" in text:
        raise BadCell("This holds a null character, which can't be stored.")
    return text


def _number(value: Any, mark: str | None = None) -> str:
    if type(value) is int and abs(value) < 10**18:
        return str(value)
    text = _text(value).strip()
    if type(value) is not str and type(plain(value)) in NUMBERS:
        if len(text) > MAX_DIGITS or "E" in text:
            raise BadCell(TOO_LONG)
        return text
    if _ZEROS_IN_FRONT.match(text):
        raise BadCell(f"As a number, {shown(text)} would lose its zeros. If it is a code, make the column Text.")
    try:
        return as_text(read_number(text, mark, hint="Write it with a decimal point, and nothing between thousands."))
    except RecordError as error:
        raise BadCell(
            error.detail if "," in text and "decimal point" in error.detail else _not(text, "a number")
        ) from None


def _time(value: Any, format: str | None) -> date:
    text = _text(value).strip()
    try:
        found = to_date(value if isinstance(value, date) else text, format if "/" in text else None)
    except RecordError:
        raise BadCell(f"{shown(text)} is not a date, or could be more than one. Write it like 2027-01-31.") from None
    assert found
    return found


def _date(value: Any, format: str | None = None) -> str:
    found = value if isinstance(value, date) else _time(value, format)
    if isinstance(found, datetime) and found.time() != time():
        raise BadCell(f"{shown(value)} has a time of day. To keep that, make the column Date and time.")
    return as_clock(found).date().isoformat()


def _datetime(value: Any) -> str:
    return as_clock(_time(value, None)).isoformat(" ")


def _boolean(value: Any) -> str:
    try:
        return YES if read_boolean(_text(value)) else NO
    except RecordError:
        raise BadCell(_not(value, "Yes or No")) from None


def _not(value: Any, wanted: str) -> str:
    return f"{shown(value)} is not {wanted}."


_READERS: dict[str, Reader] = {
    "text": _text,
    "number": _number,
    "date": _date,
    "datetime": _datetime,
    "boolean": _boolean,
}
# Most cells are spelt as they are stored, which these see far sooner than a reader would.
_AS_STORED = {
    "text": re.compile(rf"[^\s\0][^\r\0]{{0,{MAX_LENGTH - 1}}}").fullmatch,
    "number": re.compile(r"(0|-?[1-9]\d{0,14})(\.\d{1,30})?", re.ASCII).fullmatch,
    "date": re.compile(r"[1-9]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])", re.ASCII).fullmatch,
}
_TIMES: tuple[ColumnType, ...] = ("date", "datetime")
# By type, the sign that leaves room for doubt, and the ways to read it.
_TWO_WAYS: dict[str, tuple[str, Sequence[Reader]]] = {
    "number": (",", [partial(_number, mark=mark) for mark in ".,"]),
    "date": ("/", [partial(_date, format=format) for format in ("D/M/YYYY", "M/D/YYYY")]),
}
