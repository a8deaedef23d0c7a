"""What differs between two of an integration's files, field by field and in the designer's words."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from pydantic import BaseModel

from console.flows.fields import FormField, Kind, form_of, part_in
from console.flows.records.values import as_text
from console.integrations.designer.sentences import Names, in_words
from console.integrations.designer.step_paths import Data, StepPath, walk
from console.pages.designer.parameters_form import TYPES

_ABOUT = {"name": "Name", "description": "Description"}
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
    if differences := _differences(_plain(old, _ABOUT), _plain(new, _ABOUT)):
        yield VersionChange("Changed the integration's details.", differences)
    yield from _of_parameters(*({each["name"]: each for each in flow["parameters"]} for flow in (old, new)))
    before, after = (list(walk(flow["steps"])) for flow in (old, new))
    yield from _of_steps(before, after, Names.used_in([*before, *after]))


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
    return _plain(parameter | {"type": TYPES[parameter["type"]]}, _OF_PARAMETER)


def _of_steps(old: list[StepPath], new: list[StepPath], names: Names) -> Iterator[VersionChange]:
    earlier = _paired(old, new)
    kept, moved = set(earlier.values()), _moved(old, earlier)
    yield from (VersionChange(f"Removed the step {_called(place)}.") for place in old if place not in kept)
    for place in new:
        settings = _of_step(place, names)
        if not (was := earlier.get(place)):
            blank = dict(_of_part(place.model, {}, "", names))
            given = {label: each for label, each in settings.items() if each != blank.get(label)}
            yield VersionChange(f"Added the step {_called(place)}.", _differences({}, given))
            continue
        differences = _differences(_of_step(was, names), settings)
        if place in moved:
            differences.append(Difference("Place", _where(was), _where(place)))
        if was.id != place.id:
            yield VersionChange(f"Renamed the step “{was.id}” to {_called(place)}.", differences)
        elif differences:
            yield VersionChange(f"Changed the step {_called(place)}.", differences)


def _paired(old: list[StepPath], new: list[StepPath]) -> dict[StepPath, StepPath]:
    """Each new step's earlier self: one of its type that had its id or, failing that, stood where it stands."""
    pairs: dict[StepPath, StepPath] = {}
    for known_by in ("id", "path"):
        taken = set(pairs.values())
        free = {(getattr(place, known_by), place.model): place for place in old if place not in taken}
        for place in new:
            if place not in pairs and (was := free.pop((getattr(place, known_by), place.model), None)):
                pairs[place] = was
    return {place: pairs[place] for place in new if place in pairs}


def _moved(old: list[StepPath], earlier: dict[StepPath, StepPath]) -> set[StepPath]:
    """The fewest steps whose moving explains the new order, and any that is in another branch."""
    order = list(earlier.values())
    blocks = SequenceMatcher(None, old, order, autojunk=False).get_matching_blocks()
    stayed = {was for start, _, size in blocks for was in old[start : start + size]}

    def is_in_another_branch(place: StepPath, was: StepPath) -> bool:
        parent = earlier.get(place.parent, place.parent) if place.parent else None
        return parent is not was.parent or _branch_of(place) != _branch_of(was)

    return {place for place, was in earlier.items() if was not in stayed or is_in_another_branch(place, was)}


def _branch_of(place: StepPath) -> str:
    """Its title, if the step around it has more than one."""
    fields = place.parent.fields(Kind.STEPS) if place.parent else []
    return next((field.title for field in fields if fields[1:] and place.branch.endswith(f".{field.name}")), "")


def _where(place: StepPath) -> str:
    position = f"After “{place.siblings[place.index - 1]['id']}”" if place.index else "First"
    branch = f", under {title}" if (title := _branch_of(place)) else ""
    return f"{position} in “{place.parent.id}”{branch}" if place.parent else position


def _called(place: StepPath) -> str:
    return f"“{place.id}” ({place.title})"


def _of_step(place: StepPath, names: Names) -> Settings:
    settings = dict(_of_part(place.model, place.step, "", names))
    return settings | _plain(place.step, {"remembered_as": "Keeps the memory of"})


def _of_part(model: type[BaseModel], data: Data, above: str, names: Names) -> Iterator[tuple[str, _Setting]]:
    for field in form_of(model):
        if field.kind is not Kind.STEPS:
            yield from _of_field(field, data.get(field.name, field.default), above + field.title, names)


def _of_field(field: FormField, value: Any, label: str, names: Names) -> Iterator[tuple[str, _Setting]]:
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
