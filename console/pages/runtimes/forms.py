from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from console.common.validation import parse
from console.pages.shared.forms import Form, InstantField, ZoneField, described
from console.runtimes import Runtime
from runs.operations.runtimes import RuntimeDocument


class RuntimeForm(Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "Test"}))
    code = forms.CharField(
        required=False, help_text="Workers and programs know it by this. Leave it empty to make one from the name."
    )
    time_zone = ZoneField(required=False, help_text="Schedules may follow this zone. They move when it changes.")
    own_settings_only = forms.ChoiceField(
        label="When a connection has no settings for this runtime",
        initial=True,
        widget=forms.RadioSelect,
        choices=[
            described("True", "Don't use the connection", "For testing: nothing here can reach production by mistake."),
            described("False", "Use its main settings", "For production: it reaches what the default runtime reaches."),
        ],
    )
    needs_approval = forms.BooleanField(
        required=False,
        label="Changes need approval",
        help_text="A second person approves whatever changes what it does, and turning this off again. "
        "Runtimes without approval can no longer use the connection settings that it uses.",
    )

    def __init__(self, runtime: Runtime | None, data: QueryDict | None) -> None:
        super().__init__(data, initial=vars(runtime) if runtime else None)
        if runtime:
            del self.fields["code"]
        if runtime and runtime.is_default:
            del self.fields["own_settings_only"]
        if not (runtime and runtime.time_zone):
            zone = self.fields["time_zone"]
            zone.choices = [("", "That of its first worker's machine"), *zone.choices]  # type: ignore[attr-defined]

    def document(self) -> RuntimeDocument:
        given = {name: value for name, value in self.cleaned_data.items() if value != ""}
        if "code" in self.fields:
            given.setdefault("code", slugify(given["name"])[:64] or "runtime")  # a name may have no Latin letter
        return parse(RuntimeDocument, given)


class PauseAllForm(Form):
    reason = forms.CharField(help_text="Shown on every page, and in the history of what is skipped.")
    until = InstantField(required=False, label="Resume by itself at", help_text="Leave it empty to resume by hand.")


class ResumeAllForm(Form):
    run_latest = forms.BooleanField(required=False, label="Run the latest skipped time of each now")
