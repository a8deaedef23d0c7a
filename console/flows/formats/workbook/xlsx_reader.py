"""Finds a workbook's sheets, shared texts and number formats, and gives a sheet's rows.

openpyxl is far slower, keeps something of every row, and drops rows that are out of order. calamine holds the whole
sheet, gives 123 for a code that shows as 0123, and reads a formula that has no result as empty.
"""

import re
from collections.abc import Iterator
from itertools import compress
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string

from console.flows.formats.base import BLOCK, Unreadable
from console.flows.formats.markup import from_codes
from console.flows.formats.tables.cells import Merge
from console.flows.formats.tables.reader import Rows
from console.flows.formats.workbook.number_formats import BY_COUNTRY
from console.flows.formats.workbook.package import Package, XmlPiece
from console.flows.formats.workbook.sheets import MAX_ROWS, SheetPart
from console.flows.formats.workbook.xlsx_cells import Cells, decoded, text_of
from console.flows.formats.workbook.xlsx_plain import PlainRows, texts_in
from console.flows.records.portions import share, weight

_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref\s*=\s*["']\$?([A-Z]+)\$?(\d+):\$?([A-Z]+)\$?(\d+)["']""")
_MAX_TAG_BYTES = 200
_SAMPLED = 13  # one row in so many is weighed


class Xlsx:
    def __init__(self, package: Package) -> None:
        self._package = package
        book, parts = package.parsed(package.main), package.links["worksheet"]
        self.sheets = [
            SheetPart(from_codes(sheet.attrib["name"]), sheet.get("state", "visible") == "visible", parts[link])
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name, link in sheet.items()
            if name.endswith("}id") and link in parts
        ]
        self._cells = Cells(
            texts=_shared_texts(package),
            formats=[code for part in package.present("styles") for code in _formats(package.parsed(part))],
            from_1904=any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")),
        )

    def rows(self, sheet: SheetPart, *, strict: bool = True) -> Iterator[Rows]:
        plain, count, last = PlainRows(self._cells), 0, 0
        for piece in self._package.pieces(sheet.part, "sheetData", "row"):
            rows, lines = plain.of(piece) or self._parsed(piece, last, strict)
            count, last = count + len(lines), lines[-1] if lines else last
            if max(count, max(lines, default=0)) > MAX_ROWS:
                raise Unreadable(f"This sheet has more than {MAX_ROWS:,} rows.")
            if not all(rows):
                rows, lines = list(filter(None, rows)), list(compress(lines, rows))
            size = share(len(rows[::_SAMPLED]), weight(rows[::_SAMPLED]))  # shared texts make a piece of any weight
            for at in range(0, len(rows), size):
                yield rows[at : at + size], lines[at : at + size]

    def _parsed(self, piece: XmlPiece, line: int, strict: bool) -> Rows:
        """`line` is the one before, since a row need not say its number."""
        rows, lines = [], []
        for row in piece.parsed():
            lines.append(line := int(float(row.get("r", line + 1))))
            rows.append(self._cells.of_row(row, line, strict=strict))
        return rows, lines

    def merges(self, sheet: SheetPart) -> Iterator[Merge]:
        """They are listed after the rows. Searching the bytes for them takes a thirtieth of the time of parsing."""
        count, rest = 0, b""
        with self._package.raw(sheet.part) as source:
            while block := source.read(BLOCK):
                data, end = rest + block, 0
                for found in _MERGE.finditer(data) if b"mergeCell" in data else ():
                    if (count := count + 1) > MAX_ROWS:
                        raise Unreadable(f"This sheet has more than {MAX_ROWS:,} merged cells.")
                    left, right = (column_index_from_string(found[group].decode()) - 1 for group in (1, 3))
                    yield Merge(int(found[2]), left, int(found[4]), right)
                    end = found.end()
                rest = data[max(end, len(data) - _MAX_TAG_BYTES) :]


def _shared_texts(package: Package) -> list[str]:
    texts: list[str] = []
    for part in package.present("sharedStrings"):
        for piece in package.pieces(part, "sst", "si"):
            texts += decoded(texts_in(piece) or list(map(text_of, piece.parsed())))
    return texts


def _formats(styles: Element) -> list[str]:
    """The number format of each style."""
    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in styles.iterfind("{*}numFmts/*")}
    codes = BUILTIN_FORMATS | BY_COUNTRY | own
    return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles.iterfind("{*}cellXfs/*")]
