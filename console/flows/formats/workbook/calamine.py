"""Workbooks in the formats xls, xlsb and ods, whose values calamine reads.

It tells nothing of number formats, without which the code 0123 would be 123, nor of merged cells in ods. Each class
here looks those up.
"""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import time, timedelta
from functools import cache
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

import xlrd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from console.flows.formats.base import MAX_CELL_LENGTH, MAX_COLUMNS, Unreadable
from console.flows.formats.tables.cells import Merge, Row, with_errors
from console.flows.formats.tables.reader import Rows
from console.flows.formats.workbook.number_formats import MAX_DIGITS, clock_text, exact, padded, zeros_in
from console.flows.formats.workbook.package import MAX_BYTES_IN_MEMORY, Package
from console.flows.formats.workbook.sheets import MAX_ROWS, SheetPart, cell_too_long, unzipped, without_result
from console.flows.records.portions import portions

Layouts = dict[int, dict[int, str]]  # by line and column, for the cells that show leading zeros


@contextmanager
def _library_errors() -> Iterator[None]:
    """Damage shows as any kind of error, and as a panic of Rust's, which is not an Exception."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, CalamineError) and "limit exceeded" in str(error):
            raise Unreadable("This sheet spans more cells than can be read safely. Save it as xlsx or CSV.") from None
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise ValueError from None
        raise


class _Calamine:
    tells_merges = True

    def __init__(self, file: IO[bytes]) -> None:
        if file.seek(0, io.SEEK_END) > MAX_BYTES_IN_MEMORY:
            raise Unreadable(f"This workbook is over {MAX_BYTES_IN_MEMORY // 10**6} MB. Save it as xlsx or CSV.")
        file.seek(0)
        self._file = file
        self._loaded: CalamineSheet | None = None
        with _library_errors():
            self._book = CalamineWorkbook.from_filelike(file)
        self.sheets = [
            SheetPart(sheet.name, sheet.visible == SheetVisibleEnum.Visible)
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def _load(self, sheet: SheetPart) -> CalamineSheet:
        if self._loaded is None or self._loaded.name != sheet.title:
            with _library_errors():
                self._loaded = self._book.get_sheet_by_name(sheet.title, load_merged_cells=self.tells_merges)
        return self._loaded

    def layouts(self, sheet: SheetPart) -> Layouts:
        raise NotImplementedError

    def merges(self, sheet: SheetPart) -> Iterable[Merge]:
        corners = self._load(sheet).merged_cell_ranges
        return [Merge(top + 1, left, bottom + 1, right) for (top, left), (bottom, right) in corners]

    def rows(self, sheet: SheetPart, *, strict: bool = True) -> Iterator[Rows]:
        return map(unzipped, portions(self._numbered(sheet, strict)))

    def _numbered(self, sheet: SheetPart, strict: bool) -> Iterator[tuple[Row, int]]:
        if not (loaded := self._load(sheet)).end:
            return
        layouts = self.layouts(sheet) if strict else {}
        for line, cells in enumerate(loaded.iter_rows(preserve_errors=True, empty_as_none=True), 1):
            if cells.count(None) == len(cells):
                continue
            row: list[Any] = [None] * (loaded.end[1] + 1 - len(cells)) + cells
            while row[-1] is None:
                row.pop()
            values = [cell if cell is None or type(cell) is int else self._value(cell, line) for cell in row]
            for column, layout in layouts.get(line, {}).items():
                if column < len(values):
                    values[column] = padded(layout, values[column])
            if CellError in map(type, row):
                values = with_errors(values, (at for at, cell in enumerate(row) if type(cell) is CellError))
            yield values, line

    def _value(self, cell: Any, line: int) -> Any:
        match cell:
            case str() if len(cell) > MAX_CELL_LENGTH:
                raise cell_too_long(line)
            case float():
                return int(cell) if cell.is_integer() and abs(cell) < 10**MAX_DIGITS else exact(cell)
            case time() | timedelta():
                return clock_text(cell)
            case CellError():
                return cell.value
        return cell


class Xls(_Calamine):
    def layouts(self, sheet: SheetPart) -> Layouts:
        self._file.seek(0)
        with _library_errors():
            book = xlrd.open_workbook(
                file_contents=self._file.read(),
                logfile=io.StringIO(),
                formatting_info=True,
                on_demand=True,
                ragged_rows=True,
                ignore_workbook_corruption=True,  # which some programs' sound files trip
            )
            layouts = [zeros_in(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
            if not any(layouts):
                return {}
            return {
                line: {at: layouts[cell.xf_index] for at, cell in enumerate(row) if layouts[cell.xf_index]}
                for line, row in enumerate(book.sheet_by_name(sheet.title).get_rows(), 1)
            }


class Xlsb(_Calamine):
    # The kinds of record, from [MS-XLSB] 2.3.
    _ROW, _NUMBERS, _FORMAT, _STYLE, _SHEET, _CELL_STYLES = 0, (2, 5, 9), 44, 47, 156, 617

    def __init__(self, file: IO[bytes], package: Package) -> None:
        super().__init__(file)
        self._package = package

    def layouts(self, sheet: SheetPart) -> Layouts:
        if not any(layouts := self._styles()):
            return {}
        found: Layouts = {}
        row: dict[int, str] = {}
        for kind, data in self._records(self._part(sheet)):
            if kind == self._ROW:
                row = found[struct.unpack_from("<I", data)[0] + 1] = {}
            elif kind in self._NUMBERS:
                column, style = struct.unpack_from("<IH", data)
                row |= {column: layouts[style]} if layouts[style] else {}
        return found

    def _styles(self) -> list[str]:
        codes: dict[int, str] = {}
        layouts: list[str] = []
        for part in self._package.present("styles"):
            for kind, data in self._records(part):
                if kind == self._FORMAT:
                    codes[struct.unpack_from("<H", data)[0]] = _text_at(data, 2)
                elif kind == self._CELL_STYLES:
                    layouts.clear()  # those so far were named styles, which no cell refers to
                elif kind == self._STYLE:
                    layouts.append(zeros_in(codes.get(struct.unpack_from("<H", data, 2)[0], "")))
        return layouts

    def _part(self, sheet: SheetPart) -> str:
        links = {
            _text_at(data, 12 + 2 * len(link := _text_at(data, 8))): link
            for kind, data in self._records(self._package.main)
            if kind == self._SHEET
        }
        return self._package.links["worksheet"][links[sheet.title]]

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        with io.BufferedReader(self._package.raw(part)) as source:  # type: ignore[type-var]
            while source.peek(1):
                kind, size = _varint(source), _varint(source)
                yield kind, source.read(size)


def _varint(source: IO[bytes]) -> int:
    [byte] = source.read(1)
    return byte if byte < 128 else byte & 127 | _varint(source) << 7


def _text_at(data: bytes, offset: int) -> str:
    [length] = struct.unpack_from("<I", data, offset)
    return data[offset + 4 : offset + 4 + 2 * length].decode("utf-16-le")


_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))
_SPAN = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d)(?:\.\d+)?S")
_SHOWS_ZEROS = re.compile(r"0\d+|\d+(?:-\d+)+")


class Ods(_Calamine):
    tells_merges = False

    def __init__(self, file: IO[bytes], package: Package) -> None:
        package.open("content.xml").close()
        super().__init__(file)
        self._package = package
        self._scanned = cache(self._scan)

    def merges(self, sheet: SheetPart) -> Iterable[Merge]:
        return self._scanned(sheet)[0]

    def layouts(self, sheet: SheetPart) -> Layouts:
        return self._scanned(sheet)[1]

    def _value(self, cell: Any, line: int) -> Any:
        span = _SPAN.fullmatch(cell) if type(cell) is str else None  # as calamine leaves 24 hours or more
        return "{}{}:{}:{}".format(*span.groups()) if span else super()._value(cell, line)

    def _scan(self, sheet: SheetPart) -> tuple[list[Merge], Layouts]:
        merges: list[Merge] = []
        layouts: Layouts = {}
        for row, lines in self._rows(sheet):
            column, zeros = 0, dict[int, str]()
            for cell in row:
                columns = range(column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                if len(cell) and (lines.stop > MAX_ROWS + 1 or columns.stop > MAX_COLUMNS):
                    raise Unreadable(f"This sheet has more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns.")
                down, across = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
                if down or across:
                    merges += [Merge(line, column, line + down, column + across) for line in lines if len(cell)]
                if layout := _layout_of(cell):
                    zeros |= dict.fromkeys(columns, layout)
                elif not len(cell) and f"{_TABLE}formula" in cell.attrib and f"{_OFFICE}value-type" not in cell.attrib:
                    raise without_result(column, lines.start)
                column = columns.stop
            layouts |= dict.fromkeys(lines, zeros) if zeros else {}
        return merges, layouts

    def _rows(self, sheet: SheetPart) -> Iterator[tuple[Element, range]]:
        """Each row's element, with the lines on which it is repeated."""
        line, is_wanted = 1, False
        with self._package.open("content.xml") as source:
            for event, element in iterparse(source, ["start", "end"]):
                if element.tag == f"{_TABLE}table" and event == "start":
                    is_wanted = element.get(f"{_TABLE}name") == sheet.title
                elif element.tag == f"{_TABLE}table-row" and event == "end":
                    if is_wanted:
                        yield element, range(line, line := line + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                    element.clear()


def _layout_of(cell: Element) -> str:
    """An ods cell holds the text that it shows beside its value."""
    value, shown = cell.get(f"{_OFFICE}value"), (cell[-1].text or "") if len(cell) else ""
    if value and _SHOWS_ZEROS.fullmatch(shown) and shown.replace("-", "").lstrip("0") == value.lstrip("0"):
        return re.sub(r"\d", "0", shown)
    return ""
