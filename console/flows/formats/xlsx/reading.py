import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import count, islice
from typing import IO, Any

from console.flows.batches import BATCH_SIZE, Batch
from console.flows.formats.base import BLOCK, LONGEST_CELL, Reading, Unreadable
from console.flows.formats.markup import from_codes
from console.flows.formats.table import LOOK_AHEAD, Rows, filled, records_of
from console.flows.formats.xlsx.writing import MOST_ROWS

LARGEST = 2 * 10**9
LARGEST_IN_MEMORY = 200 * 10**6
MOST_PACKED = 200

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, OSError, EOFError, SyntaxError, LookupError, ValueError, TypeError,
    AttributeError, ArithmeticError, RuntimeError,
)  # fmt: skip
_SHOWS_TIME = re.compile(r"h+:m", re.IGNORECASE)
_ESCAPED = re.compile(r"_x00(?:[01][0-9A-F]|5F)_")
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read(file: IO[bytes], options: Reading) -> Iterator[Batch]:
    from defusedxml import DefusedXmlException
    from openpyxl import load_workbook

    try:
        _check_size(file)
        with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as workbook:
            sheet = _choose(workbook.worksheets, options.sheet)
            _require_results(sheet)
            yield from records_of(_rows(sheet), options, empty=None)
    except _DAMAGE as error:
        if isinstance(error, DefusedXmlException) or isinstance(error.__cause__, DefusedXmlException):
            raise Unreadable("This workbook uses XML entities, which can be used for attacks.") from None
        raise Unreadable(
            "This is not an xlsx workbook, or it is damaged or has a password. Open it, and save it again as xlsx."
        ) from None


def _check_size(file: IO[bytes]) -> None:
    """No part unpacks to more than it declares, so a zip bomb shows before anything is unpacked."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    if (
        sum(part.file_size for part in parts) > LARGEST
        or sum(part.file_size for part in parts if "worksheets/" not in part.filename) > LARGEST_IN_MEMORY
        or sum(part.file_size for part in parts if part.file_size > MOST_PACKED * part.compress_size) > 10**7
    ):
        raise Unreadable("This workbook unpacks to more than can be read safely. Save its sheet as CSV.")


def _choose(sheets: list[Any], name: str) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs declare too few rows, and the rest would be lost
    if name:
        for sheet in sheets:
            if sheet.title.strip().casefold() == name.strip().casefold():
                return sheet
        raise Unreadable(f"There is no sheet called “{name}”.", quote=", ".join(sheet.title for sheet in sheets))
    # A cover sheet or a page of notes is one column wide.
    widths = {sheet: min(_width(sheet), 2) for sheet in sheets if sheet.sheet_state == "visible"}
    first, *others = [sheet for sheet, width in widths.items() if width == max(widths.values())]
    if others and widths[first]:
        cause = "Several sheets hold records. Set the sheet to read, under More options."
        raise Unreadable(cause, quote=", ".join(sheet.title for sheet in [first, *others]))
    return first


def _width(sheet: Any) -> int:
    rows = filter(None, map(filled, islice(sheet.values, MOST_ROWS)))
    return max(map(len, islice(rows, LOOK_AHEAD)), default=0)


def _require_results(sheet: Any) -> None:
    """A program other than a spreadsheet may save a formula without its result, which would read as empty."""
    with sheet._get_source() as source:
        tail = b""
        while block := source.read(BLOCK):
            if b"<f" in (text := tail + block) and (cell := _UNCALCULATED.search(text)):
                cause = f"The formula in column {cell[1].decode()} has no result yet. Open the workbook and save it."
                raise Unreadable(cause, int(cell[2]))
            tail = block[-10_000:]


def _rows(sheet: Any) -> Iterator[Rows]:
    cells = sheet.iter_rows()
    for first in count(1, BATCH_SIZE):
        rows = [[_value(cell) for cell in row] for row in islice(cells, BATCH_SIZE)]
        if not rows:
            return
        if first + len(rows) > MOST_ROWS + 1:
            raise Unreadable(f"This sheet has more than {MOST_ROWS:,} rows.")
        yield rows, range(first, first + len(rows))


def _value(cell: Any) -> Any:
    match value := cell.value:
        case str():
            if len(value) > LONGEST_CELL:
                raise Unreadable(f"A cell holds over {LONGEST_CELL:,} characters.", cell.row)
            return _ESCAPED.sub(lambda code: from_codes(code[0]), value) if "_x" in value else value
        case bool():
            return value
        case int():
            # A code such as 0123 is kept as a number, with a format that shows its zeros.
            shown = cell.number_format
            return f"{value:0{len(shown)}}" if len(shown) > 1 and not shown.strip("0") else value
        case float():
            # A spreadsheet keeps 15 digits. The rest are noise from binary fractions.
            return Decimal(f"{Decimal(f'{value:.15g}'):f}")
        case datetime():
            return value if value.time() != time() or _SHOWS_TIME.search(cell.number_format) else value.date()
        case time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value
