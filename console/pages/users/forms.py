from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from console.accounts.models import User
from console.accounts.roles import Role
from console.pages.shared.forms import Form, ZoneField, ZoneSelect, described


def _new_password(label: str, **kwargs: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, max_length=1000, widget=widget, **kwargs)


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That user name and password don't match, or the user is locked."
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "User name"


class RepeatedPassword(Form):
    password = _new_password("Password", help_text="At least 8 characters.")
    again = _new_password("Password again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class SetupForm(RepeatedPassword):
    username = forms.CharField(
        label="User name", widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    time_zone = ZoneField(initial="UTC", widget=ZoneSelect({"data-device-zone": True}))

    field_order = ["username", "password", "again", "time_zone"]

    def answers(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "again"}


class LinkForm(Form):
    link = forms.CharField(label="Your link", help_text="Paste the whole link that you were given.")


class WelcomeForm(RepeatedPassword):
    link = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].widget.attrs["autofocus"] = True


class PasswordForm(RepeatedPassword):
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


class UserForm(Form):
    name = forms.CharField(label="Full name", required=False)
    roles = forms.MultipleChoiceField(
        choices=[described(role.value, role.value, role.label) for role in Role],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


class NamedUserForm(UserForm):
    username = forms.CharField(label="User name", widget=forms.TextInput({"autocomplete": "off"}))

    field_order = ["username", "name", "password", "time_zone", "roles"]

    def is_valid(self) -> bool:
        return super().is_valid() and not self.asks_about_roles()

    def asks_about_roles(self) -> bool:
        return super().is_valid() and not self.cleaned_data["roles"] and "without_role" not in self.data


class ServiceAccountForm(NamedUserForm):
    name = forms.CharField(label="What is it for?", required=False)


class InvitationForm(NamedUserForm):
    time_zone = ZoneField()


class NewUserForm(InvitationForm):
    password = _new_password("Password", help_text="At least 8 characters. They can change it in Preferences.")


class PreferencesForm(Form):
    name = forms.CharField(label="Full name", required=False)
    time_zone = ZoneField(help_text="Times are shown in this zone, and new schedules start with it.")
    theme = forms.ChoiceField(label="Appearance", choices=User.Theme.choices)


class TokenForm(Form):
    name = forms.CharField(label="What is it for?", max_length=200)
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        empty_value=None,
        initial=90,
        required=False,
    )
