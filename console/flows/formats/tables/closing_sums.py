"""Finds a total that closes a table under a label of its own, such as “All staff”, by its being the sum of a column.

A last record may equal that sum by chance, and then nothing in the file tells the two apart. Such a row is therefore
neither read nor skipped, until the step says which.
"""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import accumulate, islice

from console.flows.formats.tables import cells
from console.flows.formats.tables.amounts import amount_at, is_exact
from console.flows.formats.tables.cells import CellKind, Row
from console.flows.formats.tables.notes import is_labelled
from console.flows.formats.tables.sample import RowPosition, RowSample
from console.flows.formats.tables.totals import is_named_total, records_above, summed_columns

_COLLECTIVE = re.compile(
    r"\W*(?:all|every(?:one|body|thing)?|overall|whole|entire|combined|together|alle|insgesamt|tous|toutes|tod[oa]s)\b",
    re.IGNORECASE,
)
_NEAREST = 30
_MANY = 10  # amounts, whose sum no record equals by chance


def start(rows: Sequence[Row], tail: int) -> int:
    """Where the rows begin that may be such a total. One may stand above a footer, but not above another total."""
    footer = [row for row in rows[tail:] if cells.filled(row)]
    if any(is_named_total(row) and cells.has_figures(row) for row in footer):
        return tail
    if footer and len(cells.filled(footer[0])) > 1 and not is_labelled(footer[0]):
        return tail
    return next((at for at in reversed(range(tail)) if cells.filled(rows[at])), tail)


def found(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> list[int]:
    """The columns in which the row sums all the records, unless the rest of it shows that it is one of them."""
    numbers = [at for at in used if cells.cell_kind(row[at]) is CellKind.NUMBER]
    is_marked = (is_collective := _is_collective(row)) or bool(sample.lacking(row))
    is_described = not is_marked and len(own_values(row, numbers, sample.rows)) > 1
    if is_described or not (numbers and (nearest := list(islice(records_above(place), _NEAREST)))):
        return []
    possible = [at for at in numbers if is_marked or not _is_outgrown(row, at, nearest, place)]
    if not possible or not (is_marked or is_bare(sample, row, possible, [*nearest, *sample.rows])):
        return []
    may_sum_one = is_collective and not _is_identified(sample, row, numbers[1:] or numbers, place)
    sums = summed_columns(row, possible, place, least=1 if may_sum_one else 2)
    if not (sums := sums or _outsize(row, possible, place)):
        return []
    if len(above := list(records_above(place))) == 1 and sums != numbers:
        return []
    if not is_collective and sums == [sample.columns[0]] and _is_third_number(row, sums[0], above):
        return []
    # Among several columns, small counts often add up.
    is_slight = len(sums) < len(numbers) and all(abs(amount_at(row, at)) < 10 for at in sums)
    if is_marked:
        alike = [at for at in own_values(row, sums, above) if is_like_others(sample, row, at, above)]
        return [] if _is_identified(sample, row, sums, place) and (is_slight or len(alike) > 1) else sums
    return sums if not is_slight and is_bare(sample, row, sums, above) else []


def is_bare(sample: RowSample, row: Row, sums: Sequence[int], others: Sequence[Row]) -> bool:
    """Whether all that it has beside those sums is one label, which is unlike what the records have."""
    own = own_values(row, sums, others)
    return len(own) < 2 and not any(is_like_others(sample, row, at, others) for at in own)


def may_be_chance(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """The less else there is to speak for a total, the more amounts it must be the sum of."""
    if _is_identified(sample, row, sums, place) or not summed_columns(row, sums, place, least=1):
        return True
    count = max(sum(bool(amount_at(other, at)) for other in place.above()) for at in sums)
    if _is_collective(row) or is_named_total(row):
        return count < 2
    if all(abs(amount_at(row, at)) < max(abs(amount_at(other, at)) for other in place.above()) for at in sums):
        return True  # refunds have made it as small as any record
    return count < (3 if any(is_exact(row, at) for at in sums) or sample.lacking(row) else _MANY)


def own_values(row: Row, sums: Sequence[int], above: Sequence[Row]) -> list[int]:
    """The columns that describe the row. A number does so only as its first value, where an id would be."""
    used = cells.filled(row)
    described = (at for at in used if at == used[0] or cells.cell_kind(row[at]) is not CellKind.NUMBER)
    return [at for at in described if at not in sums and _is_own(row, at, above)]


def _is_identified(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """Whether it has an id, a code or a date as the records have. A trailer may have their count in that place."""
    nearest = list(islice(records_above(place), _NEAREST))
    return any(
        cells.cell_kind(row[at]) is not CellKind.WORDS
        and cells.text_at(row, at) != str(place.number)
        and is_like_others(sample, row, at, nearest)
        for at in own_values(row, sums, nearest)
    )


def _is_third_number(row: Row, column: int, above: Sequence[Row]) -> bool:
    """Departments and accounts are numbered 10, 20, 30."""
    step = amount_at(row, column) / 3
    return [amount_at(other, column) for other in above] == [2 * step, step]


def _is_collective(row: Row) -> bool:
    return any(map(_COLLECTIVE.match, cells.labels(row)))


def _is_outgrown(row: Row, column: int, nearest: Sequence[Row], place: RowPosition) -> bool:
    """Whether the last rows alone come to more, which spares an ordinary table the adding up of a whole column."""
    if len(nearest) < _NEAREST or not place.earlier or place.earlier.may_have_refunds(column):
        return False
    totals = accumulate(amount_at(other, column) for other in records_above(place))
    return any(total > 2 * amount_at(row, column) for total in totals)


def _outsize(row: Row, columns: Sequence[int], place: RowPosition) -> list[int]:
    """Where it is more than a whole batch of a long table together, as a total is even if it doesn't add up."""
    if sum(1 for _ in place.above()) >= place.number:
        return []
    columns, records = [at for at in columns if amount_at(row, at)], records_above(place)
    totals, counts = dict.fromkeys(columns, Decimal()), Counter[int]()
    while totals and (other := next(records, None)):
        for at in list(totals):
            totals[at] += abs(amount := amount_at(other, at))
            counts[at] += bool(amount)
            if totals[at] >= abs(amount_at(row, at)):
                del totals[at]
    return [at for at in totals if counts[at] >= _MANY]


def _is_own(row: Row, column: int, above: Sequence[Row]) -> bool:
    """A dash says nothing of a row, and nor does a currency or a period that all rows have."""
    text = cells.text_at(row, column)
    return not cells.is_placeholder(text) and any(cells.text_at(other, column) != text for other in above)


def is_like_others(sample: RowSample, row: Row, column: int, above: Sequence[Row]) -> bool:
    """Whether it is an id, a code or a date as the records have, or a name that one of them has."""
    text, others = cells.text_at(row, column), [cells.text_at(other, column) for other in above]
    if (kind := cells.cell_kind(row[column])) is not CellKind.WORDS:
        return kind in sample.kinds_in(column)
    return text in others or all(len(each) == 1 for each in [text, *others])
