"""Turns what a cell stores into the value that the sheet shows."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from console.flows.formats.base import MAX_CELL_LENGTH
from console.flows.formats.markup import from_codes
from console.flows.formats.tables.cells import with_errors
from console.flows.formats.workbook import number_formats
from console.flows.formats.workbook.number_formats import is_span, shows_clock
from console.flows.formats.workbook.sheets import cell_too_long, without_result


class _NoSuchDate(Exception):
    """A spreadsheet shows such a cell as ####."""


class Cells:
    def __init__(self, *, texts: Sequence[str], formats: Sequence[str], from_1904: bool) -> None:
        self._texts = texts
        self._formats = {str(style): code for style, code in enumerate(formats)}
        readers = {code: _number_reader(code, MAC_EPOCH if from_1904 else WINDOWS_EPOCH) for code in set(formats)}
        self._numbers = {style: readers[code] for style, code in self._formats.items()}

    def of_row(self, row: Element, line: int, *, strict: bool) -> list[Any]:
        """The values by column, up to the last that has one."""
        stored, inline, formula = _tags(row.tag)
        values: list[Any] = []
        errors: list[int] = []
        column = 0
        for cell in row:
            name, kind = cell.get("r"), cell.get("t", "n")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            value: Any
            if kind == "inlineStr" and (item := cell.find(inline)) is not None:
                value = _text(text_of(item), line, strict)
            elif not (text := cell.findtext(stored)):
                # A program other than a spreadsheet may save a formula without its result, which would read as empty.
                if kind == "str" or cell.find(formula) is None:
                    continue
                if strict:
                    raise without_result(column - 1, line)
                value = "="
            elif kind == "n":
                try:
                    value = self._numbers.get(cell.get("s", "0"), _number)(text)
                except _NoSuchDate:
                    value = "####"
                    errors.append(column - 1)
            elif kind == "s":
                value = _text(self._texts[int(text)], line, strict)
            elif kind == "b":
                value = text in ("1", "true")
            elif kind == "d":
                value = _as_shown(from_ISO8601(text), shows_clock(self._formats.get(cell.get("s", "0"), "")))
            else:
                value = _text(text, line, strict)
                errors += [column - 1] if kind == "e" else []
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


def _text(text: str, line: int, strict: bool) -> str:
    if len(text) > MAX_CELL_LENGTH and strict:
        raise cell_too_long(line)
    return from_codes(text) if "_x" in text else text


def _number_reader(code: str, epoch: datetime) -> Callable[[str], Any]:
    if number_formats.is_time(code):
        return lru_cache(maxsize=4096)(partial(_time, epoch, is_span(code), shows_clock(code)))
    if layout := number_formats.zeros_in(code):
        return lambda text: number_formats.padded(layout, _number(text.removesuffix(".0")))
    return _number


def _number(text: str) -> int | Decimal:
    return (
        int(text)
        if text.isdecimal() or not ("." in text or "e" in text or "E" in text)
        else number_formats.exact(float(text))
    )


def _time(epoch: datetime, is_span: bool, shows_clock: bool, text: str) -> Any:
    days = float(text)
    try:
        return _as_shown(from_excel(days, epoch, is_span), shows_clock)
    except (OverflowError, ValueError):
        raise _NoSuchDate from None


def _as_shown(value: Any, shows_clock: bool) -> Any:
    if isinstance(value, datetime):
        return value if shows_clock or value.time() != time() else value.date()
    return number_formats.clock_text(value) if isinstance(value, time | timedelta) else value
