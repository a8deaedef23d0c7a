"""What becomes of a record for which a lookup, or a call, finds nothing."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from console.flows.context import Context
from console.flows.errors import RecordError
from console.flows.fields import Kind, setting
from console.flows.records.batches import Batch

CHOICES = {"fail": "Treat as a bad record", "keep": "Keep the record", "drop": "Drop the record"}
IfMissing = Annotated[
    Literal["fail", "keep", "drop"] | None,
    setting(
        Kind.CHOICE,
        "If none matches",
        "The record is a bad one, unless you choose to keep it with those fields empty, or to drop it.",
        labels={"": CHOICES["fail"], **CHOICES},
    ),
]

SETTING = "If that is expected, choose keep or drop under “If none matches” (if_missing)."
_LINES = {
    "keep": "Kept {records} with no match, with the added fields empty.",
    "drop": "Dropped {records} with no match.",
    "fail": "Set aside {records} with no match.",
}


def handle_unmatched(
    context: Context, if_missing: IfMissing, batch: Batch, missed: Sequence[int], fault: Callable[[int], RecordError]
) -> bool:
    """Counts the records at those positions, and rejects them if they are bad ones. Returns whether they go on."""
    choice = if_missing or "fail"
    if choice == "fail":
        for position in missed:
            context.reject(batch, position, fault(position))
    context.say_count(len(missed), _LINES[choice])
    return choice == "keep"
