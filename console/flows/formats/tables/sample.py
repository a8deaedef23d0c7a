"""A table's first records, which show what the others should be like."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Protocol

from console.flows.formats.tables.at_hand import RowsAtHand
from console.flows.formats.tables.cells import FIGURES, CellKind, Row, cell_kind, cells_in, labels, text_at


class EarlierSums(Protocol):
    """What is known of the rows that are too far above to be at hand."""

    def may_have_refunds(self, column: int) -> bool: ...

    def sums(self, columns: Collection[int]) -> Mapping[int, tuple[Decimal, int]]: ...


class RowPosition(NamedTuple):
    """Where a row stands."""

    at_hand: RowsAtHand
    at: int
    number: int  # of the records above it
    apart: bool  # it follows an empty row or a note
    last: bool  # no plain record follows it
    earlier: EarlierSums | None = None  # for the last rows

    def above(self) -> Iterator[Row]:
        return self.at_hand.above(self.at)

    @property
    def below(self) -> Row:
        return self.at_hand.rows[self.at + 1] if self.at + 1 < len(self.at_hand.rows) else ()


class RowSample:
    def __init__(self, rows: Sequence[Row], columns: Sequence[int], *, is_text: bool) -> None:
        self.rows, self.columns, self.is_text = rows, columns, is_text
        self.width = columns[-1] + 1
        self._ids = set(map(id, rows))
        self._kinds: dict[int, Collection[CellKind]] = {}

    def without(self, row: Row) -> "RowSample":
        """The sample without that row, so that a row is never compared with itself."""
        if id(row) not in self._ids:
            return self
        others = RowSample([other for other in self.rows if other is not row], self.columns, is_text=self.is_text)
        if len(self.usual) == len(self.columns) and len(self.rows) > 1:
            others.usual = self.usual
        return others

    @cached_property
    def usual(self) -> list[int]:
        """The columns that every record fills."""
        return [at for at in self.columns if len(cells_in(self.rows, at)) == len(self.rows) > 0]

    @cached_property
    def numbers(self) -> list[int]:
        """The columns that hold numbers."""
        return [at for at in self.columns if CellKind.NUMBER in self.kinds_in(at)]

    @cached_property
    def described(self) -> list[int]:
        """The columns that tell one record from another. Numbers do so only in the first, where an id would be."""
        varied = (
            at for at in self.columns if any(text_at(row, at) != text_at(self.rows[0], at) for row in self.rows[1:])
        )
        return [at for at in varied if at == self.columns[0] or CellKind.NUMBER not in self.kinds_in(at)]

    @cached_property
    def whole(self) -> Sequence[Row]:
        return [row for row in self.rows if not self.is_text or len(row) >= self.width]

    @cached_property
    def is_even(self) -> bool:
        """Whether this is text in which every line has all its delimiters."""
        return self.is_text and len(self.whole) == len(self.rows) > 0

    @cached_property
    def most_words(self) -> float:
        """The most words that any record has in its first text cell."""
        return max((len(next(labels(row), "").split()) for row in self.rows), default=float("inf"))

    def kinds_in(self, column: int) -> Collection[CellKind]:
        if column not in self._kinds:
            self._kinds[column] = set(map(cell_kind, cells_in(self.whole or self.rows, column)))
        return self._kinds[column]

    def lacking(self, row: Row) -> list[int]:
        return [column for column in self.usual if not text_at(row, column)]

    def is_hollow(self, row: Row) -> bool:
        """Whether it lacks several values that every record has, and a figure among them."""
        lacking = self.lacking(row)
        return len(lacking) > 1 and any(FIGURES.issuperset(self.kinds_in(column)) for column in lacking)

    def is_word_among_figures(self, row: Row, column: int) -> bool:
        return (
            cell_kind(row[column]) is CellKind.WORDS
            and bool(kinds_in := self.kinds_in(column))
            and FIGURES.issuperset(kinds_in)
        )
