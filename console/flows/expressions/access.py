"""Looks up an expression's variables, and the fields and items within them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from console.common.wording import no_such, quoted
from console.flows.errors import MissingField, MissingPart, RecordError
from console.flows.records.batches import Batch, Column
from console.flows.records.field_names import find_field
from console.flows.records.values import TIMES, as_clock, as_text, kind_of

ORIGIN_PARTS = ("number", "file", "line")
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")


@dataclass(slots=True)
class Frame:
    """What an expression is evaluated in. It gives `size` values: one for each record of `batch`, or just one."""

    names: Mapping[str, Any]
    batch: Batch | None = None
    size: int = 1

    @property
    def rows(self) -> Batch:
        assert self.batch is not None, "`row` was checked to be in scope"
        return self.batch

    def take(self, indexes: list[int]) -> "Frame":
        if len(indexes) == self.size:
            return self
        return Frame(self.names, self.rows.view(indexes), len(indexes))


def row_field(frame: Frame, field: str, *, optional: bool) -> Column:
    try:
        return frame.rows.named(field)
    except MissingField:
        if optional:
            return [None] * frame.size
        raise


def origin_part(frame: Frame, part: str) -> Column:
    return [each or None for each in frame.rows.origins[ORIGIN_PARTS.index(part)]] or [None] * frame.size


def part_of(value: Any, key: Any, *, optional: bool) -> Any:
    """`value.key` and `value[key]`. Only data is ever reached, never a Python attribute."""
    if value is None or key is None or value == "":
        return None
    if type(value) is dict:
        name = as_text(key)
        if (field := find_field(name, value)) is not None or optional:
            return value.get(field)
        hint = "If it may be missing, add | default."
        raise MissingPart(f"An object lacks the field that is asked for. {hint}", detail=no_such("field", name, value))
    if type(value) in (list, str) and type(key) is int:
        return value[key] if -len(value) <= key < len(value) else None
    if type(value) is str and (key == "#text" or as_text(key).startswith("@")):  # an XML element with no attributes
        return value if key == "#text" else None
    if type(value) in TIMES and key in _TIME_PARTS:
        return getattr(as_clock(value), key)
    start = f"{kind_of(value).capitalize()} has no"
    raise RecordError(f"{start} fields.", detail=f"{start} field {quoted(as_text(key))}.")


def slice_of(value: Any, start: Any, stop: Any) -> Any:
    if value is None:
        return None
    if type(value) not in (str, list) or any(end is not None and type(end) is not int for end in (start, stop)):
        raise RecordError("[from:to] takes part of a text or a list, between whole numbers.")
    return value[start:stop]
