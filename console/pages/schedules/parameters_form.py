"""The form that gives parameters new values, and says beforehand what those will bring about."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django import forms
from django.utils import timezone

from console.common.errors import Invalid
from console.flows.parameters import Parameter
from console.flows.records.values import as_text
from console.integrations import parameters
from console.integrations.models import Deployment
from console.integrations.programs import program_of
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.responses import number_in


class ParameterRow(NamedTuple):
    parameter: Parameter
    current: Any
    field: forms.BoundField


class ParametersForm(Form):
    """A box for a new value of each of a deployment's parameters. One that is left empty is not typed."""

    def __init__(self, deployment: Deployment, *args: Any, earlier: str = "") -> None:
        """`earlier` is the id of a change whose value is to be put back."""
        super().__init__(*args)
        self.deployment = deployment
        self.declared = [each for each in parameters.declared(deployment) if not each.is_file]
        self.current = parameters.values(self.declared, deployment.parameters)
        for parameter in self.declared:
            field = self.fields[f"parameters.{parameter.name}"] = _field_for(parameter)
            field.label = parameter.name
            field.widget.attrs["aria-label"] = f"New value of {parameter.name}"
        self.earlier = {}
        if deployment.pk and (change := deployment.parameter_changes.filter(pk=number_in(earlier) or 0).first()):
            self.earlier = parameters.values(
                [p for p in self.declared if change.name in p.names], {change.name: change.value}
            )
        for name, value in self.earlier.items():
            self.initial[f"parameters.{name}"] = value if isinstance(value, datetime) else _on_one_line(value)

    def kept_values(self) -> dict[str, str]:
        return {f"parameters.{name}": as_text(value) for name, value in self.current.items()}

    def rows(self) -> Iterator[ParameterRow]:
        return (ParameterRow(p, self.current[p.name], self[f"parameters.{p.name}"]) for p in self.declared)

    def typed(self) -> dict[str, Any]:
        values = {parameter.name: self.cleaned_data.get(f"parameters.{parameter.name}") for parameter in self.declared}
        typed = {name: value for name, value in values.items() if value not in (None, "")}
        # What is put back is the stored value, even if its box can't show it: empty, spaced or of several lines.
        typed |= {name: value for name, value in self.earlier.items() if values[name] == _on_one_line(value)}
        return parameters.read(self.declared, typed, timezone.get_current_timezone())

    def typed_so_far(self) -> dict[str, Any]:
        self.is_valid()
        try:
            return self.typed() if self.is_bound else self.earlier
        except Invalid:
            return {}

    def keeps_memory(self) -> bool:
        return bool(self.deployment.version and program_of(self.deployment.version).keeps_memory)

    def set_back(self) -> list[str]:
        return parameters.set_back(self.deployment, self.declared, self.current | self.typed_so_far())


def _on_one_line(value: Any) -> str:
    return " ".join(as_text(value).split())


def _field_for(parameter: Parameter) -> forms.Field:
    if parameter.type == "datetime":
        return InstantField(required=False)
    if parameter.type == "boolean":
        return forms.ChoiceField(required=False, choices=[("", ""), ("true", "true"), ("false", "false")])
    return forms.CharField(required=False)
