"""Turns the rows of a CSV file or a worksheet into records, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from console.flows.formats.base import Unreadable
from console.flows.formats.tables.body import LOOK_AHEAD, Resolve, TableBody
from console.flows.formats.tables.cells import Row, filled
from console.flows.formats.tables.header import NumberedRow, find_header
from console.flows.formats.tables.options import TableReadOptions
from console.flows.records.batches import Batch

Rows = tuple[Sequence[Row], Sequence[int]]  # and the line on which each starts
Options = TypeVar("Options", bound=TableReadOptions)


def records_of(
    batches: Iterable[Rows],
    options: Options,
    read: Callable[[Options], Iterator[Batch]],
    *,
    empty: str | None,
    resolve: Resolve | None = None,
) -> Iterator[Batch]:
    """`empty` is what an empty cell holds: "" in text, and None in a worksheet. A gap must come as an empty row.

    `read` starts on the same table afresh.
    """
    batches = _without_empty_ends(batches)
    rows, lines, positions = _top(batches, options.header_row or 1)
    options.see_top(rows, lines)
    if options.header_row and (not positions or lines[positions[0]] != options.header_row):
        raise Unreadable("The header row is set to this line, which is empty.", options.header_row)
    if not positions:
        return
    header = find_header([NumberedRow(rows[at], lines[at]) for at in positions], options)
    options.see_header(header.line)
    start = positions[header.height - 1] + 1 if header.height else 0
    rows, lines = rows[start:], lines[start:]
    body = TableBody(header, rows, lines, options, empty, resolve, lambda reject: read(options.silent(reject)))
    for more in batches:
        if len(rows) > 2 * LOOK_AHEAD:
            # The last rows wait for the next batch, which shows whether they end the table.
            yield body.records(rows[:-LOOK_AHEAD], lines[:-LOOK_AHEAD], ends=False)
            rows, lines = rows[-LOOK_AHEAD:], lines[-LOOK_AHEAD:]
        rows, lines = _joined((rows, lines), more)
    yield body.records(rows, lines, ends=True)
    body.report()


def _without_empty_ends(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Each ends with a row that holds something. One empty row stands for those after it, if the table goes on."""
    gap: Rows = [], []
    for rows, lines in batches:
        if end := next((at + 1 for at in reversed(range(len(rows))) if filled(rows[at])), 0):
            yield _joined(gap, (rows[:end], lines[:end]))
        if end or not gap[0]:
            gap = rows[end : end + 1], lines[end : end + 1]


def _top(batches: Iterator[Rows], first_line: int) -> tuple[Sequence[Row], Sequence[int], list[int]]:
    """Enough rows to find the header in, with the positions of the first that hold anything."""
    rows: Sequence[Row] = []
    lines: Sequence[int] = range(0)
    positions: list[int] = []
    for more in batches:
        rows, lines = _joined((rows, lines), more)
        positions = list(
            islice((at for at, row in enumerate(rows) if lines[at] >= first_line and filled(row)), LOOK_AHEAD)
        )
        if len(positions) == LOOK_AHEAD:
            break
    return rows, lines, positions


def _joined(first: Rows, second: Rows) -> Rows:
    (rows, lines), (more, later) = first, second
    if not rows:
        return second
    if isinstance(lines, range) and isinstance(later, range) and lines.stop == later.start:
        return [*rows, *more], range(lines.start, later.stop)
    return [*rows, *more], [*lines, *later]
