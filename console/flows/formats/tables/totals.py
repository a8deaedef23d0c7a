"""Tells totals, subtotals and trailers from records.

A label alone is seldom enough, since a supplier may be called Total and an employee Max. The figures must agree.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice, takewhile
from math import gcd, isqrt
from typing import Any

from console.flows.formats.tables import cells
from console.flows.formats.tables.cells import FIGURES, CellKind, Row
from console.flows.formats.tables.sample import RowPosition, RowSample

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
_PLAIN_AMOUNTS = re.compile(rf"(?:(?:{cells.PLAIN_AMOUNT.pattern})?+\0)*+")
_MAX_MENTIONS = 3  # looking up past any number of rows such as Total Wine would take quadratic time
LONG_ODDS = 100  # against a last record being the sum of the others, beyond which that is not put down to chance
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
    if not amounts or place.apart or _NO_NAME.match(text) or sample.is_word_among_figures(row, used[0]):
        return False
    has_label = cells.cell_kind(row[used[0]]) is not CellKind.NUMBER
    if ((has_label or place.last) and _follows_total(place)) or (has_label and _counts(row, used, place)):
        return False
    return not _agrees(row, amounts, place, has_label=has_label)


def _agrees(row: Row, amounts: Sequence[int], place: RowPosition, *, has_label: bool) -> bool:
    """Whether it adds up by more than chance. Any record may repeat a year, or have a flag or a count that adds up.

    A round amount is often the sum of the last few, so with no label it must be that of a whole group.
    """

    def is_summed(column: int, least: int) -> bool:
        may_start_anywhere = has_label or (least > 1 and is_exact(row, column))
        return bool(summed_columns(row, [column], place, least=least)) or (
            (may_start_anywhere or _sums_whole_group(row, [column], place.above()))
            and _adds_up(row, [column], place, least=least)
        )

    large = (at for at in amounts if abs(amount_at(row, at)) > _SMALL)
    return any(is_summed(at, 2) for at in large) or all(is_summed(at, 1) for at in amounts)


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
        # One row's amount again is a subtotal only if the row says little else.
        return _adds_up(row, figures, place, least=1 if lacking or says_little else 2)
    is_bare = label == used[0] and says_little
    if is_bare and place.last and (place.apart or _follows_total(place) or _counts(row, figures, place)):
        return True
    return bool(lacking or (is_bare and place.last)) and _adds_up(row, figures, place, least=2)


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
    if first in lacking:
        return place.apart or _is_unlabelled(sample, row, sums, place)
    return first in used and sample.is_word_among_figures(row, first) and _adds_up(row, sums, place, least=2)


def _is_bare_subtotal(sample: RowSample, row: Row, used: Sequence[int], place: RowPosition) -> bool:
    """Sums in the midst of a table, alone or beside the name of their group."""
    first, lacking = sample.columns[0], sample.lacking(row)
    sums = [at for at in used if at != first]
    if not lacking or not sums or any(cells.cell_kind(row[at]) is not CellKind.NUMBER for at in sums):
        return False
    if first in lacking:
        return _is_unlabelled(sample, row, sums, place)
    # Small or round amounts add up by chance, so it must end its group and be the sum of all of it.
    group = cells.text_at(row, first)
    if cells.text_at(place.below, first) == group:
        return False
    members = list(takewhile(lambda other: cells.text_at(other, first) == group, place.above()))
    telling = [at for at in sums if len(re.sub(r"\D", "", cells.text_at(row, at))) > 2 and amount_at(row, at)]
    return len(members) > 1 and _sums_whole_group(row, telling, members)


def _is_unlabelled(sample: RowSample, row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """Whether a row of numbers that lacks its first value is a total. In a table of numbers, records have gaps too."""
    lacking, amounts = sample.lacking(row), [at for at in sums if amount_at(row, at)]
    if len(lacking) == 1:  # among several columns, a small count will add up
        is_telling = len(sums) < 4 or _agrees(row, amounts, place, has_label=False)
        return is_telling and _is_unlabelled_sum(row, sums, place)
    if len(lacking) >= len(sums) or any(sample.kinds_in(at) != {CellKind.NUMBER} for at in lacking):
        return True
    usual = {at: max(_SMALL, *(abs(amount_at(other, at)) for other in sample.rows)) for at in amounts}
    outsize = sum(abs(amount_at(row, at)) > most for at, most in usual.items())
    return 2 * outsize >= len(amounts) or _agrees(row, amounts, place, has_label=False)


def _is_unlabelled_sum(row: Row, sums: Sequence[int], place: RowPosition) -> bool:
    """A round amount is often the sum of the last few by chance, so it must be that of a whole group.

    So must the last row of the same shape. If that was a record, so is this.
    """
    if not (_adds_up(row, sums, place, least=2) and _sums_whole_group(row, sums, place.above())):
        return False
    above = iter(place.above())
    alike = next((other for other in above if cells.filled(other) == sums), None)
    return alike is None or _sums_whole_group(alike, sums, above)


def _sums_whole_group(row: Row, columns: Sequence[int], above: Iterable[Row]) -> bool:
    """Whether a cell sums the records back to the top, or to a gap, a heading or another total."""
    totals, count, shape = dict.fromkeys(columns, Decimal()), 0, cells.filled(row)
    for other in chain(above, [()]):
        if len(used := cells.filled(other)) > 1 and used != shape and not is_named_total(other):
            totals, count = {at: total + amount_at(other, at) for at, total in totals.items()}, count + 1
        elif count and any(is_sum(amount_at(row, at), total, count) for at, total in totals.items()):
            return True
    return count > _LONG_TABLE and any(0 < total < amount_at(row, at) for at, total in totals.items())


def summed_columns(row: Row, columns: Sequence[int], place: RowPosition, *, least: int) -> list[int]:
    """Those in which one of the last rows is the sum of all the records, with at least so many amounts."""
    if not (place.earlier and (columns := [at for at in columns if amount_at(row, at)])):
        return []
    above, earlier = list(records_above(place)), place.earlier.sums(columns)

    def is_summed(column: int) -> bool:
        amounts = list(filter(None, (amount_at(other, column) for other in above)))
        total, count = sum(amounts, earlier[column][0]), len(amounts) + earlier[column][1]
        is_numbering = amounts == [2, 1]  # rows are numbered 1, 2, 3
        return count >= least and not is_numbering and is_sum(amount_at(row, column), total, count)

    return list(filter(is_summed, columns))


def records_above(place: RowPosition) -> Iterator[Row]:
    return (other for other in place.above() if cells.filled(other) and not is_named_total(other))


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


def _adds_up(row: Row, columns: Sequence[int], place: RowPosition, *, least: int) -> bool:
    """Whether one of these cells is the sum of at least so many above it, but for rounding."""
    shape = cells.filled(row)
    is_bare = shape[0] > 0 and cells.cell_kind(row[shape[0]]) is CellKind.NUMBER
    for column in columns:
        if not (stated := amount_at(row, column)):
            continue
        total, count, mentions = Decimal(), 0, 0
        for other in filter(cells.filled, place.above()):
            mentions += any(map(_MENTIONS.match, islice(cells.labels(other), 3)))
            if mentions > _MAX_MENTIONS or (mentions and is_named_total(other)):
                break
            if is_bare and cells.filled(other) == shape:
                continue  # a subtotal with no label
            amount = amount_at(other, column)
            total, count = total + amount, count + bool(amount)
            if count >= least and is_sum(stated, total, count):
                return True
        if count > _LONG_TABLE and 0 < total < stated:
            return True
    return False


def amount_at(row: Row, column: int) -> Decimal:
    if column < len(row) and isinstance(cell := row[column], Decimal):
        return cell
    return cells.rough_amount(cells.text_at(row, column)) or Decimal()


def is_exact(row: Row, column: int) -> bool:
    """Whether an amount is far from round."""
    return len(re.sub(r"\D", "", cells.text_at(row, column)).strip("0")) > 3


def amounts_in(column: Sequence[Any]) -> list[Decimal]:
    """As `amount_at` for each cell, and much quicker if they are written plainly."""
    try:
        text = "\0".join(column)
    except TypeError:  # not all are text
        text = "\0".join([str(cell or 0) for cell in column])
    text = text.replace(",", ".")
    if _PLAIN_AMOUNTS.fullmatch(f"{text}\0") and len(texts := text.split("\0")) == len(column):
        return [Decimal(each or 0) for each in texts]
    return [amount_at(column, at) for at in range(len(column))]


def odds_against(amounts: Sequence[Decimal]) -> float:
    """Roughly, how many to one it is that a record equals their sum by chance.

    3000 and 2000 go in steps of a thousand, and their sum is one of only five such amounts.
    """
    cents = [round(amount * 100) for amount in amounts if amount]
    if not (total := abs(sum(cents))):
        return 0
    outsize = min(len(cents) / 2, total / max(map(abs, cents)))  # few records are several times any other
    return min(total // gcd(*cents), 10**12) * outsize**2


def is_sum(stated: Decimal, total: Decimal, count: int) -> bool:
    """Each of the amounts in the total may have been rounded. Among many, that mostly cancels out."""
    count = min(count, 3 * isqrt(count) + 3)
    return (
        abs(total - stated)
        <= min(Decimal("0.005") * (stated != stated.to_integral_value()), abs(stated) / 10_000) * count
    )
