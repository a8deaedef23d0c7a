import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.db.models.functions import Lower

from console.common.validation import parse
from console.integrations.models import Integration
from console.pages.integrations.labels import LabelFilter
from console.pages.shared.forms import Form, described
from console.pages.shared.period_fields import EndField, StartField
from console.runtimes import Runtime
from runs.history.filters import Filters
from runs.models import Status, Trigger

MAX_SUGGESTED = 200


def suggested() -> QuerySet[Integration, tuple[str, str]]:
    return Integration.objects.order_by(Lower("name"), "id").values_list("name", "code")[:MAX_SUGGESTED]


class RunField(forms.IntegerField):
    def to_python(self, value: Any) -> int | None:
        """Takes the number as pages show it: Run 1,204."""
        return super().to_python(re.sub(r"(?i)run|[#,\s]", "", value or ""))


class FiltersForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "Any"})
    )
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *Status.choices])
    trigger = forms.ChoiceField(required=False, choices=[("", "Any"), *Trigger.choices])
    run_as = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Anyone"}))
    runtime = forms.ChoiceField(required=False)
    id = RunField(
        required=False, label="Run", widget=forms.TextInput({"inputmode": "numeric", "placeholder": "Its number"})
    )
    text = forms.CharField(required=False, label="Cause", widget=forms.TextInput({"placeholder": "Words in it"}))
    since = StartField()
    until = EndField()
    backfill = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["label"] = LabelFilter(self.data.get("label"))
        runtimes = list(Runtime.objects.order_by("name").values_list("code", "name"))
        self.fields["runtime"] = forms.ChoiceField(required=False, choices=[("", "Any"), *runtimes])
        self.order_fields(["integration", "status", "trigger", "run_as", "label"])
        if len(runtimes) == 1:
            self.fields["runtime"].widget = forms.HiddenInput()

    def filters(self) -> Filters:
        """Those that can be read. The others show their errors, as do those that name nothing."""
        self.is_valid()
        filters = parse(Filters, {name: value for name, value in self.cleaned_data.items() if value})
        with self.showing_refusals():
            filters.require_known()
        return filters


class ResubmitForm(Form):
    mode = forms.ChoiceField(
        label="How to run it again",
        initial="schedule",
        widget=forms.RadioSelect,
        choices=[
            described(
                "schedule",
                "In sequence, with the current parameters",
                "It takes its turn behind other runs, and what it assigns is kept. This is how to get past a fault.",
            ),
            described(
                "adhoc",
                "Ad hoc, with the original values",
                "It replays the parameters and event times that the run had, and changes none of them. "
                "So the next run may take the same records.",
            ),
        ],
    )
    again = forms.BooleanField(
        required=False, label="Run it again anyway", help_text="What was written or sent may then arrive twice."
    )
    dependents = forms.BooleanField(
        required=False,
        label="Resubmit those too",
        help_text="Each waits until what it depends on has succeeded again. What they wrote or sent may arrive twice.",
    )


class ReleaseForm(Form):
    reason = forms.CharField(
        max_length=2000, widget=forms.TextInput({"autofocus": True}), help_text="It goes in the audit trail."
    )
