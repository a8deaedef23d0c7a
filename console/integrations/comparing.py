"""A diff of two versions of an integration, field by field and in the designer's words."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from pydantic import BaseModel

from console.flows.fields import ON_ERROR, FormField, Kind, form_of, groups_in, part_in
from console.flows.records.values import as_text
from console.flows.step import step_name
from console.integrations.designer.sentences import PARAMETER_TYPES, DisplayNames, in_words
from console.integrations.designer.step_tree import Data, StepNode, walk

_ABOUT = {"name": "Name", "description": "Description", "on_error": "If a record is bad"}
_OF_PARAMETER = {"type": "Type", "default": "Default", "description": "Description"}


class Difference(NamedTuple):
    label: str
    before: str  # empty if it was not set
    after: str


class VersionChange(NamedTuple):
    sentence: str
    differences: Sequence[Difference] = ()


class _Setting(NamedTuple):
    words: str = ""
    text: str = ""  # as it is stored, for when two values read alike
    order: tuple[str, ...] = ()  # of named rows, since that of a map's fields is that of a file's columns


Settings = dict[str, _Setting]  # by label


def changes(old: Data, new: Data) -> Iterator[VersionChange]:
    if differences := _differences(_about(old), _about(new)):
        yield VersionChange("Changed the integration's details.", differences)
    yield from _of_parameters(*({each["name"]: each for each in flow["parameters"]} for flow in (old, new)))
    before, after = (list(walk(flow["steps"])) for flow in (old, new))
    yield from _of_steps(before, after, DisplayNames.used_in([*before, *after]))


def _about(flow: Data) -> Settings:
    return _plain(flow | {"on_error": ON_ERROR[flow.get("on_error", "fail")]}, _ABOUT)


def _of_parameters(old: dict[str, Data], new: dict[str, Data]) -> Iterator[VersionChange]:
    renamed = {was: name for name in new if name not in old for was in new[name].get("earlier_names", [])}
    renamed |= {
        name: was for name in old if name not in new for was in old[name].get("earlier_names", []) if was in new
    }
    for was, parameter in old.items():
        name = was if was in new else renamed.get(was)
        if name is None:
            yield VersionChange(f"Removed the parameter “{was}”.")
            continue
        differences = _differences(_of_parameter(parameter), _of_parameter(new[name]))
        if name != was:
            yield VersionChange(f"Renamed the parameter “{was}” to “{name}”.", differences)
        elif differences:
            yield VersionChange(f"Changed the parameter “{name}”.", differences)
    for name in new:
        if name not in old and name not in map(renamed.get, old):
            yield VersionChange(f"Added the parameter “{name}”.", _differences({}, _of_parameter(new[name])))


def _of_parameter(parameter: Data) -> Settings:
    return _plain(parameter | {"type": PARAMETER_TYPES[parameter["type"]]}, _OF_PARAMETER)


def _of_steps(old: list[StepNode], new: list[StepNode], names: DisplayNames) -> Iterator[VersionChange]:
    earlier = _paired(old, new)
    kept, moved = set(earlier.values()), _moved(old, earlier)
    yield from (VersionChange(f"Removed the step {_called(node)}.") for node in old if node not in kept)
    for node in new:
        settings = _of_step(node, names)
        if not (was := earlier.get(node)):
            blank = dict(_of_part(node.model, {}, "", names))
            given = {label: each for label, each in settings.items() if each != blank.get(label)}
            yield VersionChange(f"Added the step {_called(node)}.", _differences({}, given))
            continue
        differences = _differences(_of_step(was, names), settings)
        if node in moved:
            differences.append(Difference("Place", _where(was), _where(node)))
        if was.name == node.name and was.id != node.id:
            differences.append(Difference("Id", was.id, node.id))
        if was.name != node.name:
            yield VersionChange(f"Renamed the step “{was.name}” to {_called(node)}.", differences)
        elif differences:
            yield VersionChange(f"Changed the step {_called(node)}.", differences)


def _paired(old: list[StepNode], new: list[StepNode]) -> dict[StepNode, StepNode]:
    """Matches each new step with an old one of the same type: by id or, failing that, by path."""
    pairs: dict[StepNode, StepNode] = {}
    for known_by in ("id", "path"):
        taken = set(pairs.values())
        free = {(getattr(node, known_by), node.model): node for node in old if node not in taken}
        for node in new:
            if node not in pairs and (was := free.pop((getattr(node, known_by), node.model), None)):
                pairs[node] = was
    return {node: pairs[node] for node in new if node in pairs}


def _moved(old: list[StepNode], earlier: dict[StepNode, StepNode]) -> set[StepNode]:
    """The fewest steps whose moving explains the new order, and any that is in another branch."""
    order = list(earlier.values())
    blocks = SequenceMatcher(None, old, order, autojunk=False).get_matching_blocks()
    stayed = {was for start, _, size in blocks for was in old[start : start + size]}

    def is_in_another_branch(node: StepNode, was: StepNode) -> bool:
        parent = earlier.get(node.parent, node.parent) if node.parent else None
        return parent is not was.parent or _branch_of(node) != _branch_of(was)

    return {node for node, was in earlier.items() if was not in stayed or is_in_another_branch(node, was)}


def _branch_of(node: StepNode) -> str:
    """The title of the step's branch, if its parent has more than one."""
    fields = node.parent.fields(Kind.STEPS) if node.parent else []
    return next((field.title for field in fields if fields[1:] and node.branch.endswith(f".{field.name}")), "")


