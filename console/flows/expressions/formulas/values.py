"""How a formula reads a value as the number, date, text or truth that it needs, a column at a time.

As in Excel, an error is a value: it takes its record's place in the column until IFERROR replaces it or the formula
ends. What may be a good value that can't be read for certain is raised instead, so that IFERROR never hides it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, Rounded, localcontext
from types import NoneType
from typing import Any

from console.flows.errors import RecordError
from console.flows.expressions.filters.times import DAY_ZERO, SERIALS, to_date
from console.flows.expressions.limits import OUT_OF_RANGE, bounded
from console.flows.records.batches import Column
from console.flows.records.columns import read_numbers, read_times
from console.flows.records.numbers import MAX_DIGITS, TOO_LONG, Number, read_number, shortest
from console.flows.records.ordering import spelling_of
from console.flows.records.values import NUMBERS, TIMES, as_clock, as_text, kind_of, read_boolean, shown, types_in

# A quotient that doesn't end is carried to 76 digits, and settled at 50 wherever a last digit could decide something.
# So 100.01 / 12 * 6 is 50.005, which rounds up, and 1 / 3 * 3 equals 1.
WORKING = Context(76, ROUND_HALF_UP, Emin=-MAX_DIGITS, Emax=MAX_DIGITS)
SETTLED = Context(50, ROUND_HALF_UP, Emin=0, Emax=MAX_DIGITS)
_UNTOUCHED = Context(40, Emin=0, Emax=MAX_DIGITS, traps=[Rounded])
_ENDING = Context(40, Emin=0, Emax=MAX_DIGITS)
_SHOWN = Context(15, ROUND_HALF_UP)

DAY_SECONDS = 86_400
_CLOCK = re.compile(r"\s*(\d{1,4}):([0-5]\d)(?::([0-5]\d))?\s*(?:([ap])m\s*)?", re.IGNORECASE | re.ASCII)
SAY_MARK = 'Say which mark is the decimal one: NUMBERVALUE(…, ",") or NUMBERVALUE(…, ".").'
_SAY_FORMAT = 'Say how it is written, as in DATEVALUE(…, "DD/MM/YYYY").'


class ErrorValue(RecordError):
    """What Excel shows as #VALUE!, #DIV/0! or #NUM!."""


def each(work: Callable[..., Any], *columns: Column) -> Column:
    """What `work` gives for each record. An error that it is given, or raises, is that record's value."""
    with localcontext(WORKING):
        if not any(ErrorValue in types_in(column) for column in columns):
            with suppress(ErrorValue, ArithmeticError):
                return list(map(work, *columns))
        return [tried(work, values) for values in zip(*columns, strict=True)]


def tried(work: Callable[..., Any], values: tuple[Any, ...]) -> Any:
    for value in values:
        if type(value) is ErrorValue:
            return value
    try:
        return work(*values)
    except ErrorValue as error:
        return error.with_traceback(None)
    except DecimalException:
        return ErrorValue(TOO_LONG)
    except OverflowError:
        return ErrorValue(OUT_OF_RANGE)


def not_a(wanted: str, value: Any) -> ErrorValue:
    start = f"{wanted.capitalize()} is needed, not {kind_of(value)}"
    return ErrorValue(f"{start}.", detail=f"{start} ({shown(value)}).")


def blank_date() -> ErrorValue:
    return ErrorValue('A date is blank. Say what should happen then, as in IF([Date] = "", "", …).')


def reading(value: Any) -> Any:
    """What a cell would hold if this were typed in it: text may become a number, a date or a blank."""
    if type(value) is not str:
        return value
    if not (text := value.strip()):
        return None
    if ":" in text and (clock := _CLOCK.fullmatch(text)) and not (clock[4] and int(clock[1]) > 12):
        hours = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
        return WORKING.divide(hours * 3600 + int(clock[2]) * 60 + int(clock[3] or 0), DAY_SECONDS)
    match spelling_of(text):
        case "numeral" | "amount":
            return _amount(text)
        case "iso" | "date":
            return read_date(text)
    return value


def _amount(text: str) -> Number:
    bare = re.sub("[$£]", "", text, count=1).removesuffix("%")
    if re.search(r"[^-+−\d.,()eE\s'’]", bare):  # with other currencies, 1.234 is as likely to be over a thousand
        fault = f"has a currency sign or letters. {SAY_MARK}"
        raise RecordError(f"An amount {fault}", detail=f"{shown(text)} {fault}")
    number = read_number(bare, hint=SAY_MARK)
    return WORKING.scaleb(number, -2) if text.endswith("%") else number


