"""Writes a workbook as it goes. openpyxl would stage it in a file, and silently cut long text."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from console.flows.errors import StepError
from console.flows.formats.base import MAX_COLUMNS
from console.flows.formats.markup import ILLEGAL, escape, quote_attribute, to_codes
from console.flows.formats.tables.cells import column_letters
from console.flows.formats.workbook.appearance import appearances
from console.flows.formats.workbook.number_formats import MAX_DIGITS
from console.flows.formats.workbook.options import WorkbookWriteOptions, Worksheet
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

HEADING, HEADING_RIGHT = 1, 2  # positions among the cell formats
_FIRST_OWN_FORMAT = 164


class _Styles:
    """The workbook's cell formats. A cell names one by its position."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}

    def showing(self, number_format: str) -> int:
        return self._positions.setdefault(number_format, HEADING_RIGHT + 1 + len(self._positions))

    def part(self) -> str:
        codes = dict(enumerate(self._positions, _FIRST_OWN_FORMAT))
        numbers = "".join(f'<numFmt numFmtId="{id}" formatCode="{code}"/>' for id, code in codes.items())
        plain = 'fontId="0" fillId="0" borderId="0"'
        heading = '<xf numFmtId="0" fontId="1" fillId="2" borderId="0" xfId="0" applyFont="1" applyFill="1"'
        cells = "".join(f'<xf numFmtId="{id}" {plain} xfId="0" applyNumberFormat="1"/>' for id in codes)
        return (
            f"<styleSheet {MAIN}>{numbers and f'<numFmts>{numbers}</numFmts>'}"
            '<fonts><font><sz val="11"/><name val="Calibri"/></font>'
            '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
            '<fill><patternFill patternType="solid"><fgColor rgb="FFEFEFEF"/></patternFill></fill></fills>'
            "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
            f'<cellStyleXfs><xf numFmtId="0" {plain}/></cellStyleXfs><cellXfs><xf numFmtId="0" {plain} xfId="0"/>'
            f'{heading}/>{heading} applyAlignment="1"><alignment horizontal="right"/></xf>{cells}</cellXfs>'
            '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
        )


def write(batches: Iterable[Batch], fields: Sequence[str], options: WorkbookWriteOptions) -> Iterator[bytes]:
    sheets = [Worksheet(options.sheet, batches, fields)] * options.has_own_sheet + list(options.worksheets)
    buffer, styles = _Buffer(), _Styles()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, part in _fixed_parts([sheet.name for sheet in sheets]).items():
            archive.writestr(name, DECLARATION + part)
        for number, sheet in enumerate(sheets, start=1):
            size = 0
            with archive.open(f"xl/worksheets/sheet{number}.xml", "w") as file:
                try:
                    for text in _sheet(sheet, styles, header=options.header and bool(sheet.fields)):
                        size += len(data := text.encode())
                        if size > zipfile.ZIP64_LIMIT:
                            raise StepError("These records are too large for one workbook. Write CSV instead.")
                        file.write(data)
                        yield buffer.drain()
                except StepError as error:
                    raise error.within(f"Sheet “{sheet.name}”") if options.sheets else error from None
        archive.writestr("xl/styles.xml", DECLARATION + styles.part())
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


