from typing import Any

from django import forms
from django.http import QueryDict

from console.accounts.models import User
from console.common import yamlfiles
from console.common.validation import parse
from console.connections import grants
from console.integrations import deployments, drafts, runtime_overrides, watermarks
from console.integrations.drafts import Naming
from console.integrations.importing import Cloning
from console.integrations.models import Deployment
from console.integrations.runtime_overrides import SettingsSource
from console.pages.integrations.missing_grants import missing_grants
from console.pages.shared.forms import Form, described
from console.pages.shared.responses import number_in
from console.runtimes import Runtime
from runs.operations.integrations.files import Importing

USES = {
    SettingsSource.OWN: "Uses this runtime's own settings of {}.",
    SettingsSource.MAIN: "Uses the main settings of {}.",
    SettingsSource.NONE: "Can't be deployed until an administrator adds this runtime's own settings of {}.",
}


class CreateForm(Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "Daily new suppliers to file", "autofocus": True}))
    code = forms.CharField(
        required=False, help_text="Programs know the integration by this. Leave it empty to make one from the name."
    )

    def naming(self) -> Naming:
        return parse(Naming, self.require_valid())


class CloneForm(CreateForm):
    version = forms.TypedChoiceField(
        label="What to copy", coerce=int, empty_value=None, required=False, widget=forms.RadioSelect
    )
    field_order = ["version"]

    def __init__(self, deployment: Deployment, data: QueryDict | None) -> None:
        """There is a choice only if the draft is not what is active."""
        integration, active = deployment.integration, deployment.version
        initial = {"name": drafts.copy_name(integration.draft), "version": active and active.number}
        super().__init__(data, initial=initial)
        if not active or (drafts.is_same(active.definition, integration.draft) and not self.data.get("version")):
            del self.fields["version"]
            return
        saved = drafts.saved_as(integration)
        choices = [
            described(str(active.number), f"Version {active.number}", "The active one, which runs use."),
            described("", "The draft", f"The same as {saved}." if saved else "It has changes that are in no version."),
        ]
        self.offer("version", choices)

    def cloning(self) -> Cloning:
        return parse(Cloning, self.require_valid())


class ImportForm(Form):
    file = forms.FileField(
        help_text="A YAML file, as Export gives.", widget=forms.FileInput({"accept": ".yaml,.yml,.json"})
    )
    if_exists = forms.ChoiceField(
        label="If that integration is already here",
        initial="fail",
        required=False,
        widget=forms.RadioSelect,
        choices=[
            described("fail", "Tell me, and import nothing", "It is known by the code in the file."),
            described("copy", "Import a copy", "The copy gets a name and a code of its own."),
            described(
                "replace",
                "Replace its draft",
                "Labels and a schedule in the file replace its own at once. The active version goes on running.",
            ),
        ],
    )
    without_schedule = forms.BooleanField(
        label="Leave out the file's schedule", required=False, help_text="A new schedule runs only once you start it."
    )

    def add_error(self, field: str | None, error: Any) -> None:
        super().add_error(field, error)
        if field == "if_exists":
            self.keep_file()

    def keep_file(self) -> None:
        """A file that was sound stays chosen, while the person decides what to do about its code or schedule."""
        self.fields["file"].widget.attrs["hx-preserve"] = "true"

    def field_for(self, path: str) -> str | None:
        if path.partition(".")[0] == "schedule":
            self.keep_file()
        return super().field_for(path)

    def importing(self) -> Importing:
        document = yamlfiles.load(self.cleaned_data["file"].read(yamlfiles.MAX_BYTES + 1))
        if_exists, without_schedule = self.cleaned_data["if_exists"] or "fail", self.cleaned_data["without_schedule"]
        return Importing(integration=document, if_exists=if_exists, without_schedule=without_schedule)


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

    def __init__(self, deployment: Deployment, user: User, data: QueryDict | None, asked: QueryDict) -> None:
        """`asked` is what has been chosen so far. At first, the version is the one active in `deployment`."""
        active = str(deployment.version.number) if deployment.version else ""
        super().__init__(data, initial={"version": active, **asked.dict(), "runtimes": asked.getlist("runtimes")})
        integration = deployment.integration
        versions = list(integration.versions.order_by("-number").values_list("number", "notes"))
        labelled = [(number, f"Version {number}{notes and ': '}{notes[:50]}") for number, notes in versions]
        self.offer("version", [("", "The draft"), *labelled])
        asked_for = number_in(str(self["version"].value()))
        self.chosen = chosen = integration.versions.filter(number=asked_for).first() if asked_for else None
        definition = chosen.definition if chosen else integration.draft
        deployed = {each.runtime_id: each for each in deployments.with_related().filter(integration=integration)}
        runtimes = deployment.versions_by_runtime()
        missing = {runtime: missing_grants(user, integration, chosen, runtime) for runtime, _ in runtimes}
        refusals = [each.own for each in missing.values()]
        self.refusal = refusals[0] if all(refusals) else ""  # why it can be deployed nowhere
        choices = []
        for runtime, number in runtimes:
            lack = "" if self.refusal else missing[runtime].own or missing[runtime].of_schedule
            uses = settings_used((chosen or integration).connections, runtime)
            restarts = watermark_warning(deployed[runtime.pk], definition) if runtime.pk in deployed else ""
            has = f"Has version {number}." if number else "Not deployed."
            choices.append(described(runtime.code, runtime.name, f"{has} {lack} {uses} {restarts}"))
        self.offer("runtimes", choices)


def settings_used(codes: list[str], runtime: Runtime) -> str:
    """Says which settings each of these connections will use."""
    sources, loaded = runtime_overrides.sources(codes, runtime), grants.load(codes)
    named = {
        source: ", ".join(f"“{grants.name_of(code, loaded)}”" for code in sources if sources[code] == source)
        for source in USES
    }
    return " ".join(USES[source].format(names) for source, names in named.items() if names)


def watermark_warning(deployment: Deployment, definition: dict[str, Any]) -> str:
    """Says that activating this would restart a watermark, if it would."""
    if not (names := [f"“{parameter.name}”" for parameter in watermarks.would_restart(deployment, definition)]):
        return ""
    return (
        f"A query reads from another connection, table or column than before, so activating sets {', '.join(names)} "
        "back to the default, and the next run reads the older rows too. Those already sent are still held back."
    )
