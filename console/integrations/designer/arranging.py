"""Adding, moving, duplicating and removing steps."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import NamedTuple

from console.common.errors import Invalid
from console.connectors.registry import accepted
from console.flows.fields import Kind
from console.flows.registry import STEPS
from console.flows.step import Category
from console.flows.storage.giving import GivesFile
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import Renaming, free_label, free_name, new_identity, rename_step, users_of
from console.integrations.designer.step_tree import Data, StepNode, walk

EVERYDAY = [
    *("read_files", "sql_query"),
    *("map", "filter", "lookup", "summarize", "sort"),
    *("write_file", "sql_write", "notify"),
    *("if", "for_each"),
]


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


def new_steps() -> list[NewStep]:
    """By group, with the everyday ones first and the presets last."""
    found = []
    for type, model in STEPS.items():
        found.append(NewStep(type, type, model.title, model.summary, model.icon, model.group, {}))
        for label, fields in getattr(model, "presets", {}).items():
            summary = f"“{model.title}”, filled in for you."
            found.append(NewStep(f"{type}:{label}", type, label, summary, model.icon, model.group, fields))
    places = {type: place for place, type in enumerate(EVERYDAY)}
    groups = list(Category)
    return sorted(found, key=lambda new: (groups.index(new.group), bool(new.fields), places.get(new.type, len(places))))


def add(draft: Draft, path: str, key: str) -> StepNode:
    if not (new := next((each for each in new_steps() if each.key == key), None)):
        raise Invalid("Choose a step to add.")
    step: Data = {**new_identity(draft, new.title), "type": new.type, **deepcopy(new.fields)}
    node = insert(draft, path, step)
    _prefill(draft, node)
    if issubclass(node.model, GivesFile):
        step["if_exists"] = "keep_both"  # so that a name which never changes neither fails a run nor loses a file
    if node.model.group is Category.SHAPE and node.source:
        # It was put between a step and that step's source, so that step now reads from it.
        redirect([each for each in draft.nodes if each.path == f"{node.branch}.{node.index + 1}"], node.source, node.id)
    draft.save()
    return draft.node_of(step)


def insert(draft: Draft, path: str, step: Data) -> StepNode:
    steps, index = draft.slot(path)
    steps.insert(index, step)
    draft.changed()
    return draft.node_of(step)


def moves(node: StepNode) -> Iterator[Move]:
    if node.index:
        yield Move("Move up", "arrow-up", f"{node.branch}.{node.index - 1}")
    if node.index + 1 < len(node.siblings):
        yield Move("Move down", "arrow-down", f"{node.branch}.{node.index + 2}")
    if node.index:
        above = StepNode(node.siblings[node.index - 1], node.siblings, node.branch, node.index - 1, node.parent)
        for field in (branches := above.fields(Kind.STEPS)):
            label = f"Move into {above.name}" + (f": {field.title}" if len(branches) > 1 else "")
            yield Move(label, "indent-increase", f"{above.path}.{field.name}.{len(above.step.get(field.name, []))}")
    if parent := node.parent:
        yield Move(f"Move out of {parent.name}", "indent-decrease", f"{parent.branch}.{parent.index + 1}")


def move(draft: Draft, node: StepNode, to: str) -> StepNode:
    if to.startswith(f"{node.path}."):
        raise Invalid("A step can't go inside itself.")
    steps, index = draft.slot(to)
    del node.siblings[node.index]
    steps.insert(index - (steps is node.siblings and index > node.index), node.step)
    draft.save()
    return draft.node_of(node.step)


def duplicate(draft: Draft, node: StepNode) -> StepNode:
    """Steps inside the copy refer to each other, and not to their originals."""
    step = deepcopy(node.step)
    copies, taken = list(walk([step])), draft.taken_ids
    for copy in copies:
        taken.add(new := free_name(copy.id, taken))
        Renaming(Kind.SOURCE, copy.id, new).apply(copies)
        draft.inferred.copy(copy.id, new)
        copy.step["id"] = new
        copy.step.pop("remembered_as", None)
    node.siblings.insert(node.index + 1, step)
    draft.changed()
    for copy in copies:
        if "name" in copy.step:
            rename_step(draft, copy, free_label(copy.name, draft.names.values()))
    draft.save()
    return draft.node_of(step)


def dependents(draft: Draft, node: StepNode) -> list[StepNode]:
    """The steps outside this one that use what it gives."""
    others = [each for each in draft.nodes if not f"{each.path}.".startswith(f"{node.path}.")]
    ids = [each.id for each in (node, *(node.inside() if node.model.shows_inner else ()))]
    return [each for each in others if any(users_of(Kind.SOURCE, id, [each]) for id in ids)]


def successor(node: StepNode) -> str:
    """The source that this step's readers switch to when it is removed, if there is one."""
    return node.source if node.model.group is Category.SHAPE else ""


def detach(draft: Draft, node: StepNode) -> None:
    if source := successor(node):
        redirect(dependents(draft, node), node.id, source)
    del node.siblings[node.index]
    draft.changed()


def remove(draft: Draft, node: StepNode) -> None:
    detach(draft, node)
    draft.save()


def redirect(nodes: Iterable[StepNode], old: str, new: str) -> None:
    """Has the steps that read the records of `old` read those of `new`."""
    for node in nodes:
        for field in node.fields(Kind.SOURCE):
            if node.step.get(field.name) == old:
                node.step[field.name] = new
        for field in node.fields(Kind.SOURCES):
            if old in (names := node.step.get(field.name, [])):
                node.step[field.name] = [new if name == old else name for name in names]


def _prefill(draft: Draft, node: StepNode) -> None:
    """Fills the connection, and each required field, that has one obvious choice."""
    sources = [name for name in draft.survey.scopes[node.id].sources if "." not in name]
    files = [id for id, parts in draft.survey.scopes[node.id].steps.items() if "file" in parts]
    for field in node.model.form():
        choices: list[str] = []
        if field.kind is Kind.FILES and files:
            node.step.setdefault(field.name, files)
        elif field.kind is Kind.SOURCE:
            choices = sources[-1:]
        elif field.kind is Kind.CONNECTION:
            choices = [code for code, each in draft.usable.items() if each.type in accepted(field.connection_types)]
        elif field.kind is Kind.PARAMETER:
            choices = list(draft.parameters)
        taken = [node.step.get(each.name) for each in node.fields(field.kind)]
        if (field.required or field.name == "connection") and len(choices) == 1 and choices[0] not in taken:
            node.step[field.name] = choices[0]
