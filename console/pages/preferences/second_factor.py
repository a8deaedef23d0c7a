"""Setting up and changing one's own second factor."""

from secrets import token_hex
from textwrap import wrap
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts import factor_policy
from console.accounts.models import User
from console.accounts.roles import Ability
from console.factors import codes, enrolment
from console.pages.shared.access import before_factor, requires
from console.pages.shared.code_field import CodeField
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.passwords import password_field, require_password
from console.pages.shared.responses import Request, done, posted, within_site
from console.pages.signin.completing import CodeForm

OFFERED = "seed of the offered secret"  # in the session


class SetUpForm(Form):
    """It also asks for proof, so that whoever finds a browser signed in can't put their own phone in."""

    code = CodeField("Code from the app", autofocus=False, help_text="The six digits that it now shows for Tickwell.")
    current_code = CodeField("Code from your old app", autofocus=False, help_text="Or one of your recovery codes.")
    password = password_field("Your password")

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        if not enrolment.needs_current_code(user):
            del self.fields["current_code"]
        if user.has_factor or (user.sign_in and user.sign_in.is_fresh):
            del self.fields["password"]


@before_factor
@requires(Ability.OWN_ACCOUNT)
def set_up(request: Request) -> HttpResponse:
    user, onward = request.user, within_site(request.GET.get("next") or reverse("preferences"))
    enrolment.require_possible(user)
    secret, form = _offered_secret(request), SetUpForm(user, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            typed = form.cleaned_data
            if "password" in typed:
                require_password(request, typed["password"])
            recovery_codes = enrolment.set_up(user, secret, typed["code"], current_code=typed.get("current_code", ""))
            del request.session[OFFERED]
            return render(request, "preferences/factor_is_on.html", {"codes": recovery_codes, "onward": onward})
    context = {
        "form": form,
        "qr_code": codes.qr_code(codes.uri(secret, user.username)),
        "key": " ".join(wrap(secret, 4)),
        "is_owed": factor_policy.is_owed(user),
        "onward": onward,
    }
    return render(request, "preferences/set_up_factor.html", context)


@requires(Ability.OWN_ACCOUNT)
def renew_codes(request: Request) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            recovery_codes = enrolment.renew_recovery_codes(request.user, form.cleaned_data["code"])
            return render(request, "preferences/codes_renewed.html", {"codes": recovery_codes})
    return form_dialog(request, form, "Make new recovery codes?", "Your old codes stop working.", button="Make codes")


@requires(Ability.OWN_ACCOUNT)
def turn_off(request: Request) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            enrolment.turn_off(request.user, form.cleaned_data["code"])
            return done(request, "Turned off your second factor.")
    text = "Your password alone will sign you in, and your recovery codes stop working."
    return form_dialog(request, form, "Turn off your second factor?", text, button="Turn off", danger=True)


def _offered_secret(request: Request) -> str:
    """It stays the same until it is taken, so that a reload or a second tab doesn't outdate what was scanned."""
    return codes.secret_from(request.session.setdefault(OFFERED, token_hex()))
