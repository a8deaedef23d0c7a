"""Finds all that is wrong with a flow, or with a half-finished draft of one, without running it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from console.common.errors import Invalid, Problem
from console.common.validation import parse
from console.common.wording import no_such, quoted
from console.flows.checks.rereads import RereadCheck
from console.flows.checks.scopes import RECORD_PARTS, NameScope, parts_of
from console.flows.definition import Flow
from console.flows.expressions.notes import Path
from console.flows.expressions.syntax import BadExpression
from console.flows.fields import FormField, Kind, form_of
from console.flows.parameters import ONLY_UPLOADED
from console.flows.records.schemas import UNKNOWN, Schemas
from console.flows.registry import STEPS
from console.flows.step import Category, RememberingStep, Step
from console.flows.tables.uses import PREFIX, TableUse
from console.flows.templates import Template

MAX_STEPS = 500
MAX_NESTING = 10

M = TypeVar("M", bound=BaseModel)


def problems(draft: Mapping[str, Any]) -> list[Problem]:
    """The faults of every step. One whose shape is wrong still counts as there for the steps that follow it."""
    return Survey(draft).problems


class Survey:
    """One walk through a flow, which notes its faults and what it depends on."""

    def __init__(self, flow: Flow | Mapping[str, Any]) -> None:
        self.problems: list[Problem] = []
        self.connections: dict[str, frozenset[str]] = {}
        self.table_uses: list[tuple[str, str, TableUse]] = []  # each after its step's id, and its path
        self.sources: dict[str, list[str]] = {}  # by step id
        self.integrations: list[str] = []
        self.scopes: dict[str, NameScope] = {}  # by step id: what the designer's pickers may offer there
        self.steps: dict[str, Step] = {}  # by id, those whose shape is right
        self.paths: dict[str, str] = {}  # by step id
        self._schemas = Schemas()
        self.watermarks: set[str] = set()  # the parameters that choose which records are read
        self.templates: dict[str, list[Template]] = {}  # by step id, those that compile
        self.memories: dict[str, str] = {}  # the id of the step that keeps its memory under each name
        self._files: set[str] = set()  # the parameters of that type
        self._rereads = RereadCheck()
        if not isinstance(flow, Flow):
            self._parse(Flow, {**flow, "steps": []}, "")
        self._steps(_get(flow, "steps"), "steps", NameScope(self._parameters(_get(flow, "parameters"))), 0)

    @property
    def resources(self) -> list[str]:
        """The connections and tables whose grants it needs."""
        return sorted({*self.connections, *(PREFIX + use.code for _, _, use in self.table_uses)})

    def _note(self, path: str, message: str | None) -> None:
        if message and Problem(path, message) not in self.problems[-20:]:
            self.problems.append(Problem(path, message))

    def _parse(self, model: type[M], data: Any, path: str) -> M | None:
        try:
            return parse(model, data)
        except Invalid as error:
            for field, message in error.problems:
                self._note(f"{path}.{field}".strip("."), message)
            return None

    def _parameters(self, parameters: Any) -> list[str]:
        names: list[str] = []
        owners: dict[str, Any] = {}  # by present or earlier name
        for position, parameter in enumerate(parameters if isinstance(parameters, list) else []):
            if (name := _get(parameter, "name")) in names:
                self._note(f"parameters.{position}.name", f"Another parameter is called {quoted(name)}.")
            elif isinstance(name, str):
                names.append(name)
                self._files |= {name} if _get(parameter, "type") == "file" else set()
            earlier = _get(parameter, "earlier_names")
            for each in map(str, [name, *(earlier if isinstance(earlier, list) else [])]):
                if (owner := owners.setdefault(each, name)) != name:
                    self._note(f"parameters.{position}", f"{quoted(each)} is or was the name of {quoted(owner)} too.")
        return names

    def _steps(self, steps: Any, path: str, scope: NameScope, depth: int) -> NameScope:
        """Returns the scope after the last of them."""
        if steps and not isinstance(steps, list):
            self._note(path, "This must be a list.")
            return scope
        if steps and depth > MAX_NESTING:
            self._note(path, f"Steps can be nested at most {MAX_NESTING} deep.")
            return scope
        for position, given in enumerate(steps or []):
            if len(self.scopes) >= MAX_STEPS or position >= MAX_STEPS:
                self._note(path, f"An integration can have at most {MAX_STEPS} steps.")
                break
            scope = self._step(given, f"{path}.{position}", scope, depth)
        return scope

    def _step(self, given: Any, path: str, scope: NameScope, depth: int) -> NameScope:
        """Returns the scope of the step that follows."""
        id, type = (str(_get(given, name) or "").strip() for name in ("id", "type"))
        if id and id in self.scopes:
            self._note(f"{path}.id", f"Another step has the id {quoted(id)}.")
        self.scopes[id], self.paths[id] = scope, path
        model = given.__class__ if isinstance(given, Step) else STEPS.get(type)
        if model is None:
            self._note(f"{path}.type", no_such("type of step", type, STEPS) if type else "This is required.")
            return scope.with_step(id, (*RECORD_PARTS, "rejected"))
        nested = [field for field in model.form() if field.kind is Kind.STEPS]
        step = given
        if not isinstance(given, Step):
            step = self._parse(model, {**given, **{field.name: [] for field in nested}}, path)
        if step:
            if not model.repeats:
                self._fields(step, step, path, scope)
            self.problems += self._rereads.follow(step, path, self.templates.get(step.id, ()))
            for field, message in (*step.problems(), *step.problems_after(self.steps)):
                self._note(f"{path}.{field}".strip("."), message)
            self.steps[id] = step
            self._schemas |= step.schemas(self._schemas)
        if isinstance(step, RememberingStep) and (owner := self.memories.setdefault(step.memory_name, id)) != id:
            self._note(f"{path}.id", f"This step and {quoted(owner)} would share one memory. Rename one of them.")
        inner, outside = scope, len(self.steps)
        if model.loops:
            inner = scope.with_step(id, ("row", *RECORD_PARTS)).with_names({"row"}, self._schemas[id])
        for each in nested:
            steps = getattr(given, each.attribute) if isinstance(given, Step) else given.get(each.name)
            after = self._steps(steps, f"{path}.{each.name}", inner, depth + 1)
            scope = after if model.shows_inner else scope
        if model.repeats:
            self.scopes[id] = scope
            if step:
                self._fields(step, step, path, scope)
        if step and nested:
            for faulty, (field, message) in step.problems_inside(list(self.steps.values())[outside:]):
                self._note(f"{self.paths[faulty.id]}.{field}".strip("."), message)
        return scope.with_step(id, tuple(part for part in parts_of(model) if not (step and part in step.withholds)))

    def _fields(self, step: Step, part: BaseModel, path: str, scope: NameScope) -> None:
        for field in form_of(type(part)):
            value, at = getattr(part, field.attribute), f"{path}.{field.name}"
            if value is None or field.kind is Kind.STEPS:
                continue
            self._reference(step, field, value, at, scope)
            source = self._schemas[vars(step).get(step.row_from or "source") or ""]
            own_scope = scope.with_names(step.names_in(field), source if field.per_record else UNKNOWN)
            for inner_path, item in _contents(value, at):
                if isinstance(item, Template):
                    uses = self._template(step, item, inner_path, own_scope)
                    if step.group is Category.READ or (field.kind is Kind.CONDITION and field.per_record):
                        self.watermarks.update(str(used[1]) for used in uses if used[0] == "params" and used[1:])
                elif isinstance(item, BaseModel):
                    self._fields(step, item, inner_path, own_scope)

    def _reference(self, step: Step, field: FormField, value: Any, path: str, scope: NameScope) -> None:
        match field.kind:
            case Kind.SOURCE | Kind.SOURCES:
                for name in [value] if isinstance(value, str) else value:
                    self._note(path, scope.source_fault(name))
                    self.sources.setdefault(step.id, []).append(name)
            case Kind.FIELD | Kind.FIELDS | Kind.FIELD_PAIRS if sources := self.sources.get(step.id):
                for name in [value] if isinstance(value, str) else value:
                    self._note(path, self._schemas[sources[0]].fault(name))
                for name in value.values() if isinstance(value, dict) else ():
                    self._note(path, self._schemas[sources[-1]].fault(name))
            case Kind.PARAMETER:
                self._note(path, ONLY_UPLOADED if value in self._files else scope.fault(("params", value)))
            case Kind.INTEGRATION:
                self.integrations.append(value)
            case Kind.KEPT_TABLE:
                self.table_uses.append((step.id, path, TableUse(value)))
            case Kind.CONNECTION:
                types = frozenset(field.connection_types)
                self.connections[value] = self.connections.get(value, types) & types
                if not self.connections[value]:
                    self._note(path, f"An earlier step uses {quoted(value)} as a connection of another type.")

    def _template(self, step: Step, template: Template, path: str, scope: NameScope) -> Sequence[Path]:
        """Returns the names that it uses."""
        try:
            uses = template.uses
        except BadExpression as error:
            self._note(path, str(error))
            return ()
        for used in uses:
            self._note(path, scope.fault(used))
        for owner, name in template.fields:
            self._note(path, (scope.row if owner == "row" else self._schemas[owner]).fault(name))
        for fault in template.faults:
            self._note(path, fault)
        self.table_uses += [(step.id, path, use) for use in template.tables]
        self.templates.setdefault(step.id, []).append(template)
        return uses


def _get(thing: Any, name: str) -> Any:
    return thing.get(name) if isinstance(thing, Mapping) else getattr(thing, name, None)


def _contents(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _contents(item, f"{path}.{key}")
    else:
        yield path, value
