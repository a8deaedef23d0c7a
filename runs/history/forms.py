import re
from typing import Any

from django import forms

from console.forms import Form, InstantField
from console.integrations.labels.forms import LabelFilter
from console.integrations.models import Runtime
from console.validation import parse
from runs.history.filters import Filters
from runs.models import Status, Trigger


class RunField(forms.IntegerField):
    def to_python(self, value: Any) -> int | None:
        """Takes the number as pages show it: Run 1,204."""
        return super().to_python(re.sub(r"(?i)run|[#,\s]", "", value or ""))


class FiltersForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integration-codes", "placeholder": "Any"})
    )
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *Status.choices])
    trigger = forms.ChoiceField(required=False, choices=[("", "Any"), *Trigger.choices])
    run_as = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Anyone"}))
    runtime = forms.ChoiceField(required=False)
    id = RunField(
        required=False, label="Run", widget=forms.TextInput({"inputmode": "numeric", "placeholder": "Its number"})
    )
    text = forms.CharField(required=False, label="Cause", widget=forms.TextInput({"placeholder": "Words in it"}))
    since = InstantField(required=False, label="From")
    until = InstantField(required=False)
    backfill = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["label"] = LabelFilter(self.data.get("label"))
        runtimes = list(Runtime.objects.order_by("name").values_list("code", "name"))
        self.fields["runtime"] = forms.ChoiceField(required=False, choices=[("", "Any"), *runtimes])
        if len(runtimes) == 1:
            self.fields["runtime"].widget = forms.HiddenInput()

    def filters(self) -> Filters:
        """Those that are valid. The others show their errors."""
        self.is_valid()
        return parse(Filters, {name: value for name, value in self.cleaned_data.items() if value})
