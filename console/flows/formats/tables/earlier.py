"""Adds up the rows of a long table that are no longer at hand, by reading it again.

Hardly any table needs that. Its last row has an id or values of its own, or there are no refunds and the rows just
above it come to more.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice

from console.flows.formats.base import Reject, Unreadable
from console.flows.formats.tables.amounts import amounts_in
from console.flows.formats.tables.cells import CellKind
from console.flows.formats.tables.sample import RowSample
from console.flows.formats.tables.totals import is_named_total
from console.flows.records.batches import Batch, Column
from console.flows.records.values import Record

ReadAgain = Callable[[Reject], Iterator[Batch]]


class EarlierRows:
    def __init__(self, sample: RowSample, names: Mapping[int, str], read_again: ReadAgain) -> None:
        self._names, self._numbers, self._read_again = names, sample.numbers, read_again
        self._batches = 0
        self._sums: dict[int, tuple[Decimal, int]] = {}
        # Refunds are watched for only where a record has so few values of its own that it could pass for a total.
        self._unsigned: list[int] = []
        described = [at for at in sample.described if CellKind.NUMBER not in sample.kinds_in(at)]
        if len(described) < 2 and all(sample.kinds_in(at) == {CellKind.WORDS} for at in described):
            self._unsigned = sample.numbers[:1] if sample.columns[0] in sample.numbers else sample.numbers

    def note(self, columns: Sequence[Column]) -> None:
        """Takes each batch, before its rows are looked at."""
        self._batches += 1
        self._unsigned = [at for at in self._unsigned if not _has_minus(columns[at])]

    def may_have_refunds(self, column: int) -> bool:
        return column not in self._unsigned

    def sums(self, columns: Collection[int]) -> Mapping[int, tuple[Decimal, int]]:
        """By column, the sum and the number of the amounts before the last two batches. Only at the table's end."""
        # All the columns of numbers at once, so that the table is not read again for each.
        wanted = [at for at in {*columns, *self._numbers} if at not in self._sums]
        self._sums |= dict.fromkeys(wanted, (Decimal(), 0))

        def add(column: int, cells: Column) -> None:
            amounts, (total, count) = list(filter(None, amounts_in(cells))), self._sums[column]
            self._sums[column] = sum(amounts, total), count + len(amounts)

        def add_bad(record: Record, fault: Unreadable) -> None:
            for at in () if is_named_total(list(record.values())) else named:
                add(at, [record[self._names[at]]])

        if (named := [at for at in wanted if at in self._names]) and self._batches > 2:
            for batch in islice(self._read_again(add_bad), self._batches - 2):
                for at in named:
                    add(at, batch.column(self._names[at]))
        return self._sums


def _has_minus(cells: Column) -> bool:
    try:
        text = "".join(cells)
    except TypeError:  # not all are text
        text = "".join(map(str, cells))
    return "-" in text or "(" in text or "−" in text
