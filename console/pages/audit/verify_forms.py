from django import forms

from console.pages.shared.forms import Form


class HeadForm(Form):
    head = forms.CharField(
        required=False,
        label="An earlier check code (optional)",
        help_text="From your last check, or the foot of a report. It shows whether the trail was rewritten since.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )
