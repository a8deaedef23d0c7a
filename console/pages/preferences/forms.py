from typing import Any

from django import forms

from console.accounts.models import User
from console.pages.shared.forms import Form, ZoneField
from console.pages.users.forms import RepeatedPasswordForm


class PasswordForm(RepeatedPasswordForm):
    current = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    field_order = ["current", "password", "again"]

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user
        self.fields["password"].label = "New password"
        self.fields["again"].label = "New password again"

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")


class PreferencesForm(Form):
    name = forms.CharField(label="Full name", required=False)
    time_zone = ZoneField(help_text="Times are shown in this zone, and new schedules start with it.")
    theme = forms.ChoiceField(label="Appearance", choices=User.Theme.choices)
