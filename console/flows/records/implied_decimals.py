"""Numbers as bank files have them: digits with no decimal mark, of which the last so many are decimals."""

import re
from decimal import Decimal
from functools import partial
from itertools import compress, repeat
from operator import ne
from typing import Any

from console.flows.errors import RecordError
from console.flows.records.batches import Column
from console.flows.records.columns import on_filled, read_numbers
from console.flows.records.numbers import MAX_DIGITS, ROUNDING, TOO_LONG, Number, read_number
from console.flows.records.values import NUMBERS, is_empty, kind_of, shown, types_in

_SIGNED = re.compile(rf"([-+]?) *([0-9]{{1,{MAX_DIGITS}}})|([0-9]{{1,{MAX_DIGITS}}})([-+])")
_CONVERT = "Convert it with Number in a Map step first."


def to_digits(values: Column, places: int) -> Column:
    """An empty value gives no digits. A number is never rounded."""
    numbers = values if types_in(values) <= NUMBERS else read_numbers(values) or list(map(_number, values))
    texts = on_filled(partial(_scaled, places), numbers) or []
    return texts if all(texts) else [text or "" for text in texts]


def _scaled(places: int, numbers: Column) -> Column:
    try:
        scaled = list(map(ROUNDING.multiply, numbers, repeat(Decimal(10**places))))
    except ArithmeticError:
        raise RecordError(TOO_LONG) from None
    if (rounded := list(map(ROUNDING.to_integral_value, scaled))) != scaled:
        number = next(compress(numbers, map(ne, rounded, scaled)))
        fault = f"has more than {places} decimal places. Round it first."
        raise RecordError(f"The number {fault}", detail=f"{shown(number)} {fault}")
    return list(map(str, map(int, rounded)))


def _number(value: Any) -> Number | None:
    if is_empty(value):
        return None
    if type(value) is str:
        return read_number(value, hint=_CONVERT)
    if type(value) not in NUMBERS:
        raise RecordError(f"This takes a number, not {kind_of(value)}.")
    return value  # type: ignore[no-any-return]


def from_digits(texts: Column, places: int) -> Column:
    """A sign may stand before the digits or after them."""
    together = "".join(texts)
    if not (together.isascii() and together.isdigit() and max(map(len, texts)) <= MAX_DIGITS):
        texts = list(map(_with_sign_first, texts))
    power = f"E-{places}"
    return [(Decimal(text + power) if places else int(text)) if text else None for text in texts]


def _with_sign_first(text: str) -> str:
    if not (text := text.strip()):
        return ""
    if not (found := _SIGNED.fullmatch(text)):
        fault = "is not a number in digits alone, with implied decimals."
        raise RecordError(f"The text {fault}", detail=f"{shown(text)} {fault}")
    return str(int((found[1] or found[4] or "") + (found[2] or found[3])))
