"""Finds a total that closes a table under a label of its own, such as “All staff”, by its being the sum of a column.

A last record may equal that sum by chance, and then nothing in the file tells the two apart. Such a row is therefore
neither read nor skipped, until the step says which.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from console.flows.formats.tables import cells
from console.flows.formats.tables.cells import CellKind, Row
from console.flows.formats.tables.notes import is_labelled
from console.flows.formats.tables.sample import RowPosition, RowSample
from console.flows.formats.tables.totals import amount_at, is_named_total, is_sum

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
    is_collective, nearest = _is_collective(row), list(islice(_records_above(place), _NEAREST))
    is_marked = is_collective or bool(sample.lacking(row))
    if not (possible := [at for at in numbers if is_marked or not _is_outgrown(row, at, nearest)]):
        return []
    above = list(_records_above(place))
    is_identified = _is_identified(sample, row, numbers[1:] or numbers, place)
    least = 1 if is_collective and not is_identified else 2
    sums = [at for at in possible if _sums_column(row, at, above, place, least=least)]
    if not sums and is_marked and not is_identified and _is_unlike_any(sample, row, above):
        sums = [at for at in possible if amount_at(row, at) and _may_be_netted(at, place)]
        return sums if len(own_values(row, sums, above)) < 2 else []
    if not sums or (len(above) == 1 and sums != numbers):
        return []
    if not is_collective and sums == [sample.columns[0]] and _is_third_number(row, sums[0], above):
        return []
    own = own_values(row, sums, above)
    alike = [at for at in own if is_like_others(sample, row, at, above)]
    # Among several columns, small counts often add up.
    is_slight = len(sums) < len(numbers) and all(abs(amount_at(row, at)) < 10 for at in sums)
    if is_marked:
        return [] if _is_identified(sample, row, sums, place) and (is_slight or len(alike) > 1) else sums
    return [] if is_slight or alike or len(own) > 1 else sums


def may_be_chance(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """The less else there is to speak for a total, the more amounts it must be the sum of."""
    if _is_identified(sample, row, sums, place) or any(_may_be_netted(at, place) for at in sums):
        return True
    count = max(sum(bool(amount_at(other, at)) for other in place.above()) for at in sums)
    if _is_collective(row) or place.apart:
        return count < 2
    if _is_partial(place):
        return True
    is_exact = any(len(re.sub(r"\D", "", cells.text_at(row, at)).strip("0")) > 3 for at in sums)
    return count < (3 if is_exact or sample.lacking(row) else _MANY)


def own_values(row: Row, sums: Sequence[int], above: Sequence[Row]) -> list[int]:
    """The columns that describe the row. A number does so only as its first value, where an id would be."""
    used = cells.filled(row)
    described = (at for at in used if at == used[0] or cells.cell_kind(row[at]) is not CellKind.NUMBER)
    return [at for at in described if at not in sums and _is_own(row, at, above)]


def _is_identified(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """Whether it has an id, a code or a date as the records have. A trailer may have their count in that place."""
    nearest = list(islice(_records_above(place), _NEAREST))
    return any(
        cells.cell_kind(row[at]) is not CellKind.WORDS
        and cells.text_at(row, at) != str(place.number)
        and is_like_others(sample, row, at, nearest)
        for at in own_values(row, sums, nearest)
    )


def _is_unlike_any(sample: RowSample, row: Row, above: Sequence[Row]) -> bool:
    """Whether it has a gap that no record has, or a label such as “All staff” that is not spelt as a firm's name."""
    return any(all(cells.text_at(other, at) for other in above) for at in sample.lacking(row)) or any(
        _COLLECTIVE.fullmatch(label) or (_COLLECTIVE.match(label) and label == label.capitalize())
        for label in cells.labels(row)
    )


def _may_be_netted(column: int, place: RowPosition) -> bool:
    """Refunds may make the total of a long table any amount at all."""
    return _is_partial(place) and any(amount_at(other, column) < 0 for other in place.above())


def _is_third_number(row: Row, column: int, above: Sequence[Row]) -> bool:
    """Departments and accounts are numbered 10, 20, 30."""
    step = amount_at(row, column) / 3
    return [amount_at(other, column) for other in above] == [2 * step, step]


def _is_collective(row: Row) -> bool:
    return any(map(_COLLECTIVE.match, cells.labels(row)))


def _records_above(place: RowPosition) -> Iterator[Row]:
    return (other for other in place.above() if cells.filled(other) and not is_named_total(other))


def _is_outgrown(row: Row, column: int, nearest: Sequence[Row]) -> bool:
    """Whether the last rows alone come to more, which spares an ordinary table the adding up of a whole column."""
    amounts = [amount_at(other, column) for other in nearest]
    return len(nearest) == _NEAREST and min(amounts) >= 0 and sum(amounts) >= 2 * amount_at(row, column) >= 0


def _sums_column(row: Row, column: int, above: Sequence[Row], place: RowPosition, *, least: int) -> bool:
    stated, amounts = amount_at(row, column), list(filter(None, (amount_at(other, column) for other in above)))
    if not stated or len(amounts) < least or amounts == [2, 1]:  # rows are numbered 1, 2, 3
        return False
    if is_sum(stated, sum(amounts, Decimal()), len(amounts)):
        return True
    return len(amounts) >= _MANY and abs(stated) > sum(map(abs, amounts)) and _is_partial(place)


def _is_partial(place: RowPosition) -> bool:
    """Of a long table only the last rows are at hand. A total is more than all of those, but so may a record be."""
    return sum(1 for _ in place.above()) < place.number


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