def _sheet(sheet: Worksheet, styles: _Styles, *, header: bool) -> Iterator[str]:
    if len(sheet.fields) > MAX_COLUMNS:
        raise StepError(f"A worksheet holds at most {MAX_COLUMNS:,} columns. Write CSV instead.")
    assert not isinstance(sheet.batches, Iterator), "They are gone through twice."
    looks = appearances(sheet.batches, sheet.fields)
    letters = list(map(column_letters, range(len(looks))))
    frozen = '<pane ySplit="1" topLeftCell="A2" state="frozen"/>' if header else ""
    widths = "".join(f'<col min="{n}" max="{n}" width="{x.width}" customWidth="1"/>' for n, x in enumerate(looks, 1))
    yield (
        f'{DECLARATION}<worksheet {MAIN}><sheetViews><sheetView workbookViewId="0">{frozen}</sheetView></sheetViews>'
        f'<sheetFormatPr defaultRowHeight="15"/>{widths and f"<cols>{widths}</cols>"}<sheetData>'
    )
    if header:
        names = (
            f'<c r="{at}1" s="{HEADING_RIGHT if look.has_figures else HEADING}"{_text(name)}</c>'
            for at, name, look in zip(letters, sheet.fields, looks, strict=True)
        )
        yield f'<row r="1">{"".join(names)}</row>'
    formats = [(styles.showing(look.number_format), styles.showing(look.time_format)) for look in looks]
    row = int(header)
    for batch in sheet.batches:
        if row + len(batch) > MAX_ROWS:
            raise StepError(f"A worksheet holds at most {MAX_ROWS:,} rows. Write CSV instead.")
        rows = []
        for record in batch.tuples(sheet.fields):
            row += 1
            values = zip(letters, record, formats, strict=True)
            try:
                cells = [f'<c r="{at}{row}"{_content(each, *ids)}</c>' for at, each, ids in values if each is not None]
            except StepError as error:
                raise StepError(f"Record {row - header:,}: {error.message}") from None
            rows.append(f'<row r="{row}">{"".join(cells)}</row>')
        yield "".join(rows)
    yield "</sheetData></worksheet>"


def _content(value: Any, number_style: int, time_style: int) -> str:
    """A cell from its last attributes on. What a spreadsheet would round or misplace is written as text."""
    match value:
        case str():
            return _text(value)
        case bool():
            return f' t="b"><v>{value:d}</v>'
        case int() if abs(value) < 10**MAX_DIGITS:
            return f' s="{number_style}"><v>{value}</v>'
        case Decimal() if value.is_finite() and abs(value.adjusted()) < MAX_DIGITS:
            digits = f"{value:f}"
            if len(digits.replace(".", "").strip("-0")) <= MAX_DIGITS:
                return f' s="{number_style}"><v>{digits}</v>'
        case datetime():
            moment = value.replace(tzinfo=None)  # a cell has no zone, so it shows the time's own clock
            if moment >= _FIRST_DAY:
                return f' s="{time_style}"><v>{(moment - _DAY_ZERO) / timedelta(days=1)}</v>'
        case date() if value >= _FIRST_DAY.date():
            return f' s="{time_style}"><v>{(value - _DAY_ZERO.date()).days}</v>'
    return _text(as_text(value))


def _text(text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise StepError(f"A worksheet's cell holds at most {MAX_TEXT_LENGTH:,} characters. Write CSV instead.")
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(to_codes(_UNWRITABLE, text))}</t></is>'


def _fixed_parts(names: Sequence[str]) -> dict[str, str]:
    """The parts of a workbook that are the same whatever its cells hold."""
    files = [f"worksheets/sheet{number}.xml" for number in range(1, len(names) + 1)]
    types = "".join(f'<Override PartName="/xl/{file}" ContentType="{_TYPE}.worksheet+xml"/>' for file in files)
    sheets = (f'<sheet name={quote_attribute(name)} sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1))
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="xml" ContentType="application/xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>{types}'
            f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>'
        ),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "xl/_rels/workbook.xml.rels": _relations(dict.fromkeys(files, "worksheet") | {"styles.xml": "styles"}),
        "xl/workbook.xml": (
            f'<workbook {MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
            f"<sheets>{''.join(sheets)}</sheets></workbook>"
        ),
    }


def _relations(kinds: dict[str, str]) -> str:
    """`kinds` is by target."""
    links = (
        f'<Relationship Id="rId{n}" Type="{_RELATION}/{kinds[to]}" Target="{to}"/>' for n, to in enumerate(kinds, 1)
    )
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'
