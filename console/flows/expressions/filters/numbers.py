"""Filters and tests for numbers."""

from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, Literal

from console.flows.errors import RecordError
from console.flows.expressions.library import FILTERS, TESTS
from console.flows.records.batches import Column
from console.flows.records.columns import read_numbers
from console.flows.records.implied_decimals import from_digits, to_digits
from console.flows.records.numbers import MAX_DIGITS, ROUNDING, TOO_LONG, Number, number_text, read_number
from console.flows.records.values import NUMBERS, is_empty, kind_of, shown, types_in

Mark = Literal[".", ","]
Method = Literal["common", "even", "floor", "ceil", "down"]

_METHODS = {
    "common": ROUND_HALF_UP,
    "even": ROUND_HALF_EVEN,
    "floor": ROUND_FLOOR,
    "ceil": ROUND_CEILING,
    "down": ROUND_DOWN,
}


def _bare_numbers(texts: Column, marks: Column) -> Column | None:
    mark = marks[0]
    return read_numbers(texts, mark or ".") if mark in (None, ".", ",") and marks.count(mark) == len(marks) else None


@FILTERS.add("number float", '"1.234,50" | number(decimal=",")', bulk=_bare_numbers)
def number(value: Any, decimal: Mark | None = None) -> Number | None:
    """Reads a number, exactly. `decimal` is the decimal mark."""
    if type(value) is str:
        return read_number(value, decimal) if value.strip() else None
    if type(value) not in NUMBERS:
        start = f"“number” can't convert {kind_of(value)}"
        raise RecordError(f"{start}.", detail=f"{start} ({shown(value)}).")
    return value  # type: ignore[no-any-return]


@FILTERS.add("int", '"12.0" | int', bulk=partial(read_numbers, mark=""))
def whole(value: Any) -> int | None:
    """Reads a whole number. One with a fraction is an error: `round` it first."""
    found = number(value)
    if found is not None and found != rounded(found):
        hint = "is not a whole number. Use | round first."
        raise RecordError(f"The value {hint}", detail=f"{shown(value)} {hint}")
    return None if found is None else int(found)


@lru_cache(maxsize=64)
def _unit(places: int) -> Decimal:
    if abs(places) > MAX_DIGITS:
        raise RecordError(TOO_LONG)
    return Decimal((0, (1,), -places))


def round_decimals(values: Column, places: Column, methods: Column) -> Column | None:
    if types_in(values) != {Decimal} or types_in(places) != {int} or methods.count("common") < len(methods):
        return None
    if places[0] <= 0 or places.count(places[0]) < len(places):
        return None
    try:
        return list(map(ROUNDING.plus, map(ROUNDING.quantize, values, repeat(_unit(places[0])))))
    except ArithmeticError:
        return None


@FILTERS.add("round", "2.665 | round(2)", bulk=round_decimals)
def rounded(value: Number, places: int = 0, method: Method = "common") -> Number:
    """To exactly that many places. Halves go away from zero, unless `method` is even, floor, ceil or down."""
    result = Decimal(value).quantize(_unit(places), _METHODS[method], ROUNDING)
    return ROUNDING.plus(result) if places > 0 else int(result)  # `plus` turns -0.00 into 0.00


@FILTERS.add("abs", "-3.5 | abs")
def absolute(value: Number) -> Number:
    """Without its sign."""
    return value.copy_abs() if isinstance(value, Decimal) else abs(value)


@FILTERS.add("format_number", '1234.5 | format_number(2, decimal=",", thousands=".")', grows=True)
def format_number(value: Number, places: int | None = None, decimal: Mark = ".", thousands: str = "") -> str:
    """As text, with that many places and those marks."""
    text = number_text(Decimal(value if places is None else rounded(value, places)))
    grouped = f"{Decimal(text):,}" if "E" in text else f"{Decimal(text):,f}"
    return grouped.translate({ord(","): thousands[:1], ord("."): decimal})


@FILTERS.add("digits", "1234.5 | digits(10, decimals=2)", grows=True, sees_empty=True)
def digits(value: Any, width: int, decimals: int = 0) -> str:
    """As in a bank file: zeros in front, and `decimals` places with no mark. A number that doesn't fit is an error."""
    if not (0 < width <= MAX_DIGITS and 0 <= decimals <= MAX_DIGITS):
        raise RecordError(TOO_LONG)
    [text] = to_digits([value], decimals)
    if len(text) > width:
        fault = f"does not fit in {width} digits."
        raise RecordError(f"The number {fault}", detail=f"{shown(value)} {fault}")
    return text.zfill(width) if text else " " * width


@FILTERS.add("from_digits", '"0000123450" | from_digits(2)')
def read_digits(text: str, decimals: int = 0) -> Number | None:
    """Reads digits of which the last `decimals` are decimal places."""
    if not 0 <= decimals <= MAX_DIGITS:
        raise RecordError(TOO_LONG)
    return from_digits([text], decimals)[0]  # type: ignore[no-any-return]


@FILTERS.add("is_number", '"12 kg" | is_number', sees_empty=True)
@TESTS.add("number", '"12.5" is number', sees_empty=True)
def is_number(value: Any, decimal: Mark | None = None) -> bool:
    """Whether `number` would give a number."""
    try:
        return not is_empty(value) and number(value, decimal) is not None
    except RecordError:
        return False
