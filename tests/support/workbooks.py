"""Saves the same sheets as xlsx, xls, xlsb or ods.

A cell is text, a number, None, `NA`, or a number with its format: (123, "0000"). A format that is a number is one of
Excel's built-in ones. `merged` are ranges of the first sheet, and a sheet whose name starts with _ is hidden.
"""

import io
import struct
import zipfile
from datetime import date, timedelta
from xml.sax.saxutils import escape

import openpyxl
import xlwt
from openpyxl.styles.cell_style import StyleArray
from openpyxl.utils.cell import range_boundaries

NA = "#N/A"


def saved_as(kind, merged=(), **sheets):
    corners = [(top - 1, bottom - 1, left - 1, right - 1) for left, top, right, bottom in map(range_boundaries, merged)]
    file = io.BytesIO()
    {"xlsx": _xlsx, "xls": _xls, "xlsb": _xlsb, "ods": _ods}[kind](
        file, [(name, rows, [] if position else corners) for position, (name, rows) in enumerate(sheets.items())]
    )
    return file.getvalue()


def _cells(rows):
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            if cell is not None:
                yield y, x, *(cell if type(cell) is tuple else (cell, None))


def _xlsx(file, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows, merges in sheets:
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name.startswith("_") else "visible"
        for y, x, value, code in _cells(rows):
            cell = sheet.cell(y + 1, x + 1, value)
            if type(code) is int:
                cell._style = StyleArray([0, 0, 0, code, 0, 0, 0, 0, 0])
            elif code:
                cell.number_format = code
        for top, bottom, left, right in merges:
            sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(file)


def _xls(file, sheets):
    book = xlwt.Workbook()
    for name, rows, merges in sheets:
        sheet = book.add_sheet(name)
        sheet.visibility = int(name.startswith("_"))
        for y, x, value, code in _cells(rows):
            if type(code) is int:
                book._Workbook__styles._num_formats[str(code)] = code
            if value == NA:
                sheet.row(y).set_cell_error(x, "#N/A!")
            else:
                sheet.write(y, x, value, xlwt.easyxf(num_format_str=str(code or "General")))
        sheet.merged_ranges.extend(merges)
    book.save(file)


def _record(kind, data=b""):
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    return varint(kind) + varint(len(data)) + data


def _wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _xlsb(file, sheets):
    codes = [0, *dict.fromkeys(code for _, rows, _ in sheets for *_, code in _cells(rows) if code)]
    ids = [code if type(code) is int else 164 + position for position, code in enumerate(codes)]
    own = [_record(44, struct.pack("<H", id) + _wide(code)) for id, code in zip(ids, codes, strict=True) if id > 163]
    styles = [_record(278), _record(615, struct.pack("<I", len(own))), *own, _record(616)]
    styles += [_record(626, struct.pack("<I", 1)), _record(47, bytes(16)), _record(627)]
    styles += [_record(617, struct.pack("<I", len(ids))), *(_record(47, struct.pack("<HH12x", 0, id)) for id in ids)]
    parts = {"xl/styles.bin": b"".join([*styles, _record(618), _record(279)])}
    links, tabs = [("styles", "styles", "styles.bin")], []
    for number, (name, rows, merges) in enumerate(sheets, 1):
        records, last = [_record(129), _record(148, struct.pack("<4I", 0, len(rows), 0, 20)), _record(145)], None
        for y, x, value, code in _cells(rows):
            records += [_record(0, struct.pack("<I13x", y))] if y != last else []
            last, start = y, struct.pack("<II", x, codes.index(code or 0))
            if value == NA:
                records.append(_record(3, start + b"\x2a"))
            elif type(value) is str:
                records.append(_record(6, start + _wide(value)))
            else:
                records.append(_record(5, start + struct.pack("<d", value)))
        records += [_record(146), _record(177, struct.pack("<I", len(merges)))]
        records += [*(_record(176, struct.pack("<4I", *merge)) for merge in merges), _record(178), _record(130)]
        parts[f"xl/worksheets/sheet{number}.bin"] = b"".join(records)
        links.append((f"rId{number}", "worksheet", f"worksheets/sheet{number}.bin"))
        tabs.append(
            _record(156, struct.pack("<II", name.startswith("_"), number) + _wide(f"rId{number}") + _wide(name))
        )
    book = [_record(131), _record(143), *tabs, _record(144), _record(157, bytes(26)), _record(132)]
    parts["xl/workbook.bin"] = b"".join(book)
    parts["xl/_rels/workbook.bin.rels"] = _links(links)
    parts["_rels/.rels"] = _links([("rId1", "officeDocument", "xl/workbook.bin")])
    _zip(file, parts)


def _links(links):
    office = "http://schemas.openxmlformats.org"
    items = "".join(
        f'<Relationship Id="{id}" Type="{office}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        for id, kind, target in links
    )
    return f'<Relationships xmlns="{office}/package/2006/relationships">{items}</Relationships>'


def _ods_cell(cell):
    """Its attributes and text, as LibreOffice writes them."""
    value, code = cell if type(cell) is tuple else (cell, None)
    if value == NA:
        kinds = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
        return f'table:formula="of:=NA()" {kinds}', value
    if type(value) is str:
        return 'office:value-type="string"', escape(value)
    if type(code) is int:
        day = date(1899, 12, 30) + timedelta(value)
        return f'office:value-type="date" office:date-value="{day}"', day
    return f'office:value-type="float" office:value="{value}"', str(value).zfill(len(code or ""))


def _ods(file, sheets):
    body = ""
    for name, rows, merges in sheets:
        spans = {
            (top, left): f' table:number-rows-spanned="{bottom - top + 1}"'
            f' table:number-columns-spanned="{right - left + 1}"'
            for top, bottom, left, right in merges
        }
        body += f'<table:table table:name="{name}" table:style-name="{"hidden" * name.startswith("_") or "shown"}">'
        for y, row in enumerate(rows):
            body += "<table:table-row>"
            for x, cell in enumerate(row or [None]):
                if cell is None:
                    body += "<table:table-cell/>"
                else:
                    kind, text = _ods_cell(cell)
                    body += (
                        f"<table:table-cell {kind}{spans.get((y, x), '')}><text:p>{text}</text:p></table:table-cell>"
                    )
            body += "</table:table-row>"
        body += "</table:table>"
    oasis = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{oasis}:{name}:1.0"' for name in ("office", "table", "text", "style"))
    content = (
        f'<office:document-content {spaces} xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:'
        'calcext:1.0"><office:automatic-styles><style:style style:name="hidden" style:family="table">'
        '<style:table-properties table:display="false"/></style:style></office:automatic-styles>'
        f"<office:body><office:spreadsheet>{body}</office:spreadsheet></office:body></office:document-content>"
    )
    manifest = f'<manifest:manifest xmlns:manifest="{oasis}:manifest:1.0"/>'
    media_type = "application/vnd.oasis.opendocument.spreadsheet"
    _zip(file, {"mimetype": media_type, "content.xml": content, "META-INF/manifest.xml": manifest})


def _zip(file, parts):
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
