"""A table as a workbook, and the rows of a workbook or CSV file, through the formats that steps use."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from io import BytesIO
from typing import IO, Any, Literal, NamedTuple

from console.common.errors import Invalid, TooLarge
from console.common.wording import first_few
from console.flows.errors import RecordError, StepError
from console.flows.formats import csv, workbook
from console.flows.formats.base import Unreadable
from console.flows.formats.registry import AnyFormat, format_of
from console.flows.records import batches
from console.flows.records.batches import Batch
from console.flows.records.decimal_marks import is_in_doubt, mark_needed, respelt, signs_in
from console.flows.records.store import Records
from console.flows.records.values import Record, as_text, is_empty
from console.flows.tables.layout import Cells, Layout
from console.tables import cells, checking, store
from console.tables.documents import MAX_COLUMNS, MAX_KEY_COLUMNS, MAX_ROWS
from console.tables.models import Table, TableRevision
from console.tables.revisions import TOO_MANY

MAX_BYTES = 40_000_000
MEDIA_TYPE = workbook.FORMAT.media_type
PASTED = "pasted cells"

DoubtfulRows = Literal["keep", "skip"]
Options = dict[str, Any]

_SAY_MARK = "Write it with nothing between thousands, or import the rows from a workbook."
_DOUBTFUL = {
    "keep": {"total_row": "keep", "notes": "keep"},
    "skip": {"total_row": "skip_unchecked", "notes": "skip_unchecked"},
}
_STEP_ADVICE = re.compile(r"(?<=[.?”]) [A-Z][^.“”]*More options[^.]*\.")  # only a step has those options


class ImportedRows(NamedTuple):
    """The rows of a file."""

    name: str
    fields: list[str]
    records: list[Record]
    lines: list[int]
    marks: dict[str, str] = {}  # the decimal marks of the fields that can't be read as they stand

    def place(self, index: int) -> str:
        return f"Line {self.lines[index]:,}" if self.lines else checking.numbered(index)

    def rows_for(self, layout: Layout) -> dict[str, Cells]:
        """By key, once they are checked against a table's columns."""
        if unknown := [name for name in self.fields if not layout.find(name)]:
            advice = "The first row must name the table's columns. Rename that one, or add it to the table first."
            raise Invalid(f"{layout.lacks(unknown[0])} {advice}")
        if absent := [column for column in layout.key if column not in map(layout.find, self.fields)]:
            raise Invalid(f"There is no column “{absent[0].name}” in {self.name}, and that is the table's key.")
        rows = checking.read(layout, checking.by_id(layout, self._in_plain_spelling(layout)), self.place)
        return dict(zip(checking.keys_of(layout, rows, self.place), rows, strict=True))

    def proposal(self) -> dict[str, Any]:
        """The columns and key of a table for these rows."""
        key, columns = self._key(), []
        for name in self.fields:
            values = [record.get(name) for record in self.records]
            is_unsure = name in self.marks and any(is_in_doubt(value, self.marks[name]) for value in values)
            type = "text" if is_unsure else cells.type_of(values, is_key=name in key)
            columns.append({"name": " ".join(name.split()), "type": type})
        return {"columns": columns, "key": [" ".join(name.split()) for name in key]}

    def _in_plain_spelling(self, layout: Layout) -> list[Record]:
        marks = {name: mark for name, mark in self.marks.items() if (to := layout.find(name)) and to.type == "number"}
        records: list[Record] = []
        for record in self.records if marks else ():
            try:
                records.append(record | {name: respelt(record.get(name), marks[name], _SAY_MARK) for name in marks})
            except RecordError as error:
                raise Invalid(f"{self.place(len(records))}: {error.detail}") from None
        return records or self.records

    def _key(self) -> list[str]:
        """The first column. If that repeats, then as many from the left as tell the rows apart, short of all."""
        for size in range(1, min(len(self.fields), MAX_KEY_COLUMNS + 1)):
            keys = {tuple(as_text(record.get(name)) for name in self.fields[:size]) for record in self.records}
            if len(keys) == len(self.records) and not any(is_empty(part) for key in keys for part in key):
                return self.fields[:size]
        return self.fields[:1]


class RowsInDoubt(Invalid):
    """Some rows may be totals or notes. In a table of codes, one that is called Total may as well be a code."""


def pasted(text: str, doubtful: DoubtfulRows | None = None) -> ImportedRows:
    return _settled(partial(_read, csv.FORMAT, BytesIO(text.encode()), PASTED, ""), doubtful)


