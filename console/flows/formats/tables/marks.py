"""Annotations on a row: its merged cells, its error cells, and whether its line is unfinished."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from console.flows.formats.tables.cells import Row


class Merge(NamedTuple):
    """A merged cell, from corner to corner. Lines count from 1, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int
    value: Any = None
    is_error: bool = False


class AnnotatedRow(list[Any]):
    """A row with something out of the ordinary. The others are plain lists, which need no closer look."""

    errors: Sequence[int] = ()  # the columns whose text stands for an error, such as #N/A
    merges: Sequence[Merge] = ()  # the merged cells that reach into it
    unended = False  # it is the last of a text file, and no line break follows it
    fault = ""  # why it can't be a record


def errors_in(row: Row) -> Sequence[int]:
    return row.errors if isinstance(row, AnnotatedRow) else ()


def merges_in(row: Row) -> Sequence[Merge]:
    return row.merges if isinstance(row, AnnotatedRow) else ()


def with_errors(cells: list[Any], columns: Iterable[int]) -> AnnotatedRow:
    row = AnnotatedRow(cells)
    row.errors = list(columns)
    return row


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
