"""Finds subtotals under labels of their own, such as “Sales”, by their sums.

One row may equal the sum of its neighbours by chance. It is hardly chance if the whole table falls into groups that
each end with their sum, or if the amounts are far from round. Round ones need a second sign, such as a label unlike
the others.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, chain, islice, tee

from console.flows.formats.tables import cells
from console.flows.formats.tables.amounts import amount_at, amounts_in, is_sum, odds_against
from console.flows.formats.tables.cells import CellKind, Row
from console.flows.formats.tables.closing_sums import is_bare, own_values
from console.flows.formats.tables.notes import is_labelled
from console.flows.formats.tables.sample import RowSample
from console.flows.formats.tables.totals import LONG_ODDS, MAX_SUMS, is_named_total
from console.flows.records.batches import Column

Upwards = Iterator[tuple[int, Row]]  # rows from the last, each with how far it stands above that
Above = Callable[[int], Iterable[Row]]  # the rows above a position, the nearest first

_FEW_GAPS = 3  # in one column. More of them are a habit of the table, and mark no row
_FEWEST = 6  # rows: two groups of two, with their subtotals
_NEAREST = 30
_LONGER_ODDS = 5 * LONG_ODDS  # since fewer tables have one subtotal than have a total
_LONGEST_ODDS = _LONGER_ODDS * LONG_ODDS  # where many rows or columns have had the chance


def found(sample: RowSample, upwards: Iterable[Row], *, is_whole: bool) -> list[int]:
    """How far each stands above the first row given, which is the last of them or their total."""
    rows: Upwards = ((distance, row) for distance, row in enumerate(upwards) if cells.filled(row))
    rows, ahead = tee(rows)
    if len(nearest := list(islice(ahead, _FEWEST))) < _FEWEST:
        return []
    distance, last = nearest[0]
    numbers = [at for at in cells.filled(last) if cells.cell_kind(last[at]) is CellKind.NUMBER]
    for column in numbers[-MAX_SUMS:]:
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
        if not _has_only_label(sample, row, [column], members) or any(map(is_named_total, members)):
            return {}
        sums[distance] = stated
        sizes.append(len(members))
    # Small counts often add up, and so does one amount that comes twice.
    return sums if sum(size > 1 for size in sizes) > 1 and max(map(abs, sums.values())) > 10 else {}


def lone(sample: RowSample, rows: Sequence[Row], columns: Sequence[Column], end: int) -> set[int]:
    """The positions of those in a first batch that make no pattern. `end` is where the table's own total would be."""
    suspects, gapped = _suspects(sample, rows, columns)
    if not suspects:
        return set()
    numbers = {column: amounts_in(columns[column]) for column in sample.numbers[-MAX_SUMS:]}
    for column, amounts in numbers.items():
        sums, is_evident, is_likely = set[int](), False, False
        for start, at in _stretches(amounts, suspects):
            near = rows[max(start, at - _NEAREST) : at]
            if _is_other_total(rows, start, at, end) or not _has_only_label(sample, rows[at], [column], near):
                continue
            odds, summed = odds_against(amounts[start:at]), _summed(numbers.values(), start, at)
            if not (odds > _LONGEST_ODDS or at in gapped or summed):
                continue  # among many columns, one will add up
            is_largest = _exceeds(amounts[at], chain(amounts[:at], amounts[at + 1 :]))
            is_odd = at in gapped or _is_spelt_apart(rows, at, own_values(rows[at], [column], near)[0])
            is_telling = odds > _LONGER_ODDS or at in gapped
            is_headed = is_telling and len(cells.filled(rows[start])) < 2  # a record with no amount looks the same
            if not start or start - 1 in sums or is_headed:  # it sums a whole group
                adds_up_twice = len({each[start] / each[at] for each in summed}) > 1  # a tax would follow its amount
                is_evident |= is_telling
                is_likely |= any([sums, at - start > 2, odds > LONG_ODDS, is_largest, is_odd, adds_up_twice])
                sums.add(at)
            elif odds > _LONGER_ODDS * 2 * len(suspects) and amounts.count(amounts[at]) == 1:
                sums.add(at)  # among many rows and places to start, some will add up
                is_evident = True
            elif is_largest and is_odd:
                sums.add(at)
                is_likely = True
        if not sums:
            continue
        if max(sums) + 1 < end < len(rows) and amounts[end] == sum(amounts[:end]) - sum(amounts[at] for at in sums):
            return sums | {end}  # a total that leaves them out
        below = _stretches(amounts, range(min(sums) + 1, len(rows)))
        is_counted = any(start < min(sums) and _is_other_total(rows, start, at, end) for start, at in below)
        if is_evident or (is_likely and not is_counted):  # a total that counts a row shows that it is a record
            return sums
    return set()


