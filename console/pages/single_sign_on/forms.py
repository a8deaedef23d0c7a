from typing import Any

from django import forms
from django.http import QueryDict

from console.accounts.models import User
from console.accounts.roles import Role
from console.db.optimistic_locking import digest
from console.pages.shared.forms import Form, described
from console.pages.shared.schema_fields import LinesField, SecretInput
from console.pages.users.forms import InvitationForm
from console.sso.models import Provider

OFF, OFFERED, REQUIRED = "off", "offered", "required"
MODES = {
    OFF: ("Off", "Everyone signs in with a password."),
    OFFERED: ("Offered", "The sign-in page has a button for it, and passwords still work."),
    REQUIRED: ("Required", "Only emergency administrators may use a password. Others who did are signed out."),
}


def mode_of(provider: Provider) -> str:
    return REQUIRED if provider.required else OFFERED if provider.enabled else OFF


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})


class SettingsForm(Form):
    """Edits some of the provider's settings."""

    def __init__(self, provider: Provider, data: QueryDict | None) -> None:
        super().__init__(data, initial=provider.document())
        self.provider = provider

    def answers(self) -> dict[str, Any]:
        return self.cleaned_data


class ProviderForm(SettingsForm):
    name = forms.CharField(help_text="The button says “Sign in with” and this.")
    issuer = forms.CharField(help_text="Such as https://login.microsoftonline.com/TENANT-ID/v2.0")
    client_id = forms.CharField(label="Client ID")
    client_secret = forms.CharField(widget=SecretInput({"autocomplete": "new-password"}))
    scopes = forms.CharField(help_text="For Okta, add groups.")
    trusted_certificate = forms.CharField(
        required=False, widget=_lines(2), help_text="Only if the provider's certificate is your company's own."
    )

    def __init__(self, provider: Provider, data: QueryDict | None) -> None:
        super().__init__(provider, data)
        if provider.secrets:
            self.fields["client_secret"].required = False
            self.fields["client_secret"].help_text = "Leave it empty to keep the one that is stored."

    def clean_trusted_certificate(self) -> str:
        """A browser changes its line ends, which must not count as another certificate."""
        typed = str(self.cleaned_data["trusted_certificate"])
        return (
            self.provider.trusted_certificate if typed.split() == self.provider.trusted_certificate.split() else typed
        )

    def kept_values(self) -> dict[str, str]:
        return {"client_secret": digest(self.provider.secrets)}


class RolesForm(SettingsForm):
    roles_claim = forms.CharField(
        label="Claim",
        required=False,
        help_text="Usually groups or roles. Leave everything empty to give roles in Tickwell, as with Google.",
    )

    def __init__(self, provider: Provider, data: QueryDict | None) -> None:
        super().__init__(provider, data)
        for role in Role:
            self.fields[role.value] = LinesField(label=role.value, required=False, widget=_lines(2))
        self.initial = {**self.initial, **provider.role_map}

    def answers(self) -> dict[str, Any]:
        role_map = {role.value: self.cleaned_data[role] for role in Role}
        return {"roles_claim": self.cleaned_data["roles_claim"], "role_map": role_map}


class AccessForm(SettingsForm):
    mode = forms.ChoiceField(
        label="Single sign-on is",
        choices=[described(mode, *words) for mode, words in MODES.items()],
        widget=forms.RadioSelect,
    )
    emergency_administrators = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="They can get in while the provider is down. Each time that one uses a password, it raises an alert.",
    )

    def __init__(self, provider: Provider, data: QueryDict | None) -> None:
        super().__init__(provider, data)
        self.initial = {**self.initial, "mode": mode_of(provider)}
        people = User.objects.filter(roles__contains=Role.ADMINISTRATOR, service=False, locked=False)
        choices = [
            described(user.username, user.username, user.name if user.can_sign_in else "Has no password yet")
            for user in people.order_by("username")
        ]
        self.offer("emergency_administrators", choices)

    def answers(self) -> dict[str, Any]:
        mode, named = self.cleaned_data["mode"], self.cleaned_data["emergency_administrators"]
        return {"enabled": mode != OFF, "required": mode == REQUIRED, "emergency_administrators": named}

    def field_for(self, path: str) -> str | None:
        return "mode" if path in ("enabled", "required") else super().field_for(path)


class SubjectForm(Form):
    subject = forms.CharField(help_text="The provider's sub claim for them. It is not their email address.")


class ExistingUserForm(Form):
    username = forms.CharField(label="User")

    def __init__(self, provider: Provider, data: QueryDict | None) -> None:
        super().__init__(data)
        free = User.objects.filter(service=False).exclude(identity__issuer=provider.issuer).order_by("username")
        choices = [(user, f"{user} ({name})" if name else user) for user, name in free.values_list("username", "name")]
        self.fields["username"].widget = forms.Select(choices=[("", "Choose"), *choices])


class ApplicantForm(InvitationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["roles"].required = True
        self.fields["roles"].error_messages["required"] = "Tick at least one. Nobody gets in without a role."
