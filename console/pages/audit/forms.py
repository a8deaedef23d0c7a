from datetime import date, datetime
from typing import Any

from django import forms
from django.utils import timezone

from console.audit import role_history, wording
from console.audit.filters import EntryFilters
from console.common.errors import Invalid, Problem
from console.common.validation import parse
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.period_fields import EndField, StartField


def answers(form: forms.Form) -> dict[str, Any]:
    """For an export, which must not quietly leave out a filter that can't be read."""
    if not form.is_valid():
        raise Invalid.listing(Problem(field, str(errors[0])) for field, errors in form.errors.items())
    return {name: value for name, value in form.cleaned_data.items() if value}


class TrailForm(Form):
    actor = forms.CharField(required=False, label="Who", widget=forms.TextInput({"placeholder": "Anyone"}))
    action = forms.CharField(required=False, widget=forms.Select(choices=wording.choices()))
    target = forms.CharField(
        required=False, label="About", widget=forms.TextInput({"placeholder": "Part of a name or code"})
    )
    since = StartField()
    until = EndField()

    def filters(self) -> EntryFilters:
        return parse(EntryFilters, answers(self))


class DayForm(Form):
    on = InstantField(required=False, label="Date", widget=forms.DateInput({"type": "date"}))

    def clean_on(self) -> datetime | None:
        on: datetime | None = self.cleaned_data["on"]
        try:
            if on:
                role_history.require_known(on.date(), timezone.get_current_timezone())
        except Invalid as refusal:
            raise forms.ValidationError(refusal.detail) from None
        return on

    def day(self) -> date:
        return timezone.localdate(answers(self).get("on"))