def uploaded(
    file: IO[bytes], name: str, size: int, sheet: str = "", doubtful: DoubtfulRows | None = None
) -> ImportedRows:
    if size > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_BYTES // 10**6} MB.")
    if not (format := format_of(name)):
        raise Invalid("This is neither a workbook nor a CSV file. Save it as .xlsx or .csv.")
    return _settled(partial(_read, format, file, name, sheet), doubtful)


def _settled(read: Callable[[Options], ImportedRows], doubtful: DoubtfulRows | None) -> ImportedRows:
    """Unless the person has said, no row that a step would pass over or stop at is either taken or left out."""
    if doubtful:
        return read(_DOUBTFUL[doubtful])
    said: list[str] = []
    taken: set[int] | None
    try:
        sheet = read({"tell": said.append})
        if not said:
            return sheet
        taken = set(sheet.lines)
    except Invalid:
        taken = None
    whole = read(_DOUBTFUL["keep"])
    if taken is None:
        taken = set(read(_DOUBTFUL["skip"]).lines)
    if lines := [f"{line:,}" for line in whole.lines if line not in taken]:
        which = f"Lines {first_few(lines, 5)}" if lines[1:] else f"Line {lines[0]}"
        raise RowsInDoubt(f"{which} may be a total or a note, and no row of the table. Say whether to keep such rows.")
    return whole


def _read(format: AnyFormat, file: IO[bytes], name: str, tab: str, options: Options) -> ImportedRows:
    sheet = ImportedRows(name, [], [], [])
    file.seek(0)
    # The first row must name a table's columns, or becomes those of a new one, which the person then sees.
    given = format.read_options.of(options | {"sheet": tab, "expects": lambda *_: True})
    try:
        for batch in format.read(file, given):
            sheet.fields.extend(field for field in batch.fields if field not in sheet.fields)
            if len(sheet.fields) > MAX_COLUMNS:
                raise TooLarge(f"A table can have at most {MAX_COLUMNS} columns.")
            sheet.records.extend(batch.records())
            sheet.lines.extend(batch.origins.lines)
            if len(sheet.records) > MAX_ROWS:
                raise TooLarge(TOO_MANY)
    except (Unreadable, StepError) as fault:
        error = fault.naming(name) if isinstance(fault, Unreadable) else fault
        cause = _STEP_ADVICE.sub("", error.detail or error.message)
        advice = "Copy just the table's cells in Excel, with the row that names the columns, and paste them here."
        raise Invalid(f"{cause} {advice}") from None
    if not sheet.fields:
        raise Invalid("No columns were found. The first row must name them.")
    has_semicolons = isinstance(given, csv.CsvReadOptions) and ";" in given.delimiters
    return sheet._replace(marks=_decimal_marks(sheet, has_semicolons))


def _decimal_marks(sheet: ImportedRows, has_semicolons: bool) -> dict[str, str]:
    columns = {field: [record.get(field) for record in sheet.records] for field in sheet.fields}
    if not any(map(signs_in, columns.values())):
        return {}
    with closing(Records()) as records:
        records.add(batches.ColumnBatch(columns))
        records.has_semicolons = has_semicolons
        return {field: mark for field, column in columns.items() if (mark := mark_needed(records, field, column))}


def laid_over(old: Cells, new: Cells, layout: Layout) -> Cells:
    """A workbook gives 7.50 back as 7.5, which is no change."""
    differing = {id: text for id, text in new.items() if text != old.get(id, "")}
    for column in layout.columns if differing else ():
        before, after = old.get(column.id), differing.get(column.id)
        if column.type == "number" and before and after and Decimal(before) == Decimal(after):
            del differing[column.id]
    return old | differing


@dataclass
class _Batches:
    """The writer goes through them twice."""

    table: Table
    revision: TableRevision

    def __iter__(self) -> Iterator[Batch]:
        """A workbook's times have no zone, so one that has a zone is written as text."""
        times = [column.name for column in self.revision.layout.columns if column.type == "datetime"]
        for batch in store.batches(self.table, self.revision):
            texts = {
                name: [str(each) if each and each.tzinfo else each for each in batch.columns[name]] for name in times
            }
            yield batches.ColumnBatch({**batch.columns, **texts})


def written(table: Table, revision: TableRevision) -> Iterator[bytes]:
    options = workbook.FORMAT.write_options.of({})
    return workbook.FORMAT.write(_Batches(table, revision), revision.layout.names, options)
