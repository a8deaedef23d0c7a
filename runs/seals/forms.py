from django import forms

from console.forms import Form


class HeadForm(Form):
    head = forms.CharField(
        required=False,
        label="An earlier head hash (optional)",
        help_text="From an export, a printed report or your own notes. It shows whether the trail was rewritten since.",
        widget=forms.TextInput({"class": "mono", "autocomplete": "off", "spellcheck": "false"}),
    )
