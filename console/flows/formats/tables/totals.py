"""Tells totals, subtotals and trailers from records.

A label alone is seldom enough, since a supplier may be called Total and an employee Max. The figures must agree.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, takewhile

from console.flows.formats.tables import cells
from console.flows.formats.tables.amounts import amount_at, is_exact, is_sum
from console.flows.formats.tables.cells import FIGURES, CellKind, Row
from console.flows.formats.tables.sample import RowPosition, RowSample

AddsUp = Callable[[Row, Sequence[int], RowPosition, int], bool]

_PLAIN_WORDS = (
    *("totaux", "razem", "yhteensä", "celkem", "összesen", "toplam", "итого", "всего"),
    *("合計", "小計", "総計", "合计", "小计", "总计", "합계"),
)
TOTAL_WORDS = ("total", "totaal", "totais", "summe", "gesamt", *_PLAIN_WORDS)

_KIND = r"(?:grand|sub|sous|net|overall)[ -]?"
_TOTAL = (
    rf"(?:{_KIND})?(?:totals?|totaal|total[eit]|totales|totais)(?: g[eé]n[eé]ral)?"
    r"|(?:zwischen|gesamt|end)?summe|gesamt(?:ergebnis|betrag)?|" + "|".join(_PLAIN_WORDS)
)
_MENTIONS = re.compile(rf"\W*(?:{_TOTAL})\b|.*\b(?:{_TOTAL})\W*$", re.IGNORECASE)  # Total Wine
_NAMES = re.compile(rf"\W*(?:{_TOTAL})(?:\W*$| (?:for|of)\b| ?[:(])|.*\b(?:{_TOTAL})\W*$", re.IGNORECASE)  # East Total
_NO_NAME = re.compile(rf"\W*(?:{_KIND}total|(?:{_TOTAL}) ?:|(?:{_TOTAL}) (?:for|of)\b)", re.IGNORECASE)  # Subtotal
_CLOSES = re.compile(rf"\W*(?:{_TOTAL}|sum|(?:record|row) count|number of (?:records|rows))\W*", re.IGNORECASE)
_SUMS_UP = re.compile(
    r"(?:average|avg|mean|median|count|all|summ?a|trailer|trl|footer|(?:sum|count|number) of .*|closing balance)\W*",
    re.IGNORECASE,
)
_FOLLOWS = r"(?:min|max|(?:tax|vat|gst)\b.*|gross|net|balance|discount|shipping)\W*"
_LABEL = re.compile(rf"{_MENTIONS.pattern}|(?:{_CLOSES.pattern}|{_SUMS_UP.pattern}|{_FOLLOWS})\Z", re.IGNORECASE)
_MAX_MENTIONS = 3  # looking up past any number of rows such as Total Wine would take quadratic time
LONG_ODDS = 100  # against a last record being the sum of the others, beyond which that is not put down to chance
MAX_SUMS = 10  # columns that are added up for one row. Trying all those of a wide table would be slow
_SMALL = Decimal(10)  # a number up to this may be a flag or a count
_LONG_TABLE = 900  # rows above a total, beyond which not all of them may be at hand


def is_label(text: str) -> bool:
    """Whether a total might have it."""
    return bool(_LABEL.match(text))


def closes(text: str) -> bool:
    return bool(_CLOSES.fullmatch(text))


def is_total(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    if (
        place.last
        and len(used) > 1
        and closes(cells.label_at(row, used[0]))
        and all(_may_be_sum(row[at]) for at in used[1:])
    ):
        return True
    label = next((at for at in used[:3] if _MENTIONS.match(cells.label_at(row, at))), None)
    if label is None and not place.last:
        return _is_bare_subtotal(sample, row, used, place)
    if label is not None:
        return _is_labelled_total(sample, row, used, place, label)
    return _is_summary(sample, row, used, place) or _is_bare_total(sample, row, used, place)


def may_be_record(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Whether what looks like a total could be a supplier called Total, or a record that has lost its name.

    Its figures then agree with none above it, and nothing else sets it apart.
    """
    text, amounts = next(cells.labels(row), ""), [at for at in used if amount_at(row, at)]
    if _NO_NAME.match(text) or sample.is_word_among_figures(row, used[0]):
        return False
    if cells.cell_kind(row[used[0]]) is not CellKind.WORDS and not is_named_total(row):
        is_dated = any(_MENTIONS.match(cells.label_at(row, at)) for at in used)  # a payment to TOTAL 4432 PARIS
        return is_dated or not _is_surely_sum(row, amounts, place)
    if not amounts or _follows_total(place) or _counts(row, used, place):
        return False
    return not _agrees(row, amounts, place, _adds_up if is_named_total(row) else _sums_whole_group)


