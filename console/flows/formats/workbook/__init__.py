"""Workbooks. Any kind is read, as its content tells, since many an xlsx is named .xls. Only xlsx is written."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from console.flows.formats.base import Format, Unreadable
from console.flows.formats.workbook.options import WorkbookReadOptions, WorkbookWriteOptions
from console.flows.formats.workbook.package import Package
from console.flows.formats.workbook.sheets import Workbook, records_in, tables_in
from console.flows.formats.workbook.xlsx_writer import write
from console.flows.records.batches import Batch

_XLS = b"\xd0\xcf\x11\xe0"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, SyntaxError, LookupError, ValueError, TypeError,
    AttributeError, ArithmeticError, RuntimeError,
)  # fmt: skip


def read(file: IO[bytes], options: WorkbookReadOptions) -> Iterator[Batch]:
    with _naming_damage():
        yield from records_in(_opened(file), options)


def sheets_of(file: IO[bytes]) -> tuple[list[str], list[str]]:
    """The names of the sheets that someone might choose, and of those among them that hold records."""
    with _naming_damage():
        tables = tables_in(workbook := _opened(file))
        offered = [sheet.title for sheet in workbook.sheets if sheet.visible or sheet in tables]
        return offered, [tables[0].title, *(sheet.title for sheet in tables[1:])]


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Unreadable(
            "This workbook is damaged or has a password. Open it, and save it again without one."
        ) from None


def _opened(file: IO[bytes]) -> Workbook:
    # The libraries are large, and most processes never read a workbook.
    start = file.read(len(_XLS))
    if start == _XLS:
        from console.flows.formats.workbook.calamine import Xls

        return Xls(file)
    if not start.startswith(b"PK"):
        advice = "If it is text with delimiters, set the format to CSV, under More options."
        raise Unreadable(
            f"This is not a workbook, though it is read as one. {advice}" if start else "This file is empty."
        )
    package = Package(zipfile.ZipFile(file))
    if "content.xml" not in package and not package.main.endswith(".bin"):
        from console.flows.formats.workbook.xlsx_reader import Xlsx

        return Xlsx(package)
    from console.flows.formats.workbook.calamine import Ods, Xlsb

    return Ods(file, package) if "content.xml" in package else Xlsb(file, package)


FORMAT = Format(
    name="xlsx",
    label="Excel",
    media_type="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    extensions=(".xlsm", ".xls", ".xlsb", ".ods"),
    is_text=False,
    read=read,
    read_options=WorkbookReadOptions,
    write=write,
    write_options=WorkbookWriteOptions,
)
