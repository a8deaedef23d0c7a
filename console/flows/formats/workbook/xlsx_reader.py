"""Finds a workbook's sheets, shared texts and number formats, and gives a sheet's rows.

openpyxl is ten times slower with these, keeps something of every row, and drops rows that are out of order.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string

from console.flows.formats.base import BLOCK, Unreadable
from console.flows.formats.markup import from_codes
from console.flows.formats.tables.cells import Merge
from console.flows.formats.workbook.number_formats import BY_COUNTRY
from console.flows.formats.workbook.package import Package
from console.flows.formats.workbook.sheets import MAX_ROWS, NumberedRows, Sheet
from console.flows.formats.workbook.xlsx_cells import Cells, text_of

_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref\s*=\s*["']\$?([A-Z]+)\$?(\d+):\$?([A-Z]+)\$?(\d+)["']""")
_MAX_TAG_BYTES = 200


class Xlsx:
    def __init__(self, package: Package) -> None:
        self._package = package
        book, parts = package.parsed(package.main), package.links["worksheet"]
        self.sheets = [
            Sheet(from_codes(sheet.attrib["name"]), sheet.get("state", "visible") == "visible", parts[link])
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name, link in sheet.items()
            if name.endswith("}id") and link in parts
        ]
        self._cells = Cells(
            texts=[text_of(item) for part in package.present("sharedStrings") for item in package.items(part, ".")],
            formats=[code for part in package.present("styles") for code in _formats(package.parsed(part))],
            from_1904=any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")),
        )

    def rows(self, sheet: Sheet, *, strict: bool = True) -> NumberedRows:
        line = 0
        for count, row in enumerate(self._package.items(sheet.part, "{*}sheetData"), 1):
            line = int(float(row.get("r", line + 1)))
            if line > MAX_ROWS or count > MAX_ROWS:
                raise Unreadable(f"This sheet has more than {MAX_ROWS:,} rows.")
            if values := self._cells.of_row(row, line, strict=strict):
                yield values, line

    def merges(self, sheet: Sheet) -> Iterator[Merge]:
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


def _formats(styles: Element) -> list[str]:
    """The number format of each style."""
    own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in styles.iterfind("{*}numFmts/*")}
    codes = BUILTIN_FORMATS | BY_COUNTRY | own
    return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles.iterfind("{*}cellXfs/*")]
