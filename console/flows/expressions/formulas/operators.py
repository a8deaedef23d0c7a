"""The signs of formulas, with Excel's meaning. Each takes whole columns."""

import operator
import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from types import NoneType
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions import operators
from console.flows.expressions.durations import Duration
from console.flows.expressions.formulas import values
from console.flows.expressions.formulas.values import SETTLED, WORKING, ErrorValue, each, numbers, readings, settled
from console.flows.expressions.limits import check_size
from console.flows.records.batches import Column
from console.flows.records.columns import read_times
from console.flows.records.numbers import BY_ZERO, TOO_LARGE, TOO_LONG, Number
from console.flows.records.ordering import spelling_of
from console.flows.records.values import NUMBERS, TIMES, kind_of, read_boolean, shown, types_in

COMPARISONS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "lteq", ">": "gt", ">=": "gteq"}

_PLAIN_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?")  # 007 and 1E3 may well be codes
_QUICK_TO_DIFFER = re.compile(r"\s*[-+$£(.]*\d")


def divide(left: Number, right: Number) -> Decimal:
    if not SETTLED.plus(right):
        raise ErrorValue(BY_ZERO)
    return WORKING.divide(left, right)


def power(base: Number, exponent: Number) -> Number:
    exponent = SETTLED.plus(exponent)
    if not base and exponent <= 0:
        raise ErrorValue("Zero has only powers above zero.")
    if base < 0 and exponent != exponent.to_integral_value():
        raise ErrorValue("A negative number has no roots.")
    return WORKING.power(WORKING.plus(base), exponent)


def calculate(sign: str, left: Column, right: Column, *, check_zone: bool = False) -> Column:
    if not types_in(left) | types_in(right) <= NUMBERS:
        left, right = readings(left), readings(right)
        if sign in "+-" and not TIMES.isdisjoint(types := types_in(left) | types_in(right)):
            if sign == "-" and types == {date}:
                return [span.days for span in map(operator.sub, left, right)]
            return each(_plus if sign == "+" else partial(_minus, check_zone=check_zone), left, right)
        left, right = numbers(left), numbers(right)
    if sign in "/^":
        return each(divide if sign == "/" else power, left, right)
    results = each(operators.ARITHMETIC[sign], left, right)
    if sign == "*" and int in types_in(results) and any(type(n) is int and abs(n) >= TOO_LARGE for n in results):
        raise RecordError(TOO_LONG)
    return results


def _plus(left: Any, right: Any) -> Any:
    if type(left) in TIMES:
        if type(right) in TIMES:
            raise ErrorValue("Two dates can't be added. Add a number of days to a date.")
        return _moved(left, values.number(right))
    return _plus(right, left) if type(right) in TIMES else values.number(left) + values.number(right)


def _minus(left: Any, right: Any, *, check_zone: bool = False) -> Any:
    if type(right) not in TIMES:
        if right is None and type(left) in TIMES:  # it may stand for a date as well as for no days
            raise values.blank_date()
        return _plus(left, -values.number(right))
    [span] = operators.calculate("-", [values.moment(left)], [right], check_zone=check_zone)
    return values.in_days(span.length) if span.whole_days is None else span.whole_days


def _moved(time: date, days: Number) -> date:
    """Whole days follow the calendar, and a fraction is time as it passes."""
    if type(days) is int and type(time) is date:
        return time + timedelta(days)
    span = values.as_span(days)
    return (Duration(elapsed=span) if span % timedelta(1) else Duration(days=span.days)).after(time)


def join(*columns: Column) -> Column:
    texts = list(map(values.texts, columns))
    if any(ErrorValue in types_in(column) for column in texts):
        check_size(sum(len(text) for column in texts for text in column if type(text) is str))
        return each(lambda *parts: "".join(parts), *texts)
    return operators.concatenate(texts)


def compare(sign: str, left: Column, right: Column, *, quoted: bool = False, check_zone: bool = False) -> Column:
    """`quoted` says that one side is text in quotation marks, which other text equals only if it is spelt alike."""
    name = COMPARISONS[sign]
    test, is_equality = operators.COMPARISONS[name], name not in operators.SIZING
    ours, theirs = types_in(left), types_in(right)
    if is_equality and ours | theirs == {str}:
        alike = list(map(operator.eq, map(str.lower, left), map(str.lower, right)))
        if not quoted:
            alike = [same or _same_size(one, other) for same, one, other in zip(alike, left, right, strict=True)]
        return alike if name == "eq" else list(map(operator.not_, alike))
    if not is_equality or (not quoted and (ours <= NUMBERS or theirs <= NUMBERS or date in ours | theirs)):
        read = readings(left), readings(right)
        types = types_in(read[0]) | types_in(read[1])
        if types <= NUMBERS | {NoneType}:
            return list(map(test, *(settled(numbers(side)) for side in read)))
        if types == {date}:
            return list(map(test, *read))
    if not is_equality:
        return each(partial(_in_order, name, check_zone=check_zone), *read)
    return each(lambda one, other: _equal(one, other, quoted, check_zone) == (name == "eq"), left, right)


def _same_size(left: str, right: str) -> bool:
    """For two texts that are not spelt alike: 10.50 is 10.5, and a blank is 0."""
    left, right = left or "0", right or "0"
    if not (_QUICK_TO_DIFFER.match(left) and _QUICK_TO_DIFFER.match(right)):
        return False
    if _PLAIN_NUMERAL.fullmatch(left) and _PLAIN_NUMERAL.fullmatch(right):
        return Decimal(left) == Decimal(right)
    if (times := read_times([left])) and (others := read_times([right])):
        return operators.holds("eq", times[0], others[0])
    if "amount" in (spellings := {spelling_of(left), spelling_of(right)}) and spellings <= {"amount", "numeral"}:
        with suppress(RecordError):
            return not re.search("[eE]", left + right) and values.reading(left) == values.reading(right)
    return False


def _equal(left: Any, right: Any, quoted: bool, check_zone: bool) -> bool:
    if type(left) is type(right) is str:
        return left.lower() == right.lower() or (not quoted and _same_size(left, right))
    if left in (None, "") or right in (None, ""):
        other = right if left in (None, "") else left
        return other in (None, "") or (not quoted and values.reading(other) == 0)
    if bool in (type(left), type(right)):
        try:
            return read_boolean(left) == read_boolean(right)
        except RecordError:
            return False
    left, right = values.reading(left) or 0, values.reading(right) or 0
    return str not in (type(left), type(right)) and _in_order("eq", left, right, check_zone=check_zone)


def _in_order(name: str, left: Any, right: Any, *, check_zone: bool) -> bool:
    """For values that have been read. In Excel any text is more than any number, and a blank is before any date."""
    test, types = operators.COMPARISONS[name], {type(left), type(right)}
    if types <= {str, NoneType}:
        return bool(test((left or "").lower(), (right or "").lower()))
    if types <= NUMBERS | {bool, NoneType}:
        return bool(test(SETTLED.plus(left or 0), SETTLED.plus(right or 0)))
    if types <= TIMES | NUMBERS | {NoneType}:
        return operators.holds(name, values.moment(left), values.moment(right), check_zone=check_zone)
    start = f"There is no comparing {kind_of(left)} with {kind_of(right)}"
    raise ErrorValue(f"{start}.", detail=f"{start} ({shown(left)} and {shown(right)}).")
