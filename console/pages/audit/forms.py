from django import forms

from console.audit import wording
from console.audit_reading.filters import EntryFilters
from console.common.validation import parse
from console.pages.shared.forms import Form
from console.pages.shared.period_fields import EndField, StartField


class TrailForm(Form):
    actor = forms.CharField(required=False, label="Who", widget=forms.TextInput({"placeholder": "Anyone"}))
    action = forms.CharField(required=False, widget=forms.Select(choices=wording.choices()))
    target = forms.CharField(
        required=False, label="About", widget=forms.TextInput({"placeholder": "Part of a name or code"})
    )
    since = StartField()
    until = EndField()

    def filters(self) -> EntryFilters:
        return parse(EntryFilters, self.require_valid())


class HeadForm(Form):
    head = forms.CharField(
        required=False,
        label="An earlier check code (optional)",
        help_text="From your last check, or the foot of a report. It shows whether the trail was rewritten since.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )
