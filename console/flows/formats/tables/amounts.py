"""Reads cells as amounts, well enough to see whether a row adds up those above it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import gcd, isqrt
from typing import Any

from console.flows.formats.tables import cells
from console.flows.formats.tables.cells import Row

_HALF_CENT = Decimal("0.005")
_DECIMALS = re.compile(r"(?:(?:-?[0-9]{1,20}+(?:\.[0-9]{1,40}+)?+)?+\0)*+")
_NO_THOUSANDS = re.compile(r"\.(?![0-9]{3}\0)")
_PLAIN_AMOUNTS = re.compile(rf"(?:(?:{cells.PLAIN_AMOUNT.pattern})?+\0)*+")


def amount_at(row: Row, column: int) -> Decimal:
    if column < len(row) and isinstance(cell := row[column], Decimal):
        return cell
    return cells.rough_amount(cells.text_at(row, column)) or Decimal()


def is_exact(row: Row, column: int) -> bool:
    """Whether an amount is far from round."""
    return len(re.sub(r"\D", "", cells.text_at(row, column)).strip("0")) > 3


def amounts_in(column: Sequence[Any]) -> list[Decimal]:
    """As `amount_at` for each cell, and much quicker if they are written plainly. Beside 7.5, 1.200 is 1.2."""
    try:
        text = "\0".join(column)
    except TypeError:  # not all are text
        text = "\0".join([str(cell or 0) for cell in column])
    has_one_mark = "," not in text or "." not in text
    text = f"{text}\0".replace(",", ".")
    form = _DECIMALS if has_one_mark and _NO_THOUSANDS.search(text) else _PLAIN_AMOUNTS
    if form.fullmatch(text) and len(texts := text.split("\0")[:-1]) == len(column):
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
    if stated == stated.to_integral_value():
        return total == stated
    return abs(total - stated) <= min(_HALF_CENT, abs(stated) / 10_000) * min(count, 3 * isqrt(count) + 3)
