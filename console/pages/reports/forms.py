from datetime import date, datetime

from django import forms
from django.utils import timezone

from console.audit_reading import role_history
from console.common.errors import Invalid
from console.common.validation import parse
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.period_fields import EndField, StartField
from runs.reports.report import Question, Report


class QuestionForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "All"})
    )
    since = StartField()
    until = EndField()

    def report(self) -> Report:
        return Report(parse(Question, self.require_valid()), timezone.get_current_timezone())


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
        return timezone.localdate(self.require_valid().get("on"))
