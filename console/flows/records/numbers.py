"""Exact numbers: reading them as people write them, and the bounds of arithmetic."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal, DivisionByZero, Inexact, InvalidOperation, Overflow

from console.common.wording import quoted
from console.flows.errors import RecordError

Number = int | Decimal

MAX_DIGITS = 200
TOO_LARGE = 10**MAX_DIGITS
TOO_LONG = f"A number can have at most {MAX_DIGITS} digits."
BY_ZERO = "A number can't be divided by zero."

_FAULTS = [InvalidOperation, DivisionByZero, Overflow]
EXACT = Context(MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[*_FAULTS, Inexact])
ROUNDING = Context(MAX_DIGITS, ROUND_HALF_UP, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=_FAULTS)
_QUOTIENTS = Context(34, ROUND_HALF_UP, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=_FAULTS)

WITHOUT_SIGN = " Leave out its currency or percent sign first, with the conversion “Without the text” or replace."
SAY_MARK = 'Say which is the decimal mark, as with the conversion “Number: 1.234,50” or number(decimal=",").'
GAPS = " '’\xa0\u202f"  # what parts thousands, beside a point or a comma

_SIGN = re.compile("[$%£¥\u20a0-\u20c0]")
_NEGATIVE = re.compile(r"\((.*)\)|(.*[^.,])-")  # as accountants and SAP write it. But 12,- is a price tag's 12
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}{GAPS}])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, other in [(".", ","), (",", ".")]
}


def read_number(text: str, mark: str | None = None, *, hint: str = SAY_MARK) -> Number:
    """Reads text with the given decimal mark. With none it is the point, but 1,234 is refused as ambiguous."""
    number = _read(text, mark or ".")
    if mark is None and "," in text and _read(text, ",") is not None:
        if number is None:
            fault = f"has a decimal comma. {hint}"
            raise RecordError(f"A number {fault}", detail=f"{quoted(text)} {fault}")
        raise in_two_ways(text, hint)
    if number is None:
        marked = f" with “{mark}” as its decimal mark" if mark else ""
        fault = f"is not a number{marked}.{WITHOUT_SIGN if _SIGN.search(text) else ''}"
        raise RecordError(f"The text {fault}", detail=f"{quoted(text)} {fault}")
    return number


def marks_that_fit(text: str) -> frozenset[str]:
    """The decimal marks with which the text is a number, with or without a currency or percent sign."""
    return frozenset(mark for mark in _SPELLINGS if _read(_SIGN.sub("", text), mark) is not None)


def in_two_ways(text: str, hint: str) -> RecordError:
    with_point, with_comma = (_read(_SIGN.sub("", text), mark) for mark in ".,")
    return RecordError(
        f"A number could be read in two ways. {hint}",
        detail=f"{quoted(text)} could be {with_point} or {with_comma}. {hint}",
    )


def _read(text: str, mark: str) -> Number | None:
    text = text.strip().replace("−", "-")
    if len(text) > MAX_DIGITS:
        return None
    if negative := _NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    if not (parts := _SPELLINGS[mark].fullmatch(text)):
        return None
    whole = parts["sign"] + (parts["whole"].replace(parts["gap"], "") if parts["gap"] else parts["whole"])
    if parts["fraction"] is None and not parts["power"]:
        return int(whole)
    number = Decimal(f"{whole}.{parts['fraction'] or ''}{parts['power'] or ''}")
    return Decimal(f"{number:f}") if abs(number.adjusted()) < MAX_DIGITS else None


def divide(dividend: Number, divisor: Number) -> Decimal:
    """Exact if the quotient ends; otherwise to 34 significant digits."""
    if not divisor:
        raise RecordError(BY_ZERO)
    try:
        quotient = EXACT.divide(dividend, divisor)
    except Inexact:
        quotient = _QUOTIENTS.divide(dividend, divisor)
    return EXACT.add(quotient, 0)  # turns 1E+2 into 100


def number_text(number: Decimal) -> str:
    """Without an exponent, unless that would take pages of zeros."""
    return f"{number:f}" if abs(number.adjusted()) <= 2 * MAX_DIGITS else str(number)


def shortest(number: Decimal) -> Number:
    """The one form of all that are equal to it: 1 for 1.0, and 1.5 for 1.50."""
    text = number_text(number)
    if not number.is_finite() or "E" in text or len(text) > 2 * MAX_DIGITS:
        return number
    whole, _, fraction = text.partition(".")
    fraction = fraction.rstrip("0")
    return Decimal(f"{whole}.{fraction}") if fraction else int(whole)
