"""The rows that a row can be compared with: those of its own batch, and of the one before."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import accumulate

from console.flows.formats.tables.amounts import amounts_in
from console.flows.formats.tables.cells import Row


class RowsAtHand:
    """Positions count from the start of the batch, so those of the one before are negative."""

    def __init__(self, rows: Sequence[Row], before: "RowsAtHand | None" = None) -> None:
        self.rows = rows
        self._before: Sequence[Row] = before.rows if before else ()
        self.is_first = not self._before
        # Of the rows that have been looked at, in order: the totals, and all that end a group, as a gap does.
        self.totals: list[int] = [at - len(self._before) for at in before.totals if at >= 0] if before else []
        self._breaks: list[int] = [at - len(self._before) for at in before._breaks if at >= 0] if before else []
        self.last_total: Row = before.last_total if before else ()  # of those that are beyond doubt
        self._running: dict[int, tuple[list[Decimal], list[int]]] = {}

    def end_group(self, at: int, *, is_total: bool, is_sure: bool = False) -> None:
        if at not in self._breaks[-1:]:
            self._breaks.append(at)
        if is_total:
            self.totals.append(at)
        if is_sure:
            self.last_total = self.rows[at]

    def above(self, at: int) -> Iterator[Row]:
        """The nearest first."""
        yield from map(self.rows.__getitem__, range(at - 1, -1, -1))
        yield from reversed(self._before)

    def amount(self, at: int, column: int) -> Decimal:
        """As the rest of its column shows that it is meant."""
        sums, _ = self._running_sums(column)
        return sums[at + len(self._before) + 1] - sums[at + len(self._before)]

    def group_sums(self, at: int, column: int) -> Iterator[tuple[Decimal, int]]:
        """The sum and the number of the amounts above a row, back to the start of each group and then to the top."""
        (sums, counts), offset = self._running_sums(column), len(self._before)
        total, count, end = Decimal(), 0, at + offset
        for index in reversed(range(bisect_left(self._breaks, at) + 1)):
            start = self._breaks[index - 1] + offset + 1 if index else 0
            total, count, end = total + sums[end] - sums[start], count + counts[end] - counts[start], start - 1
            yield total, count

    def _running_sums(self, column: int) -> tuple[list[Decimal], list[int]]:
        if column not in self._running:
            amounts = amounts_in([row[column] if column < len(row) else "" for row in (*self._before, *self.rows)])
            counts = accumulate(map(bool, amounts), initial=0)
            self._running[column] = list(accumulate(amounts, initial=Decimal())), list(counts)
        return self._running[column]
