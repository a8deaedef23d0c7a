import re
from collections.abc import Iterable
from typing import Any

from django import forms

from console.accounts.models import Scope, User
from console.accounts.roles import Ability, Role
from console.integrations import deployments
from console.pages.shared.forms import Form, ZoneField, described
from runs.operations.users.handover import Work

MAX_TICK_BOXES = 500  # nobody finds an integration among more
SUCCESSOR_HELP = "Only those who may use every connection involved are offered."
NOBODY = "(nobody)"  # no user name starts with a bracket
SCOPES = {
    Scope.FULL: "All that its user may do",
    Scope.READ: "Sees what its user sees, and changes nothing",
    Scope.SUBMIT: "Submits them and reads their runs, and nothing else",
}


def _new_password(label: str, **kwargs: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, max_length=1000, widget=widget, **kwargs)


def roles_field(label: str) -> forms.MultipleChoiceField:
    choices = [described(role.value, role.value, role.label) for role in Role]
    return forms.MultipleChoiceField(label=label, choices=choices, widget=forms.CheckboxSelectMultiple, required=False)


class RepeatedPasswordForm(Form):
    password = _new_password("Password", help_text="At least 8 characters.")
    again = _new_password("Password again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class UserForm(Form):
    name = forms.CharField(label="Full name", required=False)
    roles = roles_field("Roles")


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


class CodesField(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        return re.findall(r"[^\s,;]+", super().clean(value))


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
    scope = forms.ChoiceField(
        label="What may it do?",
        choices=[described(scope.value, scope.label, text) for scope, text in SCOPES.items()],
        widget=forms.RadioSelect,
        initial=Scope.FULL,
        required=False,
    )
    integrations = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False)

    def __init__(self, by: User, *args: Any) -> None:
        super().__init__(*args)
        offered = list(deployments.names()[: MAX_TICK_BOXES + 1]) if by.may(Ability.VIEW) else []
        if len(offered) > MAX_TICK_BOXES:
            self.fields["integrations"] = CodesField(required=False, help_text="Their codes, with commas between.")
            return
        self.offer("integrations", (described(code, name, code) for code, name in offered))
        self.fields["integrations"].help_text = "" if offered else "There is none to choose."

    def answers(self) -> dict[str, Any]:
        """Ticks that were left behind in the hidden list don't count."""
        scope = self.cleaned_data["scope"] or Scope.FULL
        return self.cleaned_data | {"scope": scope} | ({} if scope == Scope.SUBMIT else {"integrations": []})


def user_field(
    label: str, offered: Iterable[User], nobody: str, *more: tuple[str, str], required: bool
) -> forms.CharField:
    """Any name is passed on, so that one who can no longer be chosen is refused with the reason."""
    choices = [("", nobody), *((user.username, _described(user)) for user in offered), *more]
    return forms.CharField(
        label=label, widget=forms.Select(choices=choices), required=required, help_text=SUCCESSOR_HELP
    )


def _described(user: User) -> str:
    note = "service account" if user.service else user.name
    return f"{user} ({note})" if note else user.username


class LeavingForm(Form):
    """Offers to hand a user's work to someone else, if there is any."""

    def __init__(self, work: Work, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if field := self.successor_field(work):
            self.fields["hand_over_to"] = field

    def successor_field(self, work: Work) -> forms.Field | None:
        field = user_field("Hand over to", work.successors, "Choose", (NOBODY, "Nobody: let them stop"), required=True)
        field.error_messages["required"] = "Choose who takes over, or choose to let them stop."
        return field if work.exists else None

    @property
    def lets_them_stop(self) -> bool:
        return self.cleaned_data.get("hand_over_to") == NOBODY

    def answers(self) -> dict[str, Any]:
        successor = None if self.lets_them_stop else self.cleaned_data.get("hand_over_to") or None
        return self.cleaned_data | {"hand_over_to": successor}


class EditForm(LeavingForm, UserForm):
    def successor_field(self, work: Work) -> forms.Field | None:
        nobody = "Nobody: leave them as they are"
        return user_field("Hand over to", work.successors, nobody, required=False) if work.exists else None


class HandoverForm(LeavingForm):
    def successor_field(self, work: Work) -> forms.Field:
        return user_field("Hand over to", work.successors, "Choose someone", required=True)