def _is_surely_sum(row: Row, amounts: Sequence[int], place: RowPosition) -> bool:
    """With no label, a small sum may be chance, and so may a round one beside numbers that don't add up.

    One record's amounts again may be another record's, unless there is no other, or like subtotals came before.
    """
    summed = _group_totals(row, large := _large(row, amounts), place)
    if any(is_exact(row, at) for at in summed):
        return True
    is_telling = summed or (amounts and _is_like_last_total(row, place)) or (large and place.last and place.number == 1)
    return bool(is_telling) and all(_is_summed(row, at, place, _sums_whole_group, 1) for at in amounts)


def _agrees(row: Row, amounts: Sequence[int], place: RowPosition, adds_up: AddsUp) -> bool:
    """Whether it adds up by more than chance. Any record may repeat a year, or have a flag or a count that adds up."""
    return any(_is_summed(row, at, place, adds_up, 2) for at in _large(row, amounts)) or all(
        _is_summed(row, at, place, adds_up, 1) for at in amounts
    )


def _large(row: Row, columns: Sequence[int]) -> list[int]:
    return [at for at in columns if abs(amount_at(row, at)) > _SMALL]


def _group_totals(row: Row, columns: Sequence[int], place: RowPosition) -> list[int]:
    """Those that sum a whole group, if they are a quarter or more. Among many columns, one will add up."""
    tried = columns[-MAX_SUMS:]
    summed = [at for at in tried if _is_summed(row, at, place, _sums_whole_group, 2)]
    return summed if 4 * len(summed) >= len(tried) else []


def _is_summed(row: Row, column: int, place: RowPosition, adds_up: AddsUp, least: int) -> bool:
    return adds_up(row, [column], place, least) or bool(summed_columns(row, [column], place, least=least))


def _is_labelled_total(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition, label: int) -> bool:
    text, lacking = cells.label_at(row, label), sample.lacking(row)
    figures = [at for at in used if at > label and cells.cell_kind(row[at]) in FIGURES]
    if not figures:
        return False
    if sample.is_word_among_figures(row, label) or _NO_NAME.match(text):
        return True
    says_little = len(figures) == len(used) - used.index(label) - 1
    if _NAMES.match(text):
        above = list(cells.labels(next(filter(cells.filled, place.above()), ())))
        if text.rpartition(" ")[0] in above and (lacking or says_little):  # East Total, below a row of East
            return True
        is_nested = _follows_total(place) and text not in above
        is_at_edge = place.last or place.apart or not place.number or not cells.filled(place.below) or is_nested
        if lacking and (is_at_edge or lacking[0] < label):
            return True
        if says_little and place.at_hand.totals and _sums_all(row, figures, place):
            return True  # even of zero
        # One row's amount again is a subtotal only if the row says little else.
        least = 1 if lacking or says_little else 2
        return _adds_up(row, figures, place, least) or bool(summed_columns(row, figures, place, least=least))
    is_bare = label == used[0] and says_little
    if is_bare and place.last and (place.apart or _follows_total(place) or _counts(row, figures, place)):
        return True
    return bool(lacking or (is_bare and place.last)) and (
        _adds_up(row, figures, place, least=2) or bool(summed_columns(row, figures, place, least=2))
    )


