from django import forms
from django.utils import timezone

from console.audit.forms import answers
from console.forms import Form, InstantField
from console.validation import parse
from runs.auditing.report import Question, Report


class HeadForm(Form):
    head = forms.CharField(
        required=False,
        label="An earlier head hash (optional)",
        help_text="From an export, a printed report or your own notes. It shows whether the trail was rewritten since.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )


class QuestionForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integration-codes", "placeholder": "All"})
    )
    since = InstantField(required=False, label="From")
    until = InstantField(required=False)

    def report(self) -> Report:
        return Report(parse(Question, answers(self)), timezone.get_current_timezone())