def _where(node: StepNode) -> str:
    position = f"After “{step_name(node.siblings[node.index - 1])}”" if node.index else "First"
    branch = f", under {title}" if (title := _branch_of(node)) else ""
    return f"{position} in “{node.parent.name}”{branch}" if node.parent else position


def _called(node: StepNode) -> str:
    return f"“{node.name}” ({node.subtitle})" if node.subtitle else f"“{node.name}”"


def _of_step(node: StepNode, names: DisplayNames) -> Settings:
    settings = dict(_of_part(node.model, node.step, "", names))
    return settings | _plain(node.step, {"remembered_as": "Keeps the memory of"})


def _of_part(model: type[BaseModel], data: Data, above: str, names: DisplayNames) -> Iterator[tuple[str, _Setting]]:
    for field in form_of(model):
        if field.kind is not Kind.STEPS:
            yield from _of_field(field, data.get(field.name, field.default), above + field.title, names)


def _of_field(field: FormField, value: Any, label: str, names: DisplayNames) -> Iterator[tuple[str, _Setting]]:
    if field.kind in (Kind.LIST, Kind.COLUMNS):
        value = groups_in(value)
    if field.kind is Kind.GROUP and value is not None and (part := part_in(field, value)):
        yield label, _as_is(part.model_config.get("title") or field.label_of("yes"))
        yield from _of_part(part, value, f"{label} › ", names)
    elif field.parts and isinstance(value, list | dict) and field.kind is not Kind.GROUP:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, start=1):
            yield from _of_part(part_in(field, item) or field.parts[0], item, f"{label} › {key} › ", names)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _of_field(field, item, f"{label} › {key}", names)
    elif isinstance(value, list) and field.kind not in (Kind.FIELDS, Kind.NAMES):
        for number, item in enumerate(value, start=1):
            yield from _of_field(field, item, f"{label} › {number}", names)
    elif isinstance(value, list):
        yield label, _as_is(", ".join(value))
    else:
        value = getattr(value, "source", value)  # of a default
        is_blank_row = value == "" and "›" in label and field.kind is Kind.MAPPING
        yield label, _Setting("Nothing" if is_blank_row else in_words(field, value, names), as_text(value))
    if isinstance(value, dict) and field.kind in (Kind.MAPPING, Kind.NAMED):
        yield f"{label}: order", _Setting(order=tuple(value))


def _plain(data: Data, labels: dict[str, str]) -> Settings:
    return {label: _as_is(as_text(data.get(name))) for name, label in labels.items()}


def _as_is(text: str) -> _Setting:
    return _Setting(text, text)


def _differences(old: Settings, new: Settings) -> list[Difference]:
    found = []
    for label in new | old:
        before, after = old.get(label, _Setting()), new.get(label, _Setting())
        if before.order or after.order:
            shared = {*before.order} & {*after.order}
            if [key for key in before.order if key in shared] != [key for key in after.order if key in shared]:
                found.append(Difference(label, ", ".join(before.order), ", ".join(after.order)))
        elif before.words == after.words and before.text != after.text:
            found.append(Difference(label, before.text, after.text))
        elif before != after:
            found.append(Difference(label, before.words, after.words))
    return found
