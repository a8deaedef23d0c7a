"""What all kinds of workbook share: which sheet is read, and how its rows become a table's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple, Protocol

from console.flows.formats.base import MAX_CELL_LENGTH, Unreadable
from console.flows.formats.tables.body import LOOK_AHEAD
from console.flows.formats.tables.cells import AnnotatedRow, Merge, Row, column_letters, errors_in, filled, text_at
from console.flows.formats.tables.reader import Rows, records_of
from console.flows.formats.workbook.options import WorkbookReadOptions, resolve_cells
from console.flows.records.batches import Batch

MAX_ROWS = 1_048_576

_COVER = re.compile(r"\b(about|cover|notes?|read ?me|info|information|instructions?|help|title)\b", re.IGNORECASE)


class SheetPart(NamedTuple):
    title: str
    visible: bool
    part: str = ""


class Workbook(Protocol):
    sheets: list[SheetPart]

    def rows(self, sheet: SheetPart, *, strict: bool = True) -> Iterator[Rows]:
        """Batches of the rows that hold anything, each up to its last value.

        Without `strict` no cell is refused, for a look at a sheet that may not be the one to read.
        """

    def merges(self, sheet: SheetPart) -> Iterable[Merge]: ...


def records_in(workbook: Workbook, options: WorkbookReadOptions) -> Iterator[Batch]:
    sheet = _named(workbook.sheets, options.sheet) if options.sheet else _only_table(workbook)
    batches = _with_gaps(_with_merges(workbook.rows(sheet), sorted(workbook.merges(sheet), reverse=True)))
    again = partial(records_in, workbook)
    return records_of(batches, options, again, empty=None, resolve=partial(resolve_cells, options))


def without_result(column: int, line: int) -> Unreadable:
    cause = f"The formula in column {column_letters(column)} has no result yet. Open the workbook and save it."
    return Unreadable(cause, line)


def cell_too_long(line: int) -> Unreadable:
    return Unreadable(f"A cell holds over {MAX_CELL_LENGTH:,} characters.", line)


def _named(sheets: Sequence[SheetPart], name: str) -> SheetPart:
    for sheet in sheets:
        if sheet.title.strip().casefold() == name.strip().casefold():
            return sheet
    raise Unreadable(f"There is no sheet called “{name}”.", quote=", ".join(sheet.title for sheet in sheets))


def tables_in(workbook: Workbook) -> list[SheetPart]:
    """The sheets that hold records. A hidden one counts only where no visible one does."""
    if len(workbook.sheets) == 1:
        return workbook.sheets
    visible = _tops(workbook, visible=True)
    found = [sheet for sheet, rows in visible.items() if not _is_cover(sheet, rows)]
    return found or [*visible, *_tops(workbook, visible=False)] or workbook.sheets[:1]


def _only_table(workbook: Workbook) -> SheetPart:
    """A hidden sheet is never read unasked."""
    found = tables_in(workbook)
    if len(found) > 1 or (workbook.sheets[1:] and not found[0].visible):
        cause = "Several sheets hold records." if len(found) > 1 else "Only a hidden sheet holds records."
        quote = ", ".join(sheet.title for sheet in found)
        raise Unreadable(f"{cause} Set the sheet to read, under More options.", quote=quote)
    return found[0]


def _tops(workbook: Workbook, *, visible: bool) -> dict[SheetPart, list[Row]]:
    """The first rows of each sheet that holds anything."""
    tops: dict[SheetPart, list[Row]] = {}
    for sheet in workbook.sheets:
        if sheet.visible == visible:
            rows = chain.from_iterable(rows for rows, _ in workbook.rows(sheet, strict=False))
            tops[sheet] = list(islice(filter(filled, rows), LOOK_AHEAD))
    return {sheet: top for sheet, top in tops.items() if top}


def _is_cover(sheet: SheetPart, rows: Sequence[Row]) -> bool:
    """One column may be a list of accounts, so it must also be short, and be named or read like a page of notes."""
    if len(rows) == LOOK_AHEAD or any(len(filled(row)) > 1 for row in rows):
        return False
    words = [len(text_at(row, filled(row)[0]).split()) for row in rows]
    return bool(_COVER.search(sheet.title)) or (min(words) > 1 and sum(words) > 3 * len(words))


def _with_merges(batches: Iterable[Rows], waiting: list[Merge]) -> Iterator[Rows]:
    """`waiting` has the topmost last."""
    current: dict[int, Merge] = {}
    for rows, lines in batches:
        marked = list(rows)
        for at, (row, line) in enumerate(zip(rows, lines, strict=True)) if waiting or current else ():
            while waiting and waiting[-1].top <= line:
                merge = waiting.pop()
                value = row[merge.left] if merge.top == line and merge.left < len(row) else None
                current[merge.left] = merge._replace(value=value, is_error=merge.left in errors_in(row))
            if current := {left: merge for left, merge in current.items() if merge.bottom >= line}:
                marked[at] = annotated = row if isinstance(row, AnnotatedRow) else AnnotatedRow(row)
                annotated.merges = list(current.values())
        yield marked, lines


def _with_gaps(batches: Iterable[Rows]) -> Iterator[Rows]:
    """An empty row stands for each stretch of them."""
    last = 0
    for rows, lines in batches:
        if list(lines) == list(unbroken := range(last + 1, last + 1 + len(lines))):
            yield rows, unbroken
        else:
            numbered: list[tuple[Row, int]] = []
            for row, (before, line) in zip(rows, pairwise([last, *lines]), strict=True):
                numbered += [([], line - 1), (row, line)] if line > before + 1 else [(row, line)]
            yield unzipped(numbered)
        last = lines[-1]


def unzipped(numbered: Sequence[tuple[Row, int]]) -> Rows:
    return [row for row, _ in numbered], [line for _, line in numbered]
