"""Turns what a cell stores into the value that the sheet shows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import repeat
from operator import add
from typing import Any
from xml.etree.ElementTree import Element

import msgspec
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from console.flows.formats.base import MAX_CELL_LENGTH
from console.flows.formats.markup import from_codes
from console.flows.formats.tables.cells import with_errors
from console.flows.formats.workbook import number_formats
from console.flows.formats.workbook.number_formats import MAX_DIGITS, exact, is_span, shows_clock
from console.flows.formats.workbook.sheets import cell_too_long, without_result

Reader = Callable[[Sequence[str]], list[Any]]  # gives the values of some cells of one type and style

_LISTS: dict[Any, msgspec.json.Decoder[list[Any]]] = {
    int: msgspec.json.Decoder(list[int]),
    float: msgspec.json.Decoder(list[float]),
}
_LEAP_DAY_1900 = 60  # which never was, though Excel counts it


class _NoSuchDate(ValueError):
    """A spreadsheet shows such a cell as ####."""


class Cells:
    def __init__(self, *, texts: Sequence[str], formats: Sequence[str], from_1904: bool) -> None:
        self._texts = texts
        self.longest_text = max(map(len, texts), default=0)
        self._formats = {str(style): code for style, code in enumerate(formats)}
        readers = {code: _number_reader(code, MAC_EPOCH if from_1904 else WINDOWS_EPOCH) for code in set(formats)}
        self._numbers = {style: readers[code] for style, code in self._formats.items()}

    def reader(self, kind: str, style: str) -> Reader:
        """For cells with that `t` and that `s`."""
        if kind == "n":
            return self._numbers.get(style, _numbers)
        if kind == "d":
            return partial(_iso_times, shows_clock(self._formats.get(style, "")))
        return self._shared if kind == "s" else _booleans if kind == "b" else decoded

    def _shared(self, positions: Sequence[str]) -> list[str]:
        return list(map(self._texts.__getitem__, _all_as(int, positions)))

    def of_row(self, row: Element, line: int, *, strict: bool) -> list[Any]:
        """The values by column, up to the last that has one."""
        stored, inline, formula = _tags(row.tag)
        values: list[Any] = []
        errors: list[int] = []
        column = 0
        for cell in row:
            name, kind = cell.get("r"), cell.get("t", "n")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            text: str | None
            if kind == "inlineStr" and (item := cell.find(inline)) is not None:
                text = text_of(item)
            elif not (text := cell.findtext(stored)):
                # A program other than a spreadsheet may save a formula without its result, which would read as empty.
                if kind == "str" or cell.find(formula) is None:
                    continue
                if strict:
                    raise without_result(column - 1, line)
                kind, text = "str", "="
            try:
                [value] = self.reader(kind, cell.get("s", "0"))([text])
            except _NoSuchDate:
                kind, value = "e", "####"
            if kind == "e":
                errors.append(column - 1)
            if strict and type(value) is str and len(value) > MAX_CELL_LENGTH:
                raise cell_too_long(line)
            if column == len(values) + 1:
                values.append(value)
            else:
                values += [None] * (column - len(values))
                values[column - 1] = value
        return with_errors(values, errors) if errors else values


@lru_cache(maxsize=8)
def _tags(row: str) -> list[str]:
    """The tags of a cell's value, text and formula, in the row's namespace."""
    return [row.removesuffix("row") + name for name in ("v", "is", "f")]


def text_of(item: Element) -> str:
    """A text may be in runs with fonts of their own, and be followed by how it is pronounced."""
    if len(item) == 1 and item[0].tag.endswith("}t"):
        return item[0].text or ""
    return "".join(piece.text or "" for path in ("{*}t", "{*}r/{*}t") for piece in item.iterfind(path))


def decoded(texts: Sequence[str]) -> list[str]:
    return [from_codes(text) if "_x" in text else text for text in texts]


def _all_as(type: Callable[[str], Any], texts: Sequence[str]) -> list[Any]:
    """A JSON parser reads many numbers several times faster, if they are spelt as it expects."""
    with suppress(msgspec.DecodeError):
        if len(numbers := _LISTS[type].decode(f"[{','.join(texts)}]")) == len(texts):
            return numbers
    return list(map(type, texts))


def _booleans(texts: Sequence[str]) -> list[bool]:
    return [text in ("1", "true") for text in texts]


def _iso_times(shows_clock: bool, texts: Sequence[str]) -> list[Any]:
    return [_as_shown(from_ISO8601(text), shows_clock) for text in texts]


def _number_reader(code: str, epoch: datetime) -> Reader:
    if number_formats.is_time(code):
        return partial(_times, epoch, is_span(code), shows_clock(code))
    if layout := number_formats.zeros_in(code):
        return partial(_codes, layout)
    return _numbers


def _codes(layout: str, texts: Sequence[str]) -> list[Any]:
    if not layout.strip("0") and "".join(texts).isdecimal():
        return [text.lstrip("0").zfill(len(layout)) for text in texts]
    return [number_formats.padded(layout, number) for number in _numbers([text.removesuffix(".0") for text in texts])]


def _numbers(texts: Sequence[str]) -> list[Any]:
    """A short fraction has no noise to round off, and is taken as it stands."""
    together = "".join(texts)
    if "e" in together or "E" in together:
        return [exact(float(text)) if "e" in text.lower() else _numbers([text])[0] for text in texts]
    if "." not in together:
        return _all_as(int, texts)
    return [
        int(text)
        if "." not in text
        else Decimal(text)
        if len(text) <= MAX_DIGITS and text[-1] != "0"
        else exact(float(text))
        for text in texts
    ]


def _times(epoch: datetime, is_span: bool, shows_clock: bool, texts: Sequence[str]) -> list[Any]:
    days = _all_as(float, texts)
    try:
        if is_span or min(days) <= _LEAP_DAY_1900:
            return [_as_shown(from_excel(each, epoch, is_span), shows_clock) for each in days]
        if not shows_clock and all(map(float.is_integer, days)):
            return list(map(date.fromordinal, map(add, map(int, days), repeat(epoch.toordinal()))))
        moments = [epoch + timedelta(each // 1, 0, round(each % 1 * 86_400 * 1000) * 1000) for each in days]
        return moments if shows_clock else [_as_shown(moment, shows_clock) for moment in moments]
    except (OverflowError, ValueError):
        raise _NoSuchDate from None


def _as_shown(value: Any, shows_clock: bool) -> Any:
    if isinstance(value, datetime):
        return value if shows_clock or value.time() != time() else value.date()
    return number_formats.clock_text(value) if isinstance(value, time | timedelta) else value
