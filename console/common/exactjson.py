"""JSON in which numbers keep every digit and fields keep their order."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from console.common.half_characters import spelt_out

MAX_EXPONENT = 1000

_ENCODER = msgspec.json.Encoder(decimal_format="number")

encode, encode_lines = _ENCODER.encode, _ENCODER.encode_lines
decode = msgspec.json.Decoder(float_hook=Decimal).decode


def encode_any(value: Any, encoder: Callable[[Any], bytes] = encode) -> bytes:
    """For what Tickwell keeps of a record for its own use, which half of a character must not prevent."""
    try:
        return encoder(value)
    except UnicodeEncodeError:
        return encoder(spelt_out(value))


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
