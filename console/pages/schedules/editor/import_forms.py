"""The forms of the dialogs that bring a schedule into the editor from elsewhere."""

from typing import Any

from django import forms

from console.pages.schedules.editor.forms import zones
from console.pages.schedules.editor.rules import CODE
from console.pages.shared.forms import Form
from schedules.recurrence.rules.boomi import EXAMPLE


class BoomiForm(Form):
    text = forms.CharField(
        label="ProcessSchedules object",
        widget=forms.Textarea(CODE | {"rows": 8, "placeholder": EXAMPLE}),
        help_text="Each entry in its Schedule list becomes an Advanced rule.",
        error_messages={"required": "Paste the object here."},
    )
    atom_zone = forms.ChoiceField(
        label="The Atom's time zone",
        help_text="Boomi goes by the clock of the machine that the Atom is on. This becomes the schedule's time zone.",
        error_messages={"required": "Choose the time zone of the machine that the Atom is on."},
    )
    keep = forms.BooleanField(label="Keep the rules that are already here", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("atom_zone", [("", "Choose a time zone"), *zones().items()])

    def field_for(self, path: str) -> str:
        return "text"


class ImportScheduleForm(Form):
    file = forms.FileField(
        label="Schedule file",
        widget=forms.FileInput({"accept": ".yaml,.yml,.json"}),
        error_messages={"required": "Choose a file that Export schedule gave."},
    )
