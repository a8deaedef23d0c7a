"""Adding, moving, duplicating and removing steps."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import NamedTuple

from console.common.errors import Invalid
from console.connectors.registry import accepted
from console.flows.fields import Kind
from console.flows.registry import STEPS
from console.flows.step import Category
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import free_name, name_for
from console.integrations.designer.references import Renaming, users_of
from console.integrations.designer.step_paths import Data, StepPath, walk


class Move(NamedTuple):
    label: str
    icon: str
    to: str


class NewStep(NamedTuple):
    """A step that can be added: a blank one, or one of its type's presets."""

    key: str
    type: str
    title: str
    summary: str
    icon: str
    group: Category
    fields: Data


def new_steps() -> Iterator[NewStep]:
    for type, model in STEPS.items():
        yield NewStep(type, type, model.title, model.summary, model.icon, model.group, {})
        for label, fields in getattr(model, "presets", {}).items():
            summary = f"“{model.title}”, filled in for you."
            yield NewStep(f"{type}:{label}", type, label, summary, model.icon, model.group, fields)


def add(draft: Draft, path: str, key: str) -> StepPath:
    if not (new := next((each for each in new_steps() if each.key == key), None)):
        raise Invalid("Choose a step to add.")
    step: Data = {"id": free_name(name_for(new.title), draft.step_names), "type": new.type, **deepcopy(new.fields)}
    place = insert(draft, path, step)
    _choose_the_obvious(draft, place)
    if place.model.group is Category.SHAPE and place.source:
        # Put between a step and its source, it is meant to stand in the way of those records.
        redirect(
            [each for each in draft.places if each.path == f"{place.branch}.{place.index + 1}"], place.source, place.id
        )
    draft.save()
    return draft.holding(step)


def insert(draft: Draft, path: str, step: Data) -> StepPath:
    steps, index = draft.gap(path)
    steps.insert(index, step)
    draft.changed()
    return draft.holding(step)


def moves(place: StepPath) -> Iterator[Move]:
    if place.index:
        yield Move("Move up", "arrow-up", f"{place.branch}.{place.index - 1}")
    if place.index + 1 < len(place.siblings):
        yield Move("Move down", "arrow-down", f"{place.branch}.{place.index + 2}")
    if place.index:
        above = StepPath(place.siblings[place.index - 1], place.siblings, place.branch, place.index - 1, place.parent)
        for field in (branches := above.fields(Kind.STEPS)):
            label = f"Move into {above.id}" + (f": {field.title}" if len(branches) > 1 else "")
            yield Move(label, "indent-increase", f"{above.path}.{field.name}.{len(above.step.get(field.name, []))}")
    if parent := place.parent:
        yield Move(f"Move out of {parent.id}", "indent-decrease", f"{parent.branch}.{parent.index + 1}")


def move(draft: Draft, place: StepPath, to: str) -> StepPath:
    if to.startswith(f"{place.path}."):
        raise Invalid("A step can't go inside itself.")
    steps, index = draft.gap(to)
    del place.siblings[place.index]
    steps.insert(index - (steps is place.siblings and index > place.index), place.step)
    draft.save()
    return draft.holding(place.step)


def duplicate(draft: Draft, place: StepPath) -> StepPath:
    """Steps inside the copy refer to each other, and not to their originals."""
    step = deepcopy(place.step)
    copies, taken = list(walk([step])), draft.step_names
    for copy in copies:
        taken.add(new := free_name(copy.id, taken))
        Renaming(Kind.SOURCE, copy.id, new).apply(copies)
        if copy.id in draft.findings:
            draft.findings[new] = draft.findings[copy.id]
        copy.step["id"] = new
        copy.step.pop("remembered_as", None)
    place.siblings.insert(place.index + 1, step)
    draft.save()
    return draft.holding(step)


def dependents(draft: Draft, place: StepPath) -> list[StepPath]:
    """The steps outside this one that use what it gives."""
    others = [each for each in draft.places if not f"{each.path}.".startswith(f"{place.path}.")]
    return users_of(Kind.SOURCE, place.id, others)


def successor(place: StepPath) -> str:
    """The source that takes over the readers of a step that is removed, if any does."""
    return place.source if place.model.group is Category.SHAPE else ""


def take_out(draft: Draft, place: StepPath) -> None:
    if source := successor(place):
        redirect(dependents(draft, place), place.id, source)
    del place.siblings[place.index]
    draft.changed()


def remove(draft: Draft, place: StepPath) -> None:
    take_out(draft, place)
    draft.save()


def redirect(places: Iterable[StepPath], old: str, new: str) -> None:
    """Has the steps that read the records of `old` read those of `new`."""
    for place in places:
        for field in place.fields(Kind.SOURCE):
            if place.step.get(field.name) == old:
                place.step[field.name] = new


def _choose_the_obvious(draft: Draft, place: StepPath) -> None:
    sources = [name for name in draft.survey.scopes[place.id].sources if "." not in name]
    for field in place.model.form():
        choices: list[str] = []
        if field.kind is Kind.SOURCE:
            choices = sources[-1:]
        elif field.kind is Kind.CONNECTION:
            choices = [code for code, each in draft.usable.items() if each.type in accepted(field.connection_types)]
        elif field.kind is Kind.PARAMETER:
            choices = list(draft.parameters)
        if field.required and len(choices) == 1 and (field.kind, choices[0]) not in _chosen(place):
            place.step[field.name] = choices[0]


def _chosen(place: StepPath) -> list[tuple[Kind, object]]:
    return [(field.kind, place.step.get(field.name)) for field in place.model.form()]