def _is_summary(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """An average, a trailer, or the tax below a subtotal."""
    text = cells.label_at(row, used[0])
    if not is_label(text) or not cells.has_figures(row):
        return False
    if place.apart or sample.is_word_among_figures(row, used[0]) or _follows_total(place):
        return True
    agrees = sample.lacking(row) or _counts(row, used[1:], place) or _adds_up(row, used[1:], place, least=2)
    return bool(agrees and _SUMS_UP.fullmatch(text))


def _is_bare_total(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Sums with no label, or under one that we don't know, where records have their first value."""
    first, lacking = sample.columns[0], sample.lacking(row)
    sums = [at for at in used if at != first]
    if not sums or any(cells.cell_kind(row[at]) is not CellKind.NUMBER for at in sums):
        return False
    if first not in used:
        return (place.apart and first in lacking) or _is_unlabelled(sample, row, sums, place)
    return sample.is_word_among_figures(row, first) and _adds_up(row, sums, place, least=2)


def _is_bare_subtotal(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Sums in the midst of a table, alone or beside the name of their group."""
    first = sample.columns[0]
    sums = [at for at in used if at != first]
    if first in used and not sample.lacking(row):
        return False
    if not sums or any(cells.cell_kind(row[at]) is not CellKind.NUMBER for at in sums):
        return False
    if first not in used:
        return _is_unlabelled(sample, row, sums, place)
    # Small or round amounts add up by chance, so it must end its group and be the sum of all of it.
    group = cells.text_at(row, first)
    if cells.text_at(place.below, first) == group:
        return False
    members = list(takewhile(lambda other: cells.text_at(other, first) == group, place.above()))
    telling = [at for at in sums if len(re.sub(r"\D", "", cells.text_at(row, at))) > 2 and amount_at(row, at)]
    totals, count = {at: sum((amount_at(other, at) for other in members), Decimal()) for at in telling}, len(members)
    return count > 1 and any(
        is_sum(amount_at(row, at), total, count) or _outgrows(row, at, place, total, count)
        for at, total in totals.items()
    )


def _is_unlabelled(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """Whether a row of numbers that lacks its first value is a total. In a table of numbers, records have gaps too."""
    lacking, amounts = sample.lacking(row), [at for at in sums if amount_at(row, at)]
    if len(lacking) < 2 or sample.columns[0] not in lacking:
        return _is_unlabelled_sum(row, sums, place)
    if len(lacking) >= len(sums) or any(sample.kinds_in(at) != {CellKind.NUMBER} for at in lacking):
        return True
    usual = {at: max(_SMALL, *(abs(amount_at(other, at)) for other in sample.rows)) for at in amounts}
    outsize = sum(abs(amount_at(row, at)) > most for at, most in usual.items())
    is_summed = _group_totals(row, _large(row, amounts), place) or _sums_all(row, amounts, place)
    return 2 * outsize >= len(amounts) or bool(is_summed)


def _is_unlabelled_sum(row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """A round amount is often the sum of the last few by chance, so it must be that of a whole group.

    If a record above has the same gaps, it takes more than that.
    """
    amounts = [at for at in sums if amount_at(row, at)]
    large = _large(row, amounts)
    if (sums_all := _sums_all(row, sums, place)) and _is_like_last_total(row, place):
        return True
    telling = large if len(sums) > 3 and not sums_all else amounts  # among several columns, a small count will add up
    summed = _group_totals(row, telling, place)
    if not (summed or (sums_all and (large or len(amounts) > 2))):
        return False
    shape = cells.filled(row)
    return all(cells.filled(other) != shape for other in records_above(place)) or any(
        is_exact(row, at) or (at in large and _is_largest(row, at, place)) for at in summed
    )


def _is_like_last_total(row: Row, place: RowPosition) -> bool:
    total, used = place.at_hand.last_total, cells.filled(row)
    return cells.filled(total) == used and cells.cell_kind(total[used[0]]) is CellKind.NUMBER


def _sums_all(row: Row, columns: Sequence[int], place: RowPosition) -> bool:
    return all(cells.cell_kind(row[at]) is CellKind.NUMBER and _sums_whole_group(row, [at], place, 0) for at in columns)


def _is_largest(row: Row, column: int, place: RowPosition) -> bool:
    """Whether it is more than twice any record."""
    half = amount_at(row, column) / 2
    return all(amount_at(other, column) < half for other in records_above(place))


def _sums_whole_group(row: Row, columns: Sequence[int], place: RowPosition, least: int) -> bool:
    """Whether a cell sums at least so many amounts, back to the top, or to a gap, a heading or another total."""
    for column in columns:
        stated = place.at_hand.amount(place.at, column)
        for total, count in place.at_hand.group_sums(place.at, column):
            if count >= least and is_sum(stated, total, count):
                return True
        if _outgrows(row, column, place, total, count):
            return True
    return False


def _outgrows(row: Row, column: int, place: RowPosition, total: Decimal, count: int) -> bool:
    """Whether it is more than all that are at hand. Refunds may have made their sum less than any record."""
    return count > _LONG_TABLE and 0 < total < amount_at(row, column) and _is_largest(row, column, place)


def summed_columns(row: Row, columns: Sequence[int], place: RowPosition, *, least: int) -> list[int]:
    """Those in which one of the last rows is the sum of all the records, with at least so many amounts."""
    if not (place.earlier and (columns := [at for at in columns if amount_at(row, at)])):
        return []
    earlier = place.earlier.sums(columns)

    def is_summed(column: int) -> bool:
        *_, (total, count) = place.at_hand.group_sums(place.at, column)
        total, count = total + earlier[column][0], count + earlier[column][1]
        is_numbering = count == 2 and total == 3  # rows are numbered 1, 2, 3
        return count >= least and not is_numbering and is_sum(place.at_hand.amount(place.at, column), total, count)

    return list(filter(is_summed, columns))


def records_above(place: RowPosition) -> Iterator[Row]:
    totals = {place.at - 1 - at for at in place.at_hand.totals}
    others = (other for distance, other in enumerate(place.above()) if distance not in totals)
    return (other for other in others if cells.filled(other) and not is_named_total(other))


def _follows_total(place: RowPosition) -> bool:
    """Whether only rows such as VAT stand between it and a total."""
    for other in filter(cells.filled, place.above()):
        if is_named_total(other):
            return True
        if not is_label(next(cells.labels(other), "")):
            break
    return False


def is_named_total(row: Row) -> bool:
    return any(map(_NAMES.match, islice(cells.labels(row), 3)))


def _may_be_sum(cell: object) -> bool:
    """Figures, a dash, a formula, or a count such as “2 people”."""
    text = str(cell)
    return cells.cell_kind(cell) in FIGURES or text[0] == "=" or not next(filter(str.isalnum, text), "0").isalpha()


def _counts(row: Row, columns: Sequence[int], place: RowPosition) -> bool:
    return any(cells.rough_amount(cells.text_at(row, column)) == place.number for column in columns)


def _adds_up(row: Row, columns: Sequence[int], place: RowPosition, least: int) -> bool:
    """Whether one of these cells is the sum of at least so many above it, but for rounding."""
    for column in columns:
        if not (stated := amount_at(row, column)):
            continue
        total, count, mentions = Decimal(), 0, 0
        for other in filter(cells.filled, place.above()):
            mentions += any(map(_MENTIONS.match, islice(cells.labels(other), 3)))
            if mentions > _MAX_MENTIONS or (mentions and is_named_total(other)):
                break
            amount = amount_at(other, column)
            total, count = total + amount, count + bool(amount)
            if count >= least and is_sum(stated, total, count):
                return True
        if _outgrows(row, column, place, total, count):
            return True
    return False
