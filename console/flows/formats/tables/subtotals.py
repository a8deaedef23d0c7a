"""Finds subtotals under labels of their own, such as “Sales”, by their sums.

One row may equal the sum of its neighbours by chance. It is hardly chance if the whole table falls into groups that
each end with their sum, or if the amounts are far from round.
"""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, islice, tee

from console.flows.formats.tables import cells
from console.flows.formats.tables.cells import CellKind, Row
from console.flows.formats.tables.closing_sums import is_bare, own_values
from console.flows.formats.tables.notes import is_labelled
from console.flows.formats.tables.sample import RowSample
from console.flows.formats.tables.totals import LONG_ODDS, amount_at, amounts_in, is_sum, odds_against
from console.flows.records.batches import Column

Upwards = Iterator[tuple[int, Row]]  # rows from the last, each with how far it stands above that

_MAX_COLUMNS = 10  # trying all those of a wide table would take quadratic time
_FEW_GAPS = 3  # in one column. More of them are a habit of the table, and mark no row
_FEWEST = 6  # rows: two groups of two, with their subtotals
_NEAREST = 30
_LONGER_ODDS = 5 * LONG_ODDS  # since fewer tables have one subtotal than have a total


def found(sample: RowSample, upwards: Iterable[Row], *, is_whole: bool) -> list[int]:
    """How far each stands above the first row given, which is the last of them or their total."""
    rows: Upwards = ((distance, row) for distance, row in enumerate(upwards) if cells.filled(row))
    rows, ahead = tee(rows)
    if len(nearest := list(islice(ahead, _FEWEST))) < _FEWEST:
        return []
    distance, last = nearest[0]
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
        if not _has_only_label(sample, row, [column], members):
            return {}
        sums[distance] = stated
        sizes.append(len(members))
    # Small counts often add up, and so does one amount that comes twice.
    return sums if sum(size > 1 for size in sizes) > 1 and max(map(abs, sums.values())) > 10 else {}


def lone(sample: RowSample, rows: Sequence[Row], columns: Sequence[Column], end: int) -> tuple[set[int], bool]:
    """The positions of those in a first batch that make no pattern, and whether they are more than chance.

    `end` is where the table's own total would be.
    """
    gaps = (at for column in sample.described for at in _few_gaps(columns[column], sample))
    gapped = {at for at in gaps if len(cells.filled(rows[at])) > 1}
    suspects = range(len(rows)) if len(sample.described) < 2 else sorted(gapped)
    slight: set[int] = set()
    numbers = {column: amounts_in(columns[column]) for column in sample.numbers[-_MAX_COLUMNS:] if suspects}
    for column, amounts in numbers.items():
        sums, is_evident = set[int](), False
        for start, at in _stretches(amounts, suspects):
            near = rows[max(start, at - _NEAREST) : at]
            if (
                (at >= end and not start)
                or is_labelled(rows[at])
                or not _has_only_label(sample, rows[at], [column], near)
            ):
                continue
            odds = odds_against(amounts[start:at])
            if not (odds > _LONGER_ODDS * LONG_ODDS or at in gapped or _sums_most(numbers.values(), start, at)):
                continue  # among many columns, one will add up
            if not start or start - 1 in sums or len(cells.filled(rows[start])) < 2:  # it sums a whole group
                sums.add(at)
                is_evident |= odds > _LONGER_ODDS or at in gapped
            elif odds > _LONGER_ODDS * 2 * len(suspects) and amounts.count(amounts[at]) == 1:
                sums.add(at)  # among many rows and places to start, some will add up
                is_evident = True
        if (
            sums
            and max(sums) < end - 1
            and end < len(rows)
            and amounts[end] == sum(amounts[:end]) - sum(amounts[at] for at in sums)
        ):
            return sums | {end}, True  # a total that leaves them out
        if is_evident:
            return sums, True
        slight |= sums
    return slight, False


def _stretches(amounts: Sequence[Decimal], positions: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Where an amount is the sum of several right above it: the position of the first of those, and its own."""
    running = list(accumulate(amounts, initial=Decimal()))
    starts = {total: at for at, total in reversed(list(enumerate(running)))}
    for at in positions:
        start = starts.get(running[at] - amounts[at], at)
        if start < at and abs(amounts[at]) > 10 and amounts[at] not in amounts[start:at]:
            yield start, at


def _sums_most(numbers: Iterable[Sequence[Decimal]], start: int, at: int) -> bool:
    """A subtotal adds up half of its numbers or more, not counting one that all its group has, such as a year."""
    own = [amounts for amounts in numbers if amounts[at] and set(amounts[start:at]) != {amounts[at]}]
    return 2 * sum(is_sum(amounts[at], sum(amounts[start:at], Decimal()), at - start) for amounts in own) >= len(own)


def _few_gaps(column: Column, sample: RowSample) -> list[int]:
    empty = "" if sample.is_text else None
    return [at for at, cell in enumerate(column) if cell == empty] if 0 < column.count(empty) <= _FEW_GAPS else []


def _has_only_label(sample: RowSample, row: Row, sums: Sequence[int], members: Sequence[Row]) -> bool:
    return bool(own_values(row, sums, members)) and is_bare(sample, row, sums, members)
