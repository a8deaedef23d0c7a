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
from console.flows.formats.tables.cells import column_letters
from console.flows.formats.workbook.number_formats import MAX_DIGITS
from console.flows.formats.workbook.options import WorkbookWriteOptions
from console.flows.formats.workbook.sheets import MAX_ROWS
from console.flows.records.batches import Batch
from console.flows.records.values import as_text

MAX_TEXT_LENGTH = 32_767

_UNWRITABLE = re.compile(rf"{ILLEGAL.pattern}|_(?=x[0-9A-Fa-f]{{4}}_)")
_DAY_ZERO, _FIRST_DAY = datetime(1899, 12, 30), datetime(1900, 3, 1)

_OFFICE = "http://schemas.openxmlformats.org"
_RELATION = f"{_OFFICE}/officeDocument/2006/relationships"
MAIN = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

# Positions in the list of cell formats below.
HEADING, DATE, TIME, WHOLE, TWO_PLACES = range(1, 6)
_FORMATS = [(0, 0), (0, 1), (164, 0), (165, 0), (1, 0), (2, 0)]  # number format, font


def write(batches: Iterable[Batch], fields: Sequence[str], options: WorkbookWriteOptions) -> Iterator[bytes]:
    if len(fields) > MAX_COLUMNS:
        raise StepError(f"A worksheet holds at most {MAX_COLUMNS:,} columns. Write CSV instead.")
    buffer, size = _Buffer(), 0
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, part in _fixed_parts(options.sheet).items():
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


def _fixed_parts(sheet: str) -> dict[str, str]:
    """The parts of a workbook that are the same whatever its cells hold."""
    name = escape(sheet).replace('"', "&quot;")
    formats = "".join(
        f'<xf numFmtId="{number}" fontId="{font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
        for number, font in _FORMATS
    )
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="xml" ContentType="application/xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
            f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>'
        ),
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relations(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/workbook.xml": (
            f'<workbook {MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
            f'<sheets><sheet name="{name}" sheetId="1" r:id="worksheet"/></sheets></workbook>'
        ),
        "xl/styles.xml": (
            f'<styleSheet {MAIN}><numFmts><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>'
            '<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>'
            '<fonts><font><sz val="11"/><name val="Calibri"/></font>'
            '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
            "</fills><borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
            '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
            f'<cellXfs>{formats}</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            "</styleSheet>"
        ),
    }


def _relations(**targets: str) -> str:
    links = (f'<Relationship Id="{kind}" Type="{_RELATION}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'
