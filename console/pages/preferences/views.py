"""The Preferences page."""

from functools import partial

from django.contrib.auth import update_session_auth_hash
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts import users
from console.accounts.roles import Ability
from console.common.validation import parse
from console.pages.preferences.forms import PasswordForm, PreferencesForm
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, posted
from runs.operations.users import editing


@requires(Ability.OWN_ACCOUNT)
def preferences(request: Request) -> HttpResponse:
    initial = model_to_dict(request.user, list(PreferencesForm.base_fields))
    form = edit_form(request, partial(PreferencesForm, initial=initial), users.snapshot(request.user))
    if form.is_valid():
        with form.showing_refusals():
            editing.change(request.user, parse(users.UserChange, form.cleaned_data), by=request.user, seen=form.seen)
            return done(request, "Saved your preferences.", reverse("preferences"))
    return render(request, "preferences/preferences.html", {"form": form})


@requires(Ability.OWN_ACCOUNT)
def change_password(request: Request) -> HttpResponse:
    form = PasswordForm(request.user, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            change = parse(users.UserChange, {"password": form.cleaned_data["password"]})
            update_session_auth_hash(request, editing.change(request.user, change, by=request.user))
            return done(request, "Changed your password. Your other sign-ins have ended.")
    return form_dialog(request, form, "Change password", button="Change password")
