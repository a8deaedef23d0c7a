"""Rows and what their cells look like, which tells headers, notes and totals from records. No value is converted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from enum import IntEnum, auto
from typing import Any, NamedTuple

Row = Sequence[Any]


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


class CellKind(IntEnum):  # which is quicker to hash than an Enum
    NUMBER = auto()
    TIME = auto()
    CODE = auto()  # one word with a digit in it
    WORDS = auto()


FIGURES = frozenset({CellKind.NUMBER, CellKind.TIME})

CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr)"
_NUMBER = re.compile(rf"[(+−-]?(?:{CURRENCY}\s?)?[+-]?[.,]?\d[\d\s.,'’]*(?:[eE][+-]?\d+)?(?:{CURRENCY}|%|CR|DR)?[)-]?")
_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{1,4}[-/]\d\d?|\d{4}年\d\d?月\d\d?日"
    r"|\d\d?\.?[- ][^\W\d]{3,9}\.?[- ]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)
_CLOCK = r"\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])? ?(?:Z|[+-][\d:]+)?"
_TIME = rf"(?:{_DAY})(?:[T ]{_CLOCK})?|{_CLOCK}"
_KIND = re.compile(rf"(?=\D*+\d)(?:(?P<TIME>{_TIME})|(?P<NUMBER>{_NUMBER.pattern})|(?P<CODE>[^\s\d]*\d\S*))")
_KINDS: dict[str | None, CellKind] = {kind.name: kind for kind in CellKind}
PLAIN_AMOUNT = re.compile(r"-?[0-9]{1,20}+(?:\.(?:[0-9]{4,40}+|[0-9][0-9]?+))?+")  # 1.200 may be 1200
_PLACEHOLDER = re.compile(r"\W*(?:n[/.]?a|nan|null|nil|none|tb[acd]|unknown|pending|missing|blank)?\W*", re.IGNORECASE)
_MAX_LENGTH = 64
_MAX_LABEL_LENGTH = 200


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [at for at, cell in enumerate(row) if (cell.strip() if type(cell) is str else cell is not None)]


def text_at(row: Row, column: int) -> str:
    return "" if column >= len(row) or row[column] is None else str(row[column]).strip()


def cells_in(rows: Iterable[Row], column: int) -> list[Any]:
    """Those of a column that hold something."""
    return [
        cell
        for row in rows
        if column < len(row) and (cell := row[column]) is not None and (type(cell) is not str or cell.strip())
    ]


def cell_kind(cell: Any) -> CellKind:
    if type(cell) is not str:
        return CellKind.TIME if isinstance(cell, date) else CellKind.NUMBER
    if (text := cell.strip()).isdecimal():
        return CellKind.NUMBER
    found = len(text) <= _MAX_LENGTH and _KIND.fullmatch(text)
    return _KINDS[found.lastgroup] if found else CellKind.WORDS


def is_placeholder(text: str) -> bool:
    """Whether it is what people and programs write where a value is missing."""
    return len(text) <= _MAX_LENGTH and bool(_PLACEHOLDER.fullmatch(text))


def label_at(row: Row, column: int) -> str:
    """The start of a cell's text. A cell of another type has none."""
    return row[column].strip()[:_MAX_LABEL_LENGTH] if type(row[column]) is str else ""


def labels(row: Row) -> Iterator[str]:
    return (text[:_MAX_LABEL_LENGTH] for cell in row if type(cell) is str and (text := cell.strip()))


def has_figures(row: Row) -> bool:
    return any(cell_kind(row[column]) in FIGURES for column in filled(row))


def rough_amount(text: str) -> Decimal | None:
    """The amount that is most likely meant, which is good enough to see whether a row adds up those above it."""
    if PLAIN_AMOUNT.fullmatch(text):
        return Decimal(text)
    if len(text) > _MAX_LENGTH or not _NUMBER.fullmatch(text):
        return None
    whole, *fraction = re.split(r"[.,](?=\d\d?\D*$|\d{4,}\D*$)", text, maxsplit=1)
    amount = Decimal(".".join(re.sub(r"\D", "", part) or "0" for part in [whole, *fraction]))
    return -amount if re.search("[(−-]", text) else amount
