"""Arithmetic, comparison and truth. Each takes whole columns, and is quickest with plain numbers and text."""

import operator
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from decimal import Decimal, DecimalException, localcontext
from types import NoneType
from typing import Any

from console.flows.errors import RecordError, StepError
from console.flows.expressions.durations import Duration, between
from console.flows.expressions.limits import OUT_OF_RANGE, bounded, check_size
from console.flows.records.batches import Column
from console.flows.records.columns import read_numbers, read_times
from console.flows.records.field_names import spellings
from console.flows.records.numbers import BY_ZERO, EXACT, TOO_LARGE, TOO_LONG, Number, divide
from console.flows.records.ordering import NO_ORDER, are_in_text_order, are_plain_text, is_amount, size_of
from console.flows.records.values import (
    NUMBERS,
    TIMES,
    as_text,
    in_utc,
    is_bare_time,
    is_empty,
    kind_of,
    on_one_clock,
    shown,
    typed,
    types_in,
)

_FALSE = re.compile(r"\s*(false|f|no|n|off|-?0+([.,]0+)?)\s*", re.IGNORECASE)
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_CONVERTERS = {"a number": "number", "a time": "date", "true or false": "boolean"}


def _floor_divide(left: Number, right: Number) -> int:
    return int((left - _remainder(left, right)) // right)


def _remainder(left: Any, right: Any) -> Any:
    """With the divisor's sign, for decimals as for whole numbers."""
    if not right:
        raise RecordError(BY_ZERO)
    rest = left % right
    return rest + right if rest and (rest < 0) != (right < 0) else rest


def _power(base: Number, power: Any) -> Number:
    if not -1000 <= power <= 1000 or power != int(power):
        raise RecordError("A power must be a whole number, of at most 1,000.")
    result = EXACT.power(base, abs(int(power))) if power else Decimal(1)
    return divide(1, result) if power < 0 else int(result) if type(base) is int else result


ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "//": _floor_divide,
    "%": _remainder,
    "**": _power,
}
COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
}
SIZING = frozenset({"lt", "lteq", "gt", "gteq"})


def calculate(sign: str, left: Column, right: Column, *, check_zone: bool = False) -> Column:
    left_types, right_types = types_in(left), types_in(right)
    try:
        with localcontext(EXACT):
            if left_types | right_types <= NUMBERS:
                results = list(map(ARITHMETIC[sign], left, right))
            elif left_types | right_types <= NUMBERS | {NoneType}:
                work = ARITHMETIC[sign]
                results = [None if a is None or b is None else work(a, b) for a, b in zip(left, right, strict=True)]
            else:
                check_size(sum(len(each) for each in (*left, *right) if type(each) in (str, list)))
                results = [_calculate(sign, *pair, check_zone=check_zone) for pair in zip(left, right, strict=True)]
    except DecimalException:
        raise RecordError(TOO_LONG) from None
    except (OverflowError, ValueError):
        raise RecordError(OUT_OF_RANGE) from None
    if sign == "*" and int in left_types & right_types and any(abs(each) >= TOO_LARGE for each in results if each):
        raise RecordError(TOO_LONG)
    return results


def _calculate(sign: str, left: Any, right: Any, *, check_zone: bool) -> Any:
    if left is None or right is None:
        return None
    types = type(left), type(right)
    if NUMBERS.issuperset(types):
        return ARITHMETIC[sign](left, right)
    if sign in ("+", "-") and types[1] is Duration and (types[0] is Duration or types[0] in TIMES):
        span = right if sign == "+" else -right
        return left + span if types[0] is Duration else span.after(left)
    if sign == "+" and types[0] is Duration and types[1] in TIMES:
        return left.after(right)
    if sign == "-" and TIMES.issuperset(types):
        return between(left, right, _on_times(operator.sub, left, right, check_zone=check_zone))
    if sign == "+" and types == (list, list):
        return left + right
    if sign == "+" and types == (str, str) and not (is_amount(left) and is_amount(right)):
        return left + right
    converter = "date" if Duration in types or TIMES.intersection(types) else "number"
    hint = f" Convert text with | {converter}{', or join it with ~' if sign == '+' else ''}." if str in types else ""
    raise _mismatch(f"“{sign}” can't be used on", left, right, hint)


def negate(values: Column) -> Column:
    if types_in(values) == {Duration}:
        return [-span for span in values]
    return calculate("-", [0] * len(values), values)


def compare(name: str, left: Column, right: Column, *, check_zone: bool = False) -> list[bool]:
    if name in ("in", "notin"):
        return [found == (name == "in") for found in _found(left, right)]
    test, types = COMPARISONS[name], types_in(left) | types_in(right)
    if types <= NUMBERS or (types == {str} and (name not in SIZING or are_in_text_order([*left, *right]))):
        return list(map(test, left, right))
    if types == {str}:
        if (ours := read_numbers(left)) and (theirs := read_numbers(right)):
            return [a is not None and b is not None and test(a, b) for a, b in zip(ours, theirs, strict=True)]
        if (ours := read_times(left)) and (theirs := read_times(right)):
            return compare(name, ours, theirs)
        if are_plain_text(left) and are_plain_text(right):
            return list(map(test, left, right))
    if types == {date} or (types == {datetime} and all(time.tzinfo is UTC for time in (*left, *right))):
        return list(map(test, left, right))
    return [holds(name, *pair, check_zone=check_zone) for pair in zip(left, right, strict=True)]


