from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from console.pages.shared.forms import Form, ZoneField, ZoneSelect
from console.pages.users.forms import RepeatedPasswordForm


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That user name and password don't match, or the user is locked."
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "User name"


class SetupForm(RepeatedPasswordForm):
    username = forms.CharField(
        label="User name", widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    time_zone = ZoneField(initial="UTC", widget=ZoneSelect({"data-device-zone": True}))

    field_order = ["username", "password", "again", "time_zone"]

    def answers(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "again"}


class LinkForm(Form):
    link = forms.CharField(label="Your link", help_text="Paste the whole link that you were given.")


class WelcomeForm(RepeatedPasswordForm):
    link = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].widget.attrs["autofocus"] = True
