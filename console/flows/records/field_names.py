"""Which field a name means. `id` finds `ID` when that is the only field that matches but for letter case."""

from collections.abc import Collection, Iterable
from typing import Any

from console.common.wording import no_such, quoted
from console.flows.errors import MissingField, StepError


def spellings(name: str, fields: Iterable[str]) -> list[str]:
    """The fields that are `name` but for letter case."""
    folded = name.casefold()
    return [field for field in fields if field.casefold() == folded]


def find_field(name: str, fields: Collection[str]) -> str | None:
    """The field's own spelling, or None if there is no such field. A name that could be several is refused."""
    if name in fields:
        return name
    found = spellings(name, fields)
    if len(found) > 1:
        hint = "Write it in the letter case of the one that you mean."
        raise StepError(
            f"A name could be several fields. {hint}",
            detail=f"{quoted(name)} could be {' or '.join(map(quoted, found))}. {hint}",
        )
    return found[0] if found else None


def real_name(name: str, fields: Collection[str]) -> str:
    """The own spelling of a field that must be there."""
    if (field := find_field(name, fields)) is None:
        raise MissingField(no_such("field", name, fields))
    return field


def value_in(holder: Any, name: str) -> Any:
    """An object's field, or None if it has no such field or is no object."""
    if type(holder) is not dict:
        return None
    return holder[name] if name in holder else holder.get(find_field(name, holder))
