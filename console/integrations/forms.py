from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from django.utils import timezone

from console import yamlfiles
from console.connections import placing
from console.connections.placing import Source
from console.errors import Invalid
from console.flows.definition import Flow
from console.flows.parameters import Parameter
from console.flows.values import as_text
from console.forms import Form, InstantField, described
from console.integrations import parameters
from console.integrations.drafts import Naming
from console.integrations.models import Deployment, Runtime
from console.validation import parse

USES = {
    Source.OWN: "Uses this runtime's own settings of {}.",
    Source.MAIN: "Uses the main settings of {}.",
    Source.NONE: "Can't be deployed until an administrator adds this runtime's own settings of {}.",
}


class CreateForm(Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "Daily new suppliers to file"}))
    code = forms.CharField(
        required=False, help_text="Programs know the integration by this. Leave it empty to make one from the name."
    )

    def naming(self) -> Naming:
        return parse(Naming, {name: value for name, value in self.cleaned_data.items() if value})


class ImportForm(Form):
    file = forms.FileField(
        help_text="A YAML file, as Export gives.", widget=forms.FileInput({"accept": ".yaml,.yml,.json"})
    )
    replace = forms.BooleanField(required=False, label="If an integration has the same code, replace its draft")

    def flow(self) -> Flow:
        document = yamlfiles.load(self.cleaned_data["file"].read(yamlfiles.MAX_BYTES + 1))
        if "steps" not in document and "rules" in document:
            raise Invalid("This is a schedule. Import it under an integration's Schedule and Future Runs.")
        if not document.keys() & {"steps", "name"}:
            raise Invalid("This is not an integration. Choose a file like those that Export gives.")
        return parse(Flow, document)


class YamlForm(Form):
    text = forms.CharField(
        label="YAML", strip=False, widget=forms.Textarea({"class": "mono", "rows": 28, "spellcheck": "false"})
    )


class ActivateForm(Form):
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    notes = forms.CharField(label="Version notes", required=False, widget=forms.Textarea({"rows": 2}))
    tracing = forms.ChoiceField(
        initial="steps",
        widget=forms.RadioSelect,
        choices=[
            described("steps", "Steps only", "Each step's status, record count and duration."),
            described(
                "payloads",
                "Steps and payloads",
                "Also keeps a sample of what each step received and sent. "
                "Turns itself off once a day and a scheduled run have passed.",
            ),
        ],
    )


class DeployForm(Form):
    version = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    runtimes = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose at least one runtime."}
    )
    notes = forms.CharField(label="Version notes", required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(self, deployment: Deployment, data: QueryDict | None, asked: QueryDict) -> None:
        """`asked` is what has been chosen so far. At first, the version is the one active in `deployment`."""
        active = str(deployment.version.number) if deployment.version else ""
        super().__init__(data, initial={"version": active, **asked.dict(), "runtimes": asked.getlist("runtimes")})
        integration = deployment.integration
        versions = list(integration.versions.order_by("-number").values_list("number", "notes", "connections"))
        self.fields["version"].choices = [  # type: ignore[attr-defined]
            ("", "The draft"),
            *((number, f"Version {number}{notes and ': '}{notes[:50]}") for number, notes, _ in versions),
        ]
        codes = {str(number): used for number, _, used in versions}.get(
            self["version"].value(), integration.connections
        )
        self.fields["runtimes"].choices = [  # type: ignore[attr-defined]
            described(runtime.code, runtime.name, f"{_has(number)} {settings_used(codes, runtime)}")
            for runtime, number in deployment.versions_by_runtime()
        ]


def settings_used(codes: list[str], runtime: Runtime) -> str:
    """Says which settings each of these connections will use."""
    sources = placing.sources(codes, runtime)
    named = {source: ", ".join(f"“{code}”" for code in sources if sources[code] == source) for source in USES}
    return " ".join(USES[source].format(names) for source, names in named.items() if names)


def _has(number: int | None) -> str:
    return f"Has version {number}." if number else "Not deployed."


class ParameterRow(NamedTuple):
    parameter: Parameter
    current: Any
    field: forms.BoundField


class ParametersForm(Form):
    """A box for a new value of each of a deployment's parameters. One that is left empty is not typed."""

    def __init__(self, deployment: Deployment, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.deployment = deployment
        self.declared = parameters.declared(deployment)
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


def _field_for(parameter: Parameter) -> forms.Field:
    if parameter.type == "datetime":
        return InstantField(required=False)
    if parameter.type == "boolean":
        return forms.ChoiceField(required=False, choices=[("", ""), ("true", "true"), ("false", "false")])
    return forms.CharField(required=False)
