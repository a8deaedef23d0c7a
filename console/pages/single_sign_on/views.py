"""The Single sign-on page, and the dialogs that change its settings."""

from functools import partial
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.validation import parse
from console.db.paging import page_of
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, public_address
from console.pages.single_sign_on import forms, trial
from console.sso import configuring
from console.sso.models import Applicant, Identity, Provider
from runs.alerts import emergencies


@requires(Ability.ADMINISTER)
def show(request: Request) -> HttpResponse:
    provider = Provider.current()
    context = {
        "provider": provider,
        "mode": forms.MODES[forms.mode_of(provider)],
        "emergency_administrators": provider.emergency_administrators.order_by("username"),
        "is_unheard": provider.required and not emergencies.listening(),
        "linked": Identity.objects.filter(issuer=provider.issuer).count(),
        "redirect_uri": public_address(request, "sso-return"),
        "trial": trial.latest(request.session, provider),
        "page": page_of(Applicant.objects.all(), "-id", cursor=request.GET.get("cursor"), limit=25),
    }
    return render(request, "single_sign_on/settings.html", context)


@requires(Ability.ADMINISTER)
def edit_provider(request: Request) -> HttpResponse:
    details = {"details": "single_sign_on/redirect_uri.html", "redirect_uri": public_address(request, "sso-return")}
    return _edit(request, forms.ProviderForm, "The provider", **details)


@requires(Ability.ADMINISTER)
def edit_roles(request: Request) -> HttpResponse:
    text = "Under each role, list the groups or app roles that give it, one on a line, exactly as Test shows them."
    return _edit(request, forms.RolesForm, "Roles from the provider", text)


@requires(Ability.ADMINISTER)
def edit_access(request: Request) -> HttpResponse:
    return _edit(request, forms.AccessForm, "Signing in")


def _edit(request: Request, kind: type[forms.SettingsForm], title: str, text: str = "", **context: Any) -> HttpResponse:
    provider = Provider.current()
    snapshot = configuring.snapshot(provider)
    form = edit_form(request, partial(kind, provider), snapshot)
    if form.is_valid():
        with form.showing_refusals():
            configuring.change(parse(configuring.ProviderChange, form.answers()), by=request.user, seen=form.seen)
            return done(request, "Saved.")
    return form_dialog(request, form, title, text, button="Save", **context)
