"""Adds a reply's fields to the record that the call was made for."""

from decimal import Decimal, InvalidOperation
from typing import Any, Literal

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.records.values import Record, as_text, canonical, is_empty

IfDifferent = Literal["fail", "keep", "replace"]


def merged(own: Record, reply: Record, if_different: IfDifferent) -> Record:
    """Fails on a conflict unless told otherwise, so that an order's `id` never silently becomes its customer's."""
    if if_different == "replace":
        return own | reply
    different = {name: own[name] for name in reply if not (is_empty(own.get(name)) or _agree(own[name], reply[name]))}
    if different and if_different == "fail":
        raise StepError(
            f"The record and the reply have different values for {quoted(next(iter(different)))}. Rename the record's "
            "field in an earlier step, or choose keep or replace under “If both have a field” (if_different)."
        )
    return own | reply | different


def _agree(own: Any, other: Any) -> bool:
    """A number agrees with text that reads as it."""
    if as_text(canonical(own)) == as_text(canonical(other)):
        return True
    try:
        return type(own) is not type(other) and Decimal(str(own)) == Decimal(str(other))
    except InvalidOperation:
        return False
