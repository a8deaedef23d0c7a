"""JSON in which numbers keep every digit and fields keep their order."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

MAX_EXPONENT = 1000

encode = msgspec.json.Encoder(decimal_format="number").encode
decode = msgspec.json.Decoder(float_hook=Decimal).decode


def decode_input(text: str | bytes) -> Any:
    """For JSON that a person or a program sent. Whatever is wrong with it is a `DecodeError`."""
    try:
        return msgspec.json.Decoder(float_hook=_bounded).decode(text)
    except RecursionError:
        raise msgspec.DecodeError("it is nested too deeply") from None


def _bounded(text: str) -> Decimal:
    """Written out, 1e999999999 takes minutes and gigabytes, and checking that it is a whole number writes it out."""
    with suppress(InvalidOperation):
        if abs((number := Decimal(text)).adjusted()) <= MAX_EXPONENT:
            return number
    raise msgspec.DecodeError(f"a number in it would have more than {MAX_EXPONENT:,} digits")
