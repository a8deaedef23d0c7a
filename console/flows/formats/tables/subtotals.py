"""Finds subtotals under labels of their own, such as “Sales”, by the pattern that they make.

One row may equal the sum of its neighbours by chance. It is hardly chance if the whole table falls into groups that
each end with their sum.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice, tee

from console.flows.formats.tables import cells
from console.flows.formats.tables.cells import CellKind, Row
from console.flows.formats.tables.closing_sums import is_like_others, own_values
from console.flows.formats.tables.sample import RowSample
from console.flows.formats.tables.totals import amount_at, is_sum

Upwards = Iterator[tuple[int, Row]]  # rows from the last, each with how far it stands above that

_MAX_COLUMNS = 10  # trying all those of a wide table would take quadratic time


def found(sample: RowSample, upwards: Iterable[Row], *, is_whole: bool) -> list[int]:
    """How far each stands above the first row given, which is the last of them or their total."""
    rows: Upwards = ((distance, row) for distance, row in enumerate(upwards) if cells.filled(row))
    rows, ahead = tee(rows)
    distance, last = next(ahead, (0, ()))
    numbers = [at for at in cells.filled(last) if cells.cell_kind(last[at]) is CellKind.NUMBER]
    for column in numbers[-_MAX_COLUMNS:]:
        rows, from_last, from_next = tee(rows, 3)
        if sums := _chain(sample, from_last, column, is_whole):
            return list(sums)
        sums = _chain(sample, islice(from_next, 1, None), column, is_whole)
        if sums and (not is_whole or is_sum(amount_at(last, column), sum(sums.values(), Decimal()), len(sums))):
            return [distance, *sums]
    return []


def _chain(sample: RowSample, rows: Upwards, column: int, is_whole: bool) -> dict[int, Decimal]:
    """The subtotals, if every row belongs to one. The topmost group may be cut off unless the table `is_whole`."""
    sums: dict[int, Decimal] = {}
    sizes: list[int] = []
    for distance, row in rows:
        if not (stated := amount_at(row, column)):
            if sums:
                continue
            return {}
        total, members = Decimal(), []
        for _, member in rows:
            total += amount_at(member, column)
            members.append(member)
            if is_sum(stated, total, len(members)):
                break
            if abs(total) > 2 * abs(stated):
                return {}
        else:
            if is_whole:
                return {}
            break
        own = own_values(row, [column], members)
        if len(own) != 1 or is_like_others(sample, row, own[0], members):
            return {}
        sums[distance] = stated
        sizes.append(len(members))
    # Small counts often add up, and so does one amount that comes twice.
    return sums if sum(size > 1 for size in sizes) > 1 and max(map(abs, sums.values())) > 10 else {}
