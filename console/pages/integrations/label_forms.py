import re
from typing import Any

from django import forms

from console.integrations.labels import labelling
from console.integrations.labels.models import key_of
from console.pages.shared.forms import Form


class LabelsForm(Form):
    chosen = forms.MultipleChoiceField(label="In use", required=False, widget=forms.CheckboxSelectMultiple)
    labels = forms.CharField(label="New labels", required=False, help_text="Separate them with commas: Payroll, Europe")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(label.name, label.name) for label in labelling.in_use()]
        self.fields["chosen"].choices = choices  # type: ignore[attr-defined]
        if not choices:
            del self.fields["chosen"]

    def request(self) -> dict[str, list[str]]:
        typed = [name for name in re.split("[,;]", self.cleaned_data["labels"]) if name.strip()]
        return {"labels": [*self.cleaned_data.get("chosen", []), *typed]}


class LabelFilter(forms.CharField):
    """A choice among the labels in use, which is shown only if there is one."""

    def __init__(self, asked: str | None) -> None:
        names = {label.key: label.name for label in labelling.in_use()}
        values = names | ({key_of(asked): asked} if asked else {})
        choices = [("", "Any label"), *((value, names.get(key, value)) for key, value in values.items())]
        widget = forms.Select({"aria-label": "Label"}, choices) if values else forms.HiddenInput()
        super().__init__(required=False, widget=widget)
