"""Making a draft from a file or from another integration. What the designer can save is read, even half finished."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from django.db import transaction
from pydantic import BaseModel, TypeAdapter, ValidationError

from console.accounts.models import User
from console.common.errors import Conflict, Invalid, Problem
from console.common.validation import WORDING, parse, problems_in
from console.common.wording import no_such
from console.flows.checks.survey import MAX_NESTING
from console.flows.definition import Flow
from console.flows.fields import FormField, Kind, form_of, part_in
from console.flows.registry import STEPS
from console.flows.templates import Value
from console.integrations import drafts
from console.integrations.activation import version_numbered
from console.integrations.designer.step_tree import Data
from console.integrations.labels import labelling
from console.integrations.models import Integration

IfExists = Literal["fail", "copy", "replace"]

# What the designer's controls can show. Whether the step accepts it is for the checks to say.
_SHAPES: dict[Kind, Any] = {
    Kind.NUMBER: int,
    Kind.BOOLEAN: bool,
    Kind.FIELDS: list[str],
    Kind.NAMES: list[str],
    Kind.FIELD_PAIRS: dict[str, str],
    Kind.MAPPING: dict[str, Value],
}


class Cloning(drafts.Naming):
    version: int | None = None  # to copy instead of the draft


@transaction.atomic
def clone(original: Integration, request: Cloning, *, by: User) -> Integration:
    """The copy has the original's labels, but no schedule, no memory, and default parameters."""
    document = original.draft if request.version is None else version_numbered(original, request.version).definition
    copy = drafts.add_draft(drafts.renamed(document, request), by=by)
    labelling.put(copy, labelling.Labels(labels=labelling.names_of(original)), by=by)
    return copy


@transaction.atomic
def import_draft(document: Data, if_exists: IfExists, *, by: User) -> Integration:
    """`if_exists` says what to do when an integration has the draft's code."""
    other = Integration.objects.filter(code__iexact=document["code"]).first() if "code" in document else None
    if other is None:
        return drafts.add_draft(document, by=by)
    if if_exists == "copy":
        return drafts.add_draft(drafts.renamed(document, drafts.Naming(name=drafts.copy_name(document))), by=by)
    if if_exists == "replace":
        return drafts.save(other, document | {"code": other.code}, by=by)
    raise Conflict.at(
        "if_exists",
        f"There is already an integration with the code “{other.code}”: “{other.name}”. "
        "Import the file as a copy, or replace that one's draft.",
    )


def draft_in(file: Data) -> Data:
    """The file as a draft holds it."""
    if "steps" not in file and "rules" in file:
        raise Invalid("This is a schedule. Import it under an integration's Schedule and Future Runs.")
    if not file.keys() & {"steps", "name"}:
        raise Invalid("This is not an integration. Choose a file like those that Export gives.")
    document, reader = parse(Flow, file | {"steps": []}).document(), _Reader()
    document["steps"] = reader.steps(file.get("steps") or [], "steps", 0)
    if reader.problems:
        raise Invalid.listing(reader.problems)
    return document


class _Reader:
    """Leaves out what is missing, and keeps a value that is refused. Its problems are those that no draft can hold."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def steps(self, given: Any, path: str, depth: int) -> list[Data]:
        if given and depth > MAX_NESTING:
            self.problems.append(Problem(path, f"Steps can be nested at most {MAX_NESTING} deep."))
            return []
        steps = []
        for position, step in enumerate(self._typed(list[Data], given, path) or []):
            if model := STEPS.get(type := str(step.get("type") or "").strip()):
                steps.append(self._part(model, step, f"{path}.{position}", depth))
            else:
                fault = no_such("type of step", type, STEPS) if type else WORDING["missing"]
                self.problems.append(Problem(f"{path}.{position}.type", fault))
        return steps

    def _part(self, model: type[BaseModel], given: Data, path: str, depth: int) -> Data:
        nested = {field.name for field in form_of(model) if field.kind is Kind.STEPS and given.get(field.name)}
        try:
            part = model.model_validate(given | {name: [] for name in nested})
            data = part.model_dump(mode="json", exclude_defaults=True)
        except ValidationError:
            data = dict(self._fields(model, {name: given[name] for name in given if name not in nested}, path))
        return data | {name: self.steps(given[name], f"{path}.{name}", depth + 1) for name in given if name in nested}

    def _fields(self, model: type[BaseModel], given: Data, path: str) -> Iterator[tuple[str, Any]]:
        asked = {field.name: field for field in form_of(model)}
        declared = {each.alias or name: each for name, each in model.model_fields.items()}
        self.problems += [Problem(f"{path}.{n}", WORDING["extra_forbidden"]) for n in given if n not in declared]
        for name, declaration in declared.items():
            value, at, field = given.get(name), f"{path}.{name}", asked.get(name)
            if value is None:
                self.problems += [Problem(at, WORDING["missing"])] * (not field and declaration.is_required())
                continue
            before, exact = len(self.problems), _adapter(model, name)
            value = self._read(exact, value, at)
            if field and field.kind not in (Kind.CHOICE, Kind.STEPS) and self.problems[before:]:
                del self.problems[before:]
                value = self._unfinished(field, given[name], at)
            yield name, value

    def _unfinished(self, field: FormField, value: Any, path: str) -> Any:
        match field.kind:
            case Kind.GROUP:
                return self._group(field, value, path)
            case Kind.LIST if isinstance(value, dict):  # one may stand alone
                return self._group(field, value, path)
            case Kind.LIST | Kind.COLUMNS:
                items = self._typed(list[Any], value, path) or []
                return [self._group(field, item, f"{path}.{position}") for position, item in enumerate(items)]
            case Kind.NAMED:
                named = self._typed(dict[str, Any], value, path) or {}
                return {name: self._group(field, item, f"{path}.{name}") for name, item in named.items()}
        return self._typed(_SHAPES.get(field.kind, str), value, path)

    def _group(self, field: FormField, value: Any, path: str) -> Data:
        if isinstance(value, dict) and (part := part_in(field, value)):
            return self._part(part, value, path, 0)
        if len(field.parts) == 1:  # it may be in shorthand
            return self._typed(field.parts[0], value, path) or {}
        self.problems.append(Problem(path, "This must be a set of named fields, with a kind that there is."))
        return {}

    def _typed(self, shape: Any, value: Any, path: str) -> Any:
        return self._read(_adapter_of(shape), value, path)

    def _read(self, adapter: TypeAdapter[Any], value: Any, path: str) -> Any:
        try:
            return adapter.dump_python(adapter.validate_python(value), mode="json", exclude_defaults=True)
        except ValidationError as error:
            found = problems_in(error.errors(), value)
            self.problems += [Problem(f"{path}.{within}".rstrip("."), message) for within, message in found]
            return None


@cache
def _adapter(model: type[BaseModel], name: str) -> TypeAdapter[Any]:
    """For one field alone, by its name in the file."""
    [field] = (each for attribute, each in model.model_fields.items() if (each.alias or attribute) == name)
    return TypeAdapter(field.rebuild_annotation())


_adapter_of = cache(TypeAdapter)
