"""The Preferences page."""

from functools import partial
from typing import Any

from django import forms
from django.contrib.auth import update_session_auth_hash
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts import factor_policy, sign_ins, users
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.validation import parse
from console.integrations import token_scopes
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form, ZoneField
from console.pages.shared.passwords import password_field, require_password
from console.pages.shared.responses import Request, done, posted
from console.pages.users.forms import RepeatedPasswordForm
from runs.operations.users import editing


class PasswordForm(RepeatedPasswordForm):
    current = password_field("Current password")

    field_order = ["current", "password", "again"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["password"].label = "New password"
        self.fields["again"].label = "New password again"


class PreferencesForm(Form):
    name = forms.CharField(label="Full name", required=False)
    time_zone = ZoneField(help_text="Times are shown in this zone, and new schedules start with it.")
    theme = forms.ChoiceField(label="Appearance", choices=User.Theme.choices)


@requires(Ability.OWN_ACCOUNT)
def preferences(request: Request) -> HttpResponse:
    initial = model_to_dict(request.user, list(PreferencesForm.base_fields))
    form = edit_form(request, partial(PreferencesForm, initial=initial), users.snapshot(request.user))
    if form.is_valid():
        with form.showing_refusals():
            editing.change(request.user, parse(users.UserChange, form.cleaned_data), by=request.user, seen=form.seen)
            return done(request, "Saved your preferences.", reverse("preferences"))
    context = {
        "form": form,
        "factor_required": factor_policy.applies_to(request.user),
        "sign_ins": sign_ins.of(request.user),
        "tokens": token_scopes.listed(request.user),
    }
    return render(request, "preferences/preferences.html", context)


@requires(Ability.OWN_ACCOUNT)
def change_password(request: Request) -> HttpResponse:
    form = PasswordForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            require_password(request, form.cleaned_data["current"], field="current")
            change = parse(users.UserChange, {"password": form.cleaned_data["password"]})
            update_session_auth_hash(request, editing.change(request.user, change, by=request.user))
            sign_ins.resume(request.session, request.user)  # under the session's new key
            return done(request, "Changed your password. Your other sign-ins have ended.")
    return form_dialog(request, form, "Change password", button="Change password")
