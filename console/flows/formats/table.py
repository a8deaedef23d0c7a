"""Turns the rows of a CSV file or a worksheet into records: finds the header, and holds each row against it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap, zip_longest
from types import NoneType
from typing import Any

from console.flows.batches import Batch, Column, Origins, Table
from console.flows.formats.base import Reading, Unreadable
from console.flows.values import types_in

MOST_COLUMNS = 16_384
LOOK_AHEAD = 30

Row = Sequence[Any]
Rows = tuple[Sequence[Row], Sequence[int]]  # and the line on which each starts

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_FIGURES = re.compile(r"[\s\d.,:/+-]*")


def records_of(batches: Iterable[Rows], options: Reading, *, empty: str | None) -> Iterator[Batch]:
    batches, header_row = iter(batches), options.header_row
    top: list[tuple[Row, int]] = []
    for rows, lines in batches:
        top += [(row, line) for row, line in zip(rows, lines, strict=True) if line >= (header_row or 1) and filled(row)]
        if len(top) >= LOOK_AHEAD:
            break
    if header_row and (not top or top[0][1] != header_row):
        raise Unreadable("The header row is set to this line, which is empty.", header_row)
    if not top:
        return
    titles = 0 if header_row else count_titles([row for row, _ in top[:LOOK_AHEAD]])
    if titles and not _is_surely_header(top[:LOOK_AHEAD], titles):
        cause = (
            f"This may be a title above line {top[titles][1]}, or the header of one column. "
            "Set the header row, under More options."
        )
        raise Unreadable(cause, top[0][1], quote=top[0][0][filled(top[0][0])[0]])
    if not (header_row or titles) and _may_be_wide_title(top[:LOOK_AHEAD]):
        cause = f"This may be a title above line {top[1][1]}, or the header. Set the header row, under More options."
        raise Unreadable(cause, top[0][1], quote=top[0][0][filled(top[0][0])[0]])
    (cells, line), rest = top[titles], top[titles + 1 :]
    if rest and len(cells) > 2 and filled(cells) == list(range(1, len(cells))) and 0 in filled(rest[0][0]):
        cells = ["column_1", *cells[1:]]  # row labels, which statistics programs save without a name
    header = Header(cells, line, empty=empty, chosen=bool(header_row))
    if titles:
        options.tell(f"The title above line {header.line} was passed over.")
    last = header.apply([row for row, _ in rest], [line for _, line in rest])
    for batch in starmap(header.apply, batches):
        if batch:
            yield last
            last = batch
    yield _without_total(last, options.total_row)


def _without_total(last: Batch, choice: str | None) -> Batch:
    """Read as a record, a total would be counted twice; but “Total” may be a name, so it is not dropped unasked."""
    if choice == "keep" or not last:
        return last
    cells = [last.column(field)[-1] for field in last.fields]
    label, *sums = [cells[column] for column in filled(cells)]
    if not (_TOTAL.fullmatch(str(label).strip()) and sums and all(map(_is_figures, sums))):
        return last
    if not choice:
        cause = "This last row looks like a total. Set the total row to Skip or Keep, under More options."
        raise Unreadable(cause, last.origins.lines[-1])
    return last.slice(0, len(last) - 1)


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [position for position, cell in enumerate(row) if cell is not None and str(cell).strip()]


def count_titles(rows: Sequence[Row]) -> int:
    """How many rows of one cell stand above what looks like a table."""
    position = next((position for position, row in enumerate(rows) if len(filled(row)) > 1), 0)
    table = rows[position:]
    return position if sum(len(row) > 1 for row in table) * 2 > len(table) else 0


def _may_be_wide_title(top: list[tuple[Row, int]]) -> bool:
    """“Prices, January” has as many cells as `sku,price`. It stands apart, over a row of words that heads figures."""
    if len(top) < 3 or top[1][1] - top[0][1] == 1 or top[2][1] - top[1][1] > 1:
        return False
    (second, _), (third, _) = top[1:3]
    return len(filled(second)) >= len(filled(third)) and not _has_figures(second) and _has_figures(third)


def _has_figures(row: Row) -> bool:
    return any(_is_figures(row[index]) for index in filled(row))


def _is_surely_header(top: Sequence[tuple[Row, int]], position: int) -> bool:
    """What looks like a title may be the header of a single column, whose first record must not be lost."""
    (title, title_line), (header, line) = top[position - 1], top[position]
    names = [header[column] for column in filled(header)]
    if not all(isinstance(name, str) and not _is_figures(name) for name in names):
        return False
    figures_below = any(_is_figures(row[column]) for row, _ in top[position + 1 :] for column in filled(row))
    return figures_below or line > title_line + 1 or len(title) > 1


def _is_figures(cell: Any) -> bool:
    return bool(_FIGURES.fullmatch(str(cell)))


def _is_full(column: Column) -> bool:
    types = types_in(column)
    return all(map(str.strip, column)) if types == {str} else types.isdisjoint({str, NoneType})


class Header:
    def __init__(self, cells: Row, line: int, *, empty: str | None, chosen: bool) -> None:
        self.line = line
        self._empty = empty
        self._advice = (
            "" if chosen else f" If line {line} is a title and not the header, set the header row, under More options."
        )
        self._columns = {column: str(cells[column]).strip() for column in filled(cells)}
        self.names = list(self._columns.values())
        if len(cells) > MOST_COLUMNS:
            raise Unreadable(f"There are more than {MOST_COLUMNS:,} columns.", line)
        first_use: dict[str, int] = {}
        for column, name in self._columns.items():
            if (first := first_use.setdefault(name, column)) != column:
                cause = f"Columns {first + 1} and {column + 1} have the same name. Give each a name of its own."
                raise Unreadable(cause, line, quote=name)
        self._gapless = max(self._columns) == len(self.names) - 1

    def apply(self, rows: Sequence[Row], lines: Sequence[int]) -> Batch:
        if columns := self._plain_columns(rows):
            return Table(dict(zip(self.names, columns, strict=True)), Origins(lines=lines))
        kept = [(cells, line) for row, line in zip(rows, lines, strict=True) if (cells := self._fitted(row, line))]
        return Table.of_rows(self.names, [cells for cells, _ in kept], Origins(lines=[line for _, line in kept]))

    def _plain_columns(self, rows: Sequence[Row]) -> list[Column] | None:
        """Nearly every batch has no blank row and nothing beyond the header, and needs no look at each row."""
        width, widths = len(self.names), set(map(len, rows))
        if not self._gapless or not widths or (len(widths) > 1 and max(widths) > width):
            return None
        columns: list[Column] = list(zip_longest(*rows, fillvalue=self._empty))
        columns += [[self._empty] * len(rows)] * (width - len(columns))
        named, beyond = columns[:width], columns[width:]
        is_plain = all(column.count(self._empty) == len(rows) for column in beyond) and any(map(_is_full, named))
        return named if is_plain else None

    def _fitted(self, row: Row, line: int) -> Row | None:
        if not (used := filled(row)):
            return None
        for column in used:
            if column in self._columns:
                continue
            if column > max(self._columns):
                cause = f"This row has {used[-1] + 1} cells, but the header has only {max(self._columns) + 1}."
            else:
                cause = f"Column {column + 1} holds a value, but has no name in the header."
            raise Unreadable(cause + self._advice, line, quote=" | ".join(str(row[column]) for column in used))
        return [row[column] if column < len(row) else self._empty for column in self._columns]
