"""The forms that give parameters new values, and say beforehand what those will bring about."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.utils import timezone

from console.common.errors import Invalid, NotFound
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

    def __init__(self, deployment: Deployment, *args: Any) -> None:
        super().__init__(*args)
        self.deployment = deployment
        self.declared = [each for each in parameters.declared(deployment) if not each.is_file]
        self.current = parameters.values(self.declared, deployment.parameters)
        for parameter in self.declared:
            field = self.fields[f"parameters.{parameter.name}"] = _field_for(parameter)
            field.label = parameter.name
            field.widget.attrs["aria-label"] = f"New value of {parameter.name}"

    def kept_values(self) -> dict[str, str]:
        return {f"parameters.{name}": as_text(value) for name, value in self.current.items()}

    def rows(self) -> Iterator[ParameterRow]:
        return (ParameterRow(p, self.current[p.name], self[f"parameters.{p.name}"]) for p in self.declared)

    def typed(self) -> dict[str, Any]:
        values = {parameter.name: self.cleaned_data.get(f"parameters.{parameter.name}") for parameter in self.declared}
        typed = {name: value for name, value in values.items() if value not in (None, "")}
        return parameters.read(self.declared, typed, timezone.get_current_timezone())

    def typed_so_far(self) -> dict[str, Any]:
        self.is_valid()
        try:
            return self.typed() if self.is_bound else {}
        except Invalid:
            return {}

    def keeps_memory(self) -> bool:
        return bool(self.deployment.version and program_of(self.deployment.version).keeps_memory)

    def set_back(self) -> list[str]:
        return parameters.set_back(self.deployment, self.declared, self.current | self.typed_so_far())


class PutBackForm(ParametersForm):
    """It has no box, since none holds every value exactly: an empty text, say, or a time with a fraction."""

    def __init__(self, deployment: Deployment, change_id: str, *args: Any) -> None:
        super().__init__(deployment, *args)
        change = deployment.parameter_changes.filter(pk=number_in(change_id) or 0).first() if deployment.pk else None
        if not (change and (found := [each for each in self.declared if change.name in each.names])):
            raise NotFound("That value is no longer in the history of one of this integration's parameters.")
        self.name = found[0].name
        self.now = self.current[self.name]
        self.earlier = parameters.values(found, {change.name: change.value})[self.name]
        # It stands for the value, so that a change since the dialog was opened is noticed.
        self.fields = {"put_back": forms.CharField(label=self.name, initial="yes", widget=forms.HiddenInput)}

    def kept_values(self) -> dict[str, str]:
        return {"put_back": as_text(self.now)}

    def typed(self) -> dict[str, Any]:
        return {self.name: self.earlier}

    def typed_so_far(self) -> dict[str, Any]:
        return self.typed()


def _field_for(parameter: Parameter) -> forms.Field:
    if parameter.type == "datetime":
        return InstantField(required=False)
    if parameter.type == "boolean":
        return forms.ChoiceField(required=False, choices=[("", ""), ("true", "true"), ("false", "false")])
    return forms.CharField(required=False)
