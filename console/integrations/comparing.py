"""What differs between two of an integration's files: in sentences, and line by line."""

import difflib
from collections.abc import Iterator
from typing import Any, NamedTuple

from console import yamlfiles
from console.flows.fields import Kind
from console.integrations.designer.places import Data, Place, walk
from console.integrations.drafts import is_same

CONTEXT_LINES = 4


class Line(NamedTuple):
    change: str  # added, removed, same or gap
    text: str


def lines(old: Data, new: Data) -> Iterator[Line]:
    before, after = (yamlfiles.dump(document).splitlines() for document in (old, new))
    for number, group in enumerate(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT_LINES)):
        if number:
            yield Line("gap", "…")
        for change, start, end, new_start, new_end in group:
            yield from (Line("same" if change == "equal" else "removed", text) for text in before[start:end])
            if change != "equal":
                yield from (Line("added", text) for text in after[new_start:new_end])


def sentences(old: Data, new: Data) -> Iterator[str]:
    yield from (f"Changed the {field}." for field in ("name", "description") if old.get(field) != new.get(field))
    yield from _of_parameters(*({each["name"]: each for each in flow["parameters"]} for flow in (old, new)))
    yield from _of_steps(*({place.id: place for place in walk(flow["steps"])} for flow in (old, new)))


def _of_parameters(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    renamed = {was: name for name in new if name not in old for was in new[name].get("earlier_names", [])}
    for name in old | new:
        if name in renamed:
            yield f"Renamed the parameter “{name}” to “{renamed[name]}”."
        elif old.get(name) != new.get(name) and not any(renamed.get(was) == name for was in old):
            verb = "Added" if name not in old else "Removed" if name not in new else "Changed"
            yield f"{verb} the parameter “{name}”."


def _of_steps(old: dict[str, Place], new: dict[str, Place]) -> Iterator[str]:
    kept = {id for id, place in new.items() if id in old and old[id].model is place.model}
    yield from (f"Removed the step “{id}” ({place.title})." for id, place in old.items() if id not in kept)
    for id, place in new.items():
        if id not in kept:
            yield f"Added the step “{id}” ({place.title})."
        elif titles := list(_changed_fields(old[id], place)):
            yield f"Changed the step “{id}”: {', '.join(titles)}."
    if _order(old, kept) != _order(new, kept):
        yield "Moved steps."


def _changed_fields(old: Place, new: Place) -> Iterator[str]:
    for field in new.model.form():
        before, after = ({field.name: place.step.get(field.name)} for place in (old, new))
        if field.kind is not Kind.STEPS and not is_same(before, after):
            yield field.title


def _order(places: dict[str, Place], kept: set[str]) -> list[tuple[str, str, str]]:
    """Each step, with the step and the branch that it is in."""
    return [
        (id, place.parent.id if place.parent else "", place.branch.rpartition(".")[2])
        for id, place in places.items()
        if id in kept
    ]
