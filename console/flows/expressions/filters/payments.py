"""Filters that make a value fit for a bank, or refuse it."""

import re
from decimal import Decimal
from typing import Any

from anyascii import anyascii

from console.flows.errors import RecordError
from console.flows.expressions.filters.numbers import number
from console.flows.expressions.library import FILTERS
from console.flows.records.numbers import ROUNDING
from console.flows.records.values import as_text, shown

CENT = Decimal("0.01")
MAX_AMOUNT = Decimal("999999999.99")  # of one SEPA transfer, and more than any cheque

_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")
_COUNTRIES_BY_LENGTH = {  # of the SEPA area
    15: "NO",
    16: "BE",
    18: "DK FI NL",
    19: "MK SI",
    20: "AT EE LT LU",
    21: "CH HR LI LV",
    22: "BG DE GB IE ME RS VA",
    23: "GI",
    24: "AD CZ ES MD RO SE SK",
    25: "PT",
    26: "IS",
    27: "FR GR IT MC SM",
    28: "AL CY HU PL",
    31: "MT",
}
_LENGTHS = {country: length for length, countries in _COUNTRIES_BY_LENGTH.items() for country in countries.split()}
_OUTSIDE_SEPA = re.compile(r"[^A-Za-z0-9/?:().,'+-]+")


@FILTERS.add("iban", '"de02 1203 0000 0000 2020 51" | iban', sees_empty=True)
def iban(value: Any) -> str:
    """An IBAN in capitals, with no spaces. One that is empty, or has a wrong length or check digits, is an error."""
    text = "".join(as_text(value).upper().split()).removeprefix("IBAN")
    if not _IBAN.fullmatch(text):
        raise RecordError("This is not an IBAN.", detail=f"{shown(value)} is not an IBAN.")
    if len(text) != (length := _LENGTHS.get(text[:2], len(text))):
        fault = f"has {len(text)} characters, and one of its country has {length}."
        raise RecordError(f"The IBAN {fault}", detail=f"The IBAN {shown(value)} {fault}")
    if int("".join(str(int(character, 36)) for character in text[4:] + text[:4])) % 97 != 1:
        fault = "is mistyped: its check digits don't fit."
        raise RecordError(f"The IBAN {fault}", detail=f"The IBAN {shown(value)} {fault}")
    return text


@FILTERS.add("payable", '"12.5" | payable', sees_empty=True)
def payable(value: Any) -> Decimal:
    """An amount with two places. One that is not from 0.01 to 999,999,999.99, or has part of a cent, is an error."""
    if value is None or (amount := number(value)) is None:
        raise RecordError("The amount is empty.")
    if not 0 < amount <= MAX_AMOUNT:
        fault = f"must be from {CENT} to {MAX_AMOUNT:,}"
    elif (cents := Decimal(amount).quantize(CENT, context=ROUNDING)) != amount:
        fault = "has more than two decimal places"
    else:
        return cents
    raise RecordError(f"The amount {fault}.", detail=f"The amount {shown(value)} {fault}.")


@FILTERS.add("ascii", '"Müller & Søn" | ascii', grows=True)
def in_ascii(text: str) -> str:
    """In the nearest plain Latin letters, on one line, with single spaces."""
    return " ".join(anyascii(text).split())


@FILTERS.add("sepa_text", '"Müller & Søn #2" | sepa_text', grows=True)
def sepa_text(text: str) -> str:
    """As `ascii`, in the characters that every SEPA bank takes. & becomes +, and other signs a space."""
    return _OUTSIDE_SEPA.sub(" ", anyascii(text).replace("&", "+")).strip()
