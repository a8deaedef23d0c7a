from django import forms
from django.utils import timezone

from console.common.validation import parse
from console.pages.audit.forms import answers
from console.pages.shared.forms import Form
from console.pages.shared.period_fields import EndField, StartField
from runs.reports.report import Question, Report


class QuestionForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "All"})
    )
    since = StartField()
    until = EndField()

    def report(self) -> Report:
        return Report(parse(Question, answers(self)), timezone.get_current_timezone())