def holds(name: str, left: Any, right: Any, *, check_zone: bool = False) -> bool:
    """Values of different kinds are never just unequal: a filter would drop every record, and nobody would know."""
    equality = name not in SIZING
    if left is None or right is None or left == "" or right == "":
        return equality and (left in (None, "") and right in (None, "")) == (name == "eq")
    if not equality and type(left) is type(right) is str:
        if is_empty(left) or is_empty(right):
            return False
        left, right = _sizes(left, right)
    if type(left) in TIMES and type(right) in TIMES:
        return bool(_on_times(COMPARISONS[name], left, right, check_zone=check_zone))
    kinds = {kind_of(left), kind_of(right)}
    if len(kinds) > 1 and not (equality and kinds == {"a number", "true or false"}):
        converter = _CONVERTERS.get((kinds - {"text"}).pop()) if "text" in kinds else None
        hint = f" Convert the text with | {converter}." if converter else ""
        raise _mismatch("There is no comparing", left, right, hint)
    if not equality and type(left) in (list, dict):
        raise RecordError(NO_ORDER)
    if type(left) is Duration:
        days = left.whole_days, right.whole_days
        left, right = (left.length, right.length) if None in days else days
    return bool(COMPARISONS[name](left, right))


def _sizes(left: str, right: str) -> tuple[Any, Any]:
    """What two texts are compared as. A date may be compared with a year or a month, as text."""
    ours, theirs = size_of(left), size_of(right)
    if kind_of(ours) == kind_of(theirs):
        return ours, theirs
    if any(type(size) in TIMES and _YEAR_OR_MONTH.fullmatch(text) for size, text in [(ours, right), (theirs, left)]):
        return left, right
    start = "There is no comparing the size of a numeral or a date with that of other text"
    hint = "Leave such records out first, with the test “is number” or “is date”."
    raise RecordError(f"{start}. {hint}", detail=f"{start} ({shown(left)} and {shown(right)}). {hint}")


def _on_times(work: Callable[[datetime, datetime], Any], left: date, right: date, *, check_zone: bool) -> Any:
    """`check_zone` is for the run's own times: a record's time with no zone may be in UTC or in the schedule's."""
    result = work(*on_one_clock(left, right))
    if check_zone and (is_bare_time(left) or is_bare_time(right)) and result != work(in_utc(left), in_utc(right)):
        raise StepError(
            "A time has no zone, and the result depends on whether it is in UTC or in the schedule's zone. "
            'Say which, with date(zone="UTC"), date(zone=run.time_zone) or the conversion '
            '“Date and time in the zone”. In a formula, use INZONE(…, "UTC").'
        )
    return result


def _found(parts: Column, wholes: Column) -> Iterator[bool]:
    """One list for all records is looked in as a set, or the time would grow with records times items."""
    items = wholes[0]
    if type(items) is list and all(whole is items for whole in wholes):
        types = (types_in(parts) | types_in(items)) - {type(None)}
        if types <= NUMBERS or types == {str}:
            known = set(items)
            return map((known | {None, ""} if known & {None, ""} else known).__contains__, parts)
    return map(contains, wholes, parts)


def contains(whole: Any, part: Any) -> bool:
    if type(whole) is list:
        return any(holds("eq", part, item) for item in whole)
    if whole is None or part is None:
        return False
    if type(whole) is dict:
        return bool(as_text(part) in whole or spellings(as_text(part), whole))
    if type(whole) is str:
        return part != "" and as_text(part) in whole
    raise RecordError(f"“in” looks in text, a list or an object, not in {kind_of(whole)}.")


def _mismatch(start: str, left: Any, right: Any, hint: str) -> RecordError:
    def named(value: Any) -> str:
        return kind_of(value) if type(value) is Duration else f"{kind_of(value)} ({shown(value)})"

    return RecordError(
        f"{start} {kind_of(left)} and {kind_of(right)}.{hint}",
        detail=f"{start} {named(left)} and {named(right)}.{hint}",
    )


def truths(values: Column) -> Column:
    return values if types_in(values) == {bool} else [truth(value) for value in values]


def truth(value: Any) -> bool:
    if type(value) is str and _FALSE.fullmatch(value):
        hint = "Add | boolean to read it as true or false, or test it with “is not empty”."
        raise RecordError(
            f"Text is used as a condition. {hint}", detail=f"The text {shown(value)} is used as a condition. {hint}"
        )
    return present(value)


def present(value: Any) -> bool:
    return bool(value) and not is_empty(value)


def concatenate(columns: list[Column]) -> Column:
    texts = [column if types_in(column) == {str} else bounded(map(as_text, column)) for column in columns]
    check_size(sum(sum(map(len, column)) for column in texts))
    return texts[0] if len(texts) == 1 else typed(map("".join, zip(*texts, strict=True)), {str})