def late(sample: RowSample, rows: Sequence[Row], doubtful: Iterable[int], above: Above) -> set[int]:
    """Those in a later batch. To add up every row would be slow, so they must be doubtful already, and have a gap."""
    lacking = (at for at in doubtful if len(cells.filled(rows[at])) > 1 and sample.lacking(rows[at]))
    if len(gapped := list(islice(lacking, _FEW_GAPS + 1))) > _FEW_GAPS:
        return set()
    return {
        at
        for at in gapped
        if not is_labelled(rows[at])
        and _has_only_label(sample, rows[at], sample.numbers, list(islice(above(at), _NEAREST)))
        and any(_ends_group(rows[at], column, above(at)) for column in sample.numbers[-MAX_SUMS:])
    }


def _ends_group(row: Row, column: int, above: Iterable[Row]) -> bool:
    """Whether it sums the rows right above it by more than chance, or comes to more than all that are at hand."""
    stated, total, members = amount_at(row, column), Decimal(), []
    amounts = filter(None, (amount_at(other, column) for other in above if not is_named_total(other)))
    for amount in amounts:
        if abs(amount) >= abs(stated) or abs(total := total + amount) > 2 * abs(stated):
            return False
        members.append(amount)
        if total == stated:
            return abs(stated) > 10 and (odds_against(members) > _LONGEST_ODDS or _exceeds(stated, amounts))
    return len(members) > _NEAREST and abs(total) < abs(stated)


def _suspects(sample: RowSample, rows: Sequence[Row], columns: Sequence[Column]) -> tuple[Sequence[int], set[int]]:
    """The rows that may have only a label beside their numbers, and those of them whose gap is a rare one."""
    empty = "" if sample.is_text else None
    described = [columns[at] for at in sample.described]
    gaps = [[at for at, cell in enumerate(column) if cell == empty] for column in described if empty in column]
    gapped = {at for each in gaps if len(each) <= _FEW_GAPS for at in each}
    if len(described) < 2:
        return range(len(rows)), gapped
    bare = (at for at, count in Counter(chain(*gaps)).items() if count + 1 >= len(described))
    return sorted(at for at in gapped.union(bare) if len(cells.filled(rows[at])) > 1), gapped


def _is_other_total(rows: Sequence[Row], start: int, at: int, end: int) -> bool:
    """Whether a sum is that of the whole table, or has a label such as Total."""
    return (at >= end and not start) or is_labelled(rows[at])


def _is_spelt_apart(rows: Sequence[Row], at: int, column: int) -> bool:
    """Whether a label is unlike all those around it, as Sales is among Ann Lee and Bob Ray."""
    around = [rows[at], *rows[max(0, at - _NEAREST) : at], *rows[at + 1 : at + _NEAREST]]
    own, *others = ((cells.cell_kind(text), " " in text) for row in around if (text := cells.text_at(row, column)))
    return own not in others


def _exceeds(amount: Decimal, others: Iterable[Decimal]) -> bool:
    return all(abs(other) < abs(amount) for other in others)


def _stretches(amounts: Sequence[Decimal], positions: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Where an amount is the sum of several right above it: the position of the first of those, and its own."""
    running = list(accumulate(amounts, initial=Decimal()))
    starts = {total: at for at, total in reversed(list(enumerate(running)))}
    for at in positions:
        start = starts.get(running[at] - amounts[at], at)
        if start < at and abs(amounts[at]) > 10 and amounts[at] not in amounts[start:at]:
            yield start, at


def _summed(numbers: Iterable[Sequence[Decimal]], start: int, at: int) -> list[Sequence[Decimal]]:
    """The columns that a row adds up, if they are half or more. A year that all its group has doesn't count."""
    own = [amounts for amounts in numbers if amounts[at] and set(amounts[start:at]) != {amounts[at]}]
    summed = [amounts for amounts in own if is_sum(amounts[at], sum(amounts[start:at], Decimal()), at - start)]
    return summed if 2 * len(summed) >= len(own) else []


def _has_only_label(sample: RowSample, row: Row, sums: Sequence[int], members: Sequence[Row]) -> bool:
    return bool(own_values(row, sums, members)) and is_bare(sample, row, sums, members)
