"""Functions for numbers. The totals also take a field of all an earlier step's records, as in SUM(orders[Amount])."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from console.flows.expressions.filters.numbers import absolute, round_decimals, rounded
from console.flows.expressions.formulas import operators, values
from console.flows.expressions.formulas.library import Reading, Settled, function, items
from console.flows.expressions.formulas.values import SETTLED, WORKING, ErrorValue
from console.flows.records.batches import Column
from console.flows.records.numbers import Number
from console.flows.records.values import NUMBERS, TIMES, as_clock, in_utc, is_empty, types_in


def _round_all(numbers: Column, places: Column = (0,)) -> Column | None:
    if not types_in(numbers) <= NUMBERS:
        return None
    return round_decimals(list(map(Decimal, numbers)), places, ())


@function("ROUND([Qty] * [Unit price], 2)", bulk=_round_all)
def round_(number: Settled, places: int = 0) -> Number:
    """To exactly that many places, so that 7.7 becomes 7.70. Halves go away from zero."""
    return rounded(number, places)


@function("ROUNDUP(2.141, 2)")
def roundup(number: Settled, places: int = 0) -> Number:
    """Rounded away from zero."""
    return rounded(number, places, "ceil" if number > 0 else "floor")


@function("TRUNC(-2.7)")
@function("ROUNDDOWN(2.149, 2)")
def rounddown(number: Settled, places: int = 0) -> Number:
    """Rounded towards zero."""
    return rounded(number, places, "down")


@function("INT(-2.7)")
def int_(number: Reading) -> Any:
    """Rounded down to a whole number. Of a date with a time of day, the date."""
    if type(number) in TIMES:
        return as_clock(number).date()
    return math.floor(SETTLED.plus(values.number(number)))


def _to_multiple(number: Number, multiple: Number, choose: Callable[[Decimal], Number]) -> Number:
    if number > 0 > multiple:
        raise ErrorValue("A number above zero needs a multiple above zero.")
    return choose(SETTLED.plus(operators.divide(number, multiple))) * multiple if SETTLED.plus(multiple) else 0


@function("MROUND(7.38, 0.25)")
def mround(number: Number, multiple: Number) -> Number:
    """To the nearest multiple."""
    return _to_multiple(number, multiple, rounded)


@function("CEILING(7.1, 0.25)")
def ceiling(number: Number, multiple: Number = 1) -> Number:
    """Up to the next multiple."""
    return _to_multiple(number, multiple, math.ceil)


@function("FLOOR(7.4, 0.25)")
def floor(number: Number, multiple: Number = 1) -> Number:
    """Down to the multiple before."""
    return _to_multiple(number, multiple, math.floor)


@function("ABS(-3.5)")
def abs_(number: Number) -> Number:
    """Without its sign."""
    return absolute(number)


@function("SIGN(-3.5)")
def sign(number: Settled) -> int:
    """1, 0 or -1."""
    return (number > 0) - (number < 0)


@function("MOD(-7, 3)")
def mod(number: Number, divisor: Number) -> Number:
    """The remainder, with the divisor's sign."""
    if type(number) is type(divisor) is int and divisor:
        return number % divisor
    return number - divisor * math.floor(SETTLED.plus(operators.divide(number, divisor)))


@function("POWER(1.05, 2)")
def power(number: Number, exponent: Number) -> Number:
    """The same as ^."""
    return operators.power(number, exponent)


@function("SQRT(2.25)")
def sqrt(number: Number) -> Number:
    """The square root."""
    if SETTLED.plus(number) < 0:
        raise ErrorValue("A negative number has no roots.")
    return WORKING.sqrt(absolute(number))


def _filled(arguments: Sequence[Any]) -> list[Any]:
    """Excel would also pass over text, and give a total that is too low."""
    if list in types_in(arguments):
        arguments = values.readings(list(items(arguments)))
    filled = [value for value in arguments if value is not None]
    if types_in(filled) <= NUMBERS or types_in(filled) <= TIMES:
        return filled
    return [_number(value) for value in filled]


def _number(value: Any) -> Number:
    if type(value) is ErrorValue:
        raise value
    return values.number(value)


@function("SUM(orders[amount])")
def sum_(*numbers: Reading) -> Number:
    """The total."""
    return sum(map(values.number, _filled(numbers)))


@function("AVERAGE(orders[amount])")
def average(*numbers: Reading) -> Number:
    """The mean of the values that are not blank."""
    filled = _filled(numbers)
    return operators.divide(sum(map(values.number, filled)), len(filled))


def _size(value: Any) -> Any:
    return in_utc(value) if type(value) in TIMES else value


def _across(choose: Callable[..., Number], *columns: Column) -> Column | None:
    are_numbers = len(columns) > 1 and all(types_in(column) <= NUMBERS for column in columns)
    return list(map(choose, *columns)) if are_numbers else None


@function("MIN([Qty], 2)", bulk=partial(_across, min))
def min_(*numbers: Reading) -> Any:
    """The least number, or the earliest date."""
    return min(_filled(numbers), key=_size, default=0)


@function("MAX([Qty] - 5, 0)", bulk=partial(_across, max))
def max_(*numbers: Reading) -> Any:
    """The greatest number, or the latest date."""
    return max(_filled(numbers), key=_size, default=0)


@function("COUNT(orders[amount])")
def count(*values_: Any) -> int:
    """How many are numbers or dates."""
    return sum(map(values.is_number, items(values_)))


@function("COUNTA(orders[name])")
def counta(*values_: Any) -> int:
    """How many are not blank."""
    return sum(not is_empty(value) for value in items(values_))
