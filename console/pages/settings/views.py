"""The Settings page."""

from functools import partial

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts.roles import Ability
from console.audit import restores
from console.common.validation import parse
from console.installation import configuring
from console.installation.configuring import MAX_DAYS, SettingsChange
from console.installation.models import Installation
from console.pages.shared.access import requires
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done


class SettingsForm(Form):
    payload_days = forms.IntegerField(
        label="Days to keep payloads",
        help_text="Traced records, and the values of failed records once they are settled.",
        min_value=1,
        max_value=MAX_DAYS,
    )
    run_days = forms.IntegerField(
        label="Days to keep runs",
        help_text="The history in Track Instances, and how far back auditors can check it.",
        min_value=1,
        max_value=MAX_DAYS,
    )


@requires(Ability.ADMINISTER)
def edit(request: Request) -> HttpResponse:
    installation = Installation.current()
    stored = configuring.values(installation)
    form = edit_form(request, partial(SettingsForm, initial=stored), configuring.snapshot(installation))
    shorter = {}
    if form.is_valid():
        typed = {name: form.cleaned_data[name] for name in stored}
        shorter = {name: days for name, days in typed.items() if days < stored[name]}
        if not shorter or request.POST.get("confirmed") == _confirmation(shorter):
            with form.showing_refusals():
                configuring.change(parse(SettingsChange, typed), by=request.user, seen=form.seen)
                return done(request, "Saved the settings.", reverse("settings"))
            shorter = {}
    context = {
        "form": form,
        "shorter": shorter,
        "receipt": _confirmation(shorter),
        "installation": installation,
        "embedded": settings.EMBEDDED,
        "address": settings.PUBLIC_URL,
        "backup": restores.last_backup() if settings.EMBEDDED else None,
    }
    return render(request, "settings/settings.html", context)


def _confirmation(shorter: dict[str, int]) -> str:
    """Ties a confirmation to the very periods that the warning named."""
    return " ".join(f"{name}={days}" for name, days in shorter.items())