def read_date(text: str) -> date:
    try:
        return to_date(text) or date.min
    except RecordError:
        if spelling_of(text) != "date":
            raise not_a("a date", text) from None
    fault = f"could be more than one date, or is none. {_SAY_FORMAT}"
    raise RecordError(f"The text {fault}", detail=f"{shown(text)} {fault}")


def is_number(value: Any) -> bool:
    try:
        return type(reading(value)) in NUMBERS | TIMES
    except RecordError:  # 1,234 is a number whichever way it is read, and must not pass for text
        return spelling_of(value) != "iso"


def readings(column: Column) -> Column:
    if str not in types_in(column):
        return column
    return read_numbers(column) or read_times(column) or each(reading, column)


def serial(time: date) -> Number:
    """Excel's number for a date: the days since 1900 began, with the time of day as their fraction."""
    return in_days(as_clock(time).replace(tzinfo=None) - DAY_ZERO)


def in_days(span: timedelta) -> Number:
    if not span % timedelta(1):
        return span.days
    return WORKING.divide(span // timedelta(microseconds=1), DAY_SECONDS * 10**6)


def as_span(days: Number) -> timedelta:
    """To the millisecond, as in Excel."""
    return timedelta(milliseconds=round(WORKING.multiply(days, DAY_SECONDS * 1000)))


def number(value: Any) -> Number:
    value = reading(value)
    if type(value) in NUMBERS:
        return value  # type: ignore[no-any-return]
    if value is None or type(value) is bool:
        return int(value or 0)
    if type(value) in TIMES:
        return serial(value)
    raise not_a("a number", value)


def numbers(column: Column) -> Column:
    if str in (types := types_in(column)):
        types = types_in(column := readings(column))
    if types <= NUMBERS:
        return column
    return (
        [0 if value is None else value for value in column] if types - NUMBERS == {NoneType} else each(number, column)
    )


def settled(column: Column) -> Column:
    types = types_in(column)
    if types == {Decimal}:
        return list(map(SETTLED.plus, column))
    return (
        [SETTLED.plus(value) if type(value) is Decimal else value for value in column] if Decimal in types else column
    )


def wholes(column: Column) -> Column:
    """Excel drops the fraction of a count or a position."""
    return column if types_in(column) == {int} else each(int, settled(numbers(column)))


def moment(value: Any) -> date:
    if type(value) is str and re.fullmatch(r"\s*\d{8}\s*", value):
        return read_date(value)
    value = reading(value)
    if type(value) in TIMES:
        return value  # type: ignore[no-any-return]
    if value is None:
        raise blank_date()
    if type(value) not in NUMBERS:
        raise not_a("a date", value)
    if int(value) not in SERIALS:
        fault = "stands where a date is needed. Write a date as DATE(2027, 1, 31), or read one with DATEVALUE."
        raise RecordError(f"A number {fault}", detail=f"The number {shown(finished(value))} {fault}")
    time = DAY_ZERO + as_span(value)
    return time.date() if value == int(value) else time


def moments(column: Column) -> Column:
    if str in types_in(column):
        column = read_times(column) or column
    return column if types_in(column) <= TIMES else each(moment, column)


def text(value: Any) -> str:
    """A number has no zeros at its end, as in Excel. A date is written as one, and not as its number."""
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    return as_text(shortest(Decimal(finished(value))) if type(value) is Decimal else value)


def texts(column: Column) -> Column:
    if (types := types_in(column)) == {str}:
        return column
    if types == {int}:
        return list(map(str, column))
    return bounded(value if type(value) is ErrorValue else text(value) for value in column)


def truth(value: Any) -> bool:
    if type(value) is str:
        with suppress(RecordError):
            return read_boolean(value)
    found = reading(value)
    if found is None or type(found) in (bool, int, Decimal):
        return bool(found and SETTLED.plus(found))
    raise not_a("true or false", value)


def truths(column: Column) -> Column:
    return column if types_in(column) == {bool} else each(truth, column)


def finished(value: Any) -> Any:
    """A number that doesn't end gets Excel's 15 digits, and at least six places. Any other stays exact."""
    if type(value) is not Decimal:
        return value
    if not (short := _ENDING.plus(value)).compare_total(value):
        return WORKING.add(value, 0)  # which turns 2E+2 into 200
    if short == SETTLED.plus(value):
        return WORKING.add(short.normalize(_ENDING), 0) if short else 0
    return _SHOWN.plus(value) if value.adjusted() < 9 else Decimal(f"{value:.6f}")


def results(column: Column) -> Column:
    """What a formula gives to its step. It raises the first error."""
    types = types_in(column)
    if ErrorValue in types:
        raise RecordError.of(next(value for value in column if type(value) is ErrorValue))
    if types == {Decimal}:
        with suppress(Rounded):
            return list(map(_UNTOUCHED.add, column, [0] * len(column)))
    return list(map(finished, column)) if Decimal in types else column
