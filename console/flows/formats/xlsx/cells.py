"""Turns what a cell stores into the value that the sheet shows."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from math import isfinite
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from console.flows.formats.base import LONGEST_CELL, Unreadable
from console.flows.formats.markup import from_codes
from console.flows.formats.xlsx.workbook import Workbook, text_of
from console.flows.formats.xlsx.writing import MOST_DIGITS

_SHOWS_TIME = re.compile(r"h+:m", re.IGNORECASE)
_ESCAPED = re.compile(r"_x00(?:[01][0-9A-F]|5F)_")


class Cells:
    def __init__(self, workbook: Workbook, *, strict: bool = True) -> None:
        """Without `strict` no cell is refused, for a look at a sheet that may not be the one to read."""
        self._texts = workbook.texts
        self._strict = strict
        self._formats = {str(style): code for style, code in enumerate(workbook.formats)}
        epoch = MAC_EPOCH if workbook.counts_from_1904 else WINDOWS_EPOCH
        readers = {code: _number_reader(code, epoch) for code in set(workbook.formats)}
        self._numbers = {style: readers[code] for style, code in self._formats.items()}

    def of_row(self, row: Element, line: int) -> list[Any]:
        """The values by column, up to the last that has one."""
        namespace = row.tag.removesuffix("row")
        stored, inline, formula = f"{namespace}v", f"{namespace}is", f"{namespace}f"
        values: list[Any] = []
        column = 0
        for cell in row:
            name, kind = cell.get("r"), cell.get("t", "n")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            if kind == "inlineStr" and (item := cell.find(inline)) is not None:
                value = self._text(text_of(item), line)
            elif text := cell.findtext(stored):
                value = self._value(text, kind, cell.get("s", "0"), line)
            else:
                # A program other than a spreadsheet may save a formula without its result, which would read as empty.
                if self._strict and kind != "str" and cell.find(formula) is not None:
                    cause = f"The formula in column {get_column_letter(column)} has no result yet."
                    raise Unreadable(f"{cause} Open the workbook and save it.", line)
                continue
            if column == len(values) + 1:
                values.append(value)
            else:
                values += [None] * (column - len(values))
                values[column - 1] = value
        return values

    def _value(self, text: str, kind: str, style: str, line: int) -> Any:
        match kind:
            case "n":
                return self._numbers.get(style, _number)(text)
            case "s":
                return self._text(self._texts[int(text)], line)
            case "b":
                return bool(int(text))
            case "d":
                return _as_shown(from_ISO8601(text), self._formats.get(style, ""))
        return self._text(text, line)

    def _text(self, text: str, line: int) -> str:
        if len(text) > LONGEST_CELL and self._strict:
            raise Unreadable(f"A cell holds over {LONGEST_CELL:,} characters.", line)
        return _ESCAPED.sub(lambda code: from_codes(code[0]), text) if "_x" in text else text


def _number_reader(code: str, epoch: datetime) -> Callable[[str], Any]:
    if is_date_format(code):
        return lru_cache(maxsize=4096)(partial(_time, code, epoch, is_timedelta_format(code)))
    return partial(_padded, len(code)) if len(code) > 1 and not code.strip("0") else _number


def _number(text: str) -> int | Decimal:
    if text.isdecimal() or not ("." in text or "e" in text or "E" in text):
        return int(text)
    if not isfinite(near := float(text)):
        raise ValueError
    # A spreadsheet keeps 15 digits. The rest are noise from binary fractions.
    digits = f"{near:.{MOST_DIGITS}g}"
    return Decimal(f"{Decimal(digits):f}" if "e" in digits else digits)


def _padded(width: int, text: str) -> Any:
    """A code such as 0123 is kept as a number, with a format that shows its zeros."""
    return f"{number:0{width}}" if type(number := _number(text)) is int else number


def _time(code: str, epoch: datetime, is_span: bool, text: str) -> Any:
    days = float(text)
    try:
        return _as_shown(from_excel(days, epoch, is_span), code)
    except (OverflowError, ValueError):
        return "#VALUE!"  # no date is that far off


def _as_shown(value: Any, code: str) -> Any:
    match value:
        case datetime():
            return value if value.time() != time() or _SHOWS_TIME.search(code) else value.date()
        case time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value
