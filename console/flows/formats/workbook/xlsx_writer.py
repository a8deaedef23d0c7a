"""Writes a workbook of one sheet as it goes. openpyxl would stage it in a file, and silently cut long text."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from console.flows.errors import StepError
from console.flows.formats.base import MAX_COLUMNS
from console.flows.formats.markup import ILLEGAL, escape, to_codes
from console.flows.formats.tables.marks import column_letters
from console.flows.formats.workbook.number_formats import MAX_DIGITS
from console.flows.formats.workbook.options import WorkbookWriteOptions
from console.flows.formats.workbook.sheets import MAX_ROWS
from console.flows.formats.workbook.xlsx_parts import DATE, DECLARATION, HEADING, MAIN, TIME, TWO_PLACES, WHOLE, parts
from console.flows.records.batches import Batch
from console.flows.records.values import as_text

MAX_TEXT_LENGTH = 32_767

_UNWRITABLE = re.compile(rf"{ILLEGAL.pattern}|_(?=x[0-9A-Fa-f]{{4}}_)")
_DAY_ZERO, _FIRST_DAY = datetime(1899, 12, 30), datetime(1900, 3, 1)


def write(batches: Iterable[Batch], fields: Sequence[str], options: WorkbookWriteOptions) -> Iterator[bytes]:
    if len(fields) > MAX_COLUMNS:
        raise StepError(f"A worksheet holds at most {MAX_COLUMNS:,} columns. Write CSV instead.")
    buffer, size = _Buffer(), 0
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, part in parts(options.sheet).items():
            archive.writestr(name, DECLARATION + part)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for text in _sheet(batches, fields, header=options.header and bool(fields)):
                size += len(data := text.encode())
                if size > zipfile.ZIP64_LIMIT:
                    raise StepError("These records are too large for one workbook. Write CSV instead.")
                sheet.write(data)
                yield buffer.drain()
    yield buffer.drain()


class _Buffer:
    """Collects what the archive writes. As it can't seek, the archive never goes back to change anything."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._chunks.append(data)
        return len(data)

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)

    def flush(self) -> None: ...

    def close(self) -> None: ...


def _sheet(batches: Iterable[Batch], fields: Sequence[str], *, header: bool) -> Iterator[str]:
    letters = list(map(column_letters, range(len(fields))))
    frozen = '<pane ySplit="1" topLeftCell="A2" state="frozen"/>' if header else ""
    yield (
        f'{DECLARATION}<worksheet {MAIN}><sheetViews><sheetView workbookViewId="0">{frozen}</sheetView></sheetViews>'
        '<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>'
    )
    if header:
        names = (f'<c r="{at}1" s="{HEADING}"{_text(name)}</c>' for at, name in zip(letters, fields, strict=True))
        yield f'<row r="1">{"".join(names)}</row>'
    row = int(header)
    for batch in batches:
        if row + len(batch) > MAX_ROWS:
            raise StepError(f"A worksheet holds at most {MAX_ROWS:,} rows. Write CSV instead.")
        rows = []
        for record in batch.tuples(fields):
            row += 1
            values = zip(letters, record, strict=True)
            try:
                cells = [f'<c r="{at}{row}"{_content(value)}</c>' for at, value in values if value is not None]
            except StepError as error:
                raise StepError(f"Record {row - header:,}: {error.message}") from None
            rows.append(f'<row r="{row}">{"".join(cells)}</row>')
        yield "".join(rows)
    yield "</sheetData></worksheet>"


def _content(value: Any) -> str:
    """A cell from its last attributes on. What a spreadsheet would round or misplace is written as text."""
    match value:
        case str():
            return _text(value)
        case bool():
            return f' t="b"><v>{value:d}</v>'
        case int() if abs(value) < 10**MAX_DIGITS:
            return f' s="{WHOLE}"><v>{value}</v>'
        case Decimal() if value.is_finite() and abs(value.adjusted()) < MAX_DIGITS:
            digits = f"{value:f}"
            if len(digits.replace(".", "").strip("-0")) <= MAX_DIGITS:
                return f' s="{TWO_PLACES if digits[-3:-2] == "." else 0}"><v>{digits}</v>'
        case datetime():
            moment = value.replace(tzinfo=None)  # a cell has no zone, so it shows the time's own clock
            if moment >= _FIRST_DAY:
                return f' s="{TIME}"><v>{(moment - _DAY_ZERO) / timedelta(days=1)}</v>'
        case date() if value >= _FIRST_DAY.date():
            return f' s="{DATE}"><v>{(value - _DAY_ZERO.date()).days}</v>'
    return _text(as_text(value))


def _text(text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise StepError(f"A worksheet's cell holds at most {MAX_TEXT_LENGTH:,} characters. Write CSV instead.")
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(to_codes(_UNWRITABLE, text))}</t></is>'
