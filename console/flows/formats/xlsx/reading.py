import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import IO

from console.flows.batches import BATCH_SIZE, Batch
from console.flows.formats.base import Reading, Unreadable
from console.flows.formats.table import LOOK_AHEAD, Row, Rows, filled, records_of
from console.flows.formats.xlsx.workbook import Sheet, Workbook
from console.flows.formats.xlsx.writing import MOST_ROWS

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, OSError, EOFError, SyntaxError, LookupError, ValueError, TypeError,
    AttributeError, ArithmeticError, RuntimeError,
)  # fmt: skip


def read(file: IO[bytes], options: Reading) -> Iterator[Batch]:
    try:
        with zipfile.ZipFile(file) as archive:
            workbook = Workbook(archive)
            rows = _rows(workbook, _choose(workbook, options.sheet))
            yield from records_of(_batched(rows), options, empty=None)
    except _DAMAGE:
        raise Unreadable(
            "This is not an xlsx workbook, or it is damaged or has a password. Open it, and save it again as xlsx."
        ) from None


def _choose(workbook: Workbook, name: str) -> Sheet:
    sheets = workbook.sheets
    if name:
        for sheet in sheets:
            if sheet.title.strip().casefold() == name.strip().casefold():
                return sheet
        raise Unreadable(f"There is no sheet called “{name}”.", quote=", ".join(sheet.title for sheet in sheets))
    # A cover sheet or a page of notes is one column wide.
    widths = {sheet: min(_width(workbook, sheet), 2) for sheet in sheets if sheet.visible}
    first, *others = [sheet for sheet, width in widths.items() if width == max(widths.values())]
    if others and widths[first]:
        cause = "Several sheets hold records. Set the sheet to read, under More options."
        raise Unreadable(cause, quote=", ".join(sheet.title for sheet in [first, *others]))
    return first


def _width(workbook: Workbook, sheet: Sheet) -> int:
    rows = filter(None, (filled(row) for row, _ in _rows(workbook, sheet, strict=False)))
    return max(map(len, islice(rows, LOOK_AHEAD)), default=0)


def _rows(workbook: Workbook, sheet: Sheet, *, strict: bool = True) -> Iterator[tuple[Row, int]]:
    """Those that hold anything, each with its number."""
    from console.flows.formats.xlsx.cells import Cells  # openpyxl is large, and most processes never read a workbook

    cells, line = Cells(workbook, strict=strict), 0
    for count, row in enumerate(workbook.items(sheet.part, "{*}sheetData"), 1):
        line = int(float(row.get("r", line + 1)))
        if line > MOST_ROWS or count > MOST_ROWS:
            raise Unreadable(f"This sheet has more than {MOST_ROWS:,} rows.")
        if values := cells.of_row(row, line):
            yield values, line


def _batched(rows: Iterator[tuple[Row, int]]) -> Iterator[Rows]:
    while some := list(islice(rows, BATCH_SIZE)):
        yield [row for row, _ in some], [line for _, line in some]
