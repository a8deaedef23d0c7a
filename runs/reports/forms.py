from django import forms
from django.utils import timezone

from console.audit.forms import answers
from console.forms import Form
from console.period_fields import EndField, StartField
from console.validation import parse
from runs.reports.report import Question, Report


class QuestionForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "All"})
    )
    since = StartField()
    until = EndField()

    def report(self) -> Report:
        return Report(parse(Question, answers(self)), timezone.get_current_timezone())
