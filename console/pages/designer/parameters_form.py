"""The form behind the Schedule node. Unlike steps, a draft's parameters are always valid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.utils import timezone

from console.common.errors import Invalid
from console.common.times import in_zone
from console.common.validation import parse
from console.flows.fields import Kind
from console.flows.parameters import Parameter
from console.flows.records.values import as_text
from console.integrations import parameters
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import Renaming, as_name, free_name
from console.integrations.designer.sentences import PARAMETER_TYPES
from console.integrations.designer.step_tree import Data
from console.pages.designer.controls.base import Posted, options_html

MAX_PARAMETERS = 100
_TYPED = ("name", "type", "default", "description")


@dataclass
class ParameterFormRow:
    key: str
    saved_name: str
    name: str
    type: str
    default: str
    description: str
    errors: list[str] = field(default_factory=list)

    def options(self) -> str:
        return options_html({"": PARAMETER_TYPES}, self.type)


class ParameterListForm:
    template = "designer/parameters.html"
    at = "parameters"

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.rows = [_row(position, each) for position, each in enumerate(parameters.declared_in(draft.document))]
        self.is_saved = True

    def save(self, posted: Posted) -> None:
        stored = self.draft.document["parameters"]
        for position, before in enumerate(self.rows):
            typed: Data = {name: posted.text(f"{before.key}.{name}", getattr(before, name)) for name in _TYPED}
            if (row := replace(before, **typed)) != before:
                try:
                    stored[position] = self._changed(before, row)
                    row = _row(position, parse(Parameter, stored[position]))
                except Invalid as error:
                    row.errors, self.is_saved = [problem.message for problem in error.problems], False
                self.rows[position] = row
        if posted.do == "add":
            self._add(posted)
        self.draft.save()

    def _add(self, posted: Posted) -> None:
        if len(self.rows) >= MAX_PARAMETERS:
            raise Invalid(f"An integration can have at most {MAX_PARAMETERS} parameters.")
        parameter = Parameter(name=free_name("parameter", self.draft.parameter_names))
        self.draft.document["parameters"].append(parameter.document())
        self.rows.append(row := _row(len(self.rows), parameter))
        posted.focus = row.key

    def _changed(self, before: ParameterFormRow, row: ParameterFormRow) -> Data:
        data: Data = {"name": as_name(row.name), "type": row.type, "description": row.description}
        parameter = parse(Parameter, data)
        if parameter.name != before.name and any(parameter.name == other.saved_name for other in self.rows):
            raise Invalid.at("name", f"Another parameter is called “{parameter.name}”.")
        old = self.draft.parameters[before.name]
        if parameter.name in self.draft.parameter_names - set(old.names):
            raise Invalid.at("name", f"Another parameter was called “{parameter.name}”, and still answers to it.")
        if parameter.name not in old.names and self._names_in_use(old) and self._has_leftover(parameter.name):
            raise Invalid.at("name", f"A removed parameter has left its value under “{parameter.name}”.")
        data["earlier_names"] = [name for name in self._names_in_use(old) if name != parameter.name]
        default = old.default if row.default == before.default else None
        try:
            if row.default and (default is None or row.type != before.type):
                default = parameter.read(row.default, timezone.get_current_timezone())
        except ValueError as error:
            if row.type == before.type:
                raise Invalid.at("default", str(error)) from None
            default = None  # it suited the old type only
        parameter = parse(Parameter, data | {"default": default})
        if parameter.name != before.name:
            Renaming(Kind.PARAMETER, before.name, parameter.name).apply(self.draft.nodes)
        return parameter.document()

    def _has_leftover(self, name: str) -> bool:
        """Whether a deployment with no active version stores a value under this name. Activation clears the others."""
        return any(name in each.parameters for each in self.draft.integration.deployments.filter(version=None))

    def _names_in_use(self, parameter: Parameter) -> Sequence[str]:
        """The names under which it may have a stored value. One that was never activated or set is dropped."""
        activated = {each["name"] for flow in self.draft.activated for each in flow["parameters"]}
        is_set = any(parameter.name in each.parameters for each in self.draft.integration.deployments.all())
        return parameter.names if is_set or parameter.name in activated else parameter.earlier_names


def remove(draft: Draft, name: str) -> None:
    draft.document["parameters"] = [each for each in draft.document["parameters"] if each["name"] != name]
    draft.save()


def _row(position: int, parameter: Parameter) -> ParameterFormRow:
    default = parameter.default
    if isinstance(default, datetime):
        local = in_zone(default, zone := timezone.get_current_timezone())
        default = (local.replace(tzinfo=None) if local.tzinfo is zone else local).isoformat(" ", "seconds")
    key, name = f"parameter.{position}", parameter.name
    return ParameterFormRow(key, name, name, parameter.type, as_text(default), parameter.description)
