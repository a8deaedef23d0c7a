from django import forms

from console.forms import Form, InstantField
from console.validation import parse
from runs.history.filters import Filters
from runs.models import Status, Trigger


class FiltersForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integration-codes", "placeholder": "Any"})
    )
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *Status.choices])
    trigger = forms.ChoiceField(required=False, choices=[("", "Any"), *Trigger.choices])
    run_as = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Anyone"}))
    since = InstantField(required=False, label="From")
    until = InstantField(required=False)

    def filters(self) -> Filters:
        """Those that are valid. The others show their errors."""
        self.is_valid()
        return parse(Filters, {name: value for name, value in self.cleaned_data.items() if value})
