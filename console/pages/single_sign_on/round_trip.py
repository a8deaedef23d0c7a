"""To the provider and back: to sign in, to test the settings, or to link one's own user.

The Content-Security-Policy lets no form lead to another site, even by a redirect. So a trip starts from a link, or from
an htmx request whose reply sends the browser on.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.views.decorators.http import require_GET, require_POST

from console.accounts import auth_events
from console.accounts.roles import Ability
from console.common.errors import Conflict, Refusal
from console.pages.shared.access import public, requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.passwords import password_field, require_password
from console.pages.shared.responses import Request, done, go, posted, public_address
from console.pages.signin import completing
from console.pages.single_sign_on import trial
from console.sso import configuring, identities
from console.sso.models import Provider
from runs.operations.users import single_sign_on

if TYPE_CHECKING:
    from console.sso import oidc
else:  # Authlib takes 10 MB, which an installation with no single sign-on can do without
    oidc = SimpleLazyObject(lambda: import_module("console.sso.oidc"))

SIGN_IN, TEST, LINK = "sign_in", "test", "link"


class PasswordForm(Form):
    password = password_field("Your Tickwell password")


@public
@require_GET
def sign_in(request: Request) -> HttpResponse:
    try:
        return _leave(request, _enabled(), SIGN_IN, next=request.GET.get("next", ""))
    except Refusal as refusal:
        return _refused(request, refusal)


@requires(Ability.ADMINISTER)
@require_POST
def test(request: Request) -> HttpResponse:
    provider = Provider.current()
    try:
        return _leave(request, provider, TEST)
    except Refusal as refusal:
        trial.keep(request.session, provider, refusal)
        return go(request, reverse("sso"))


@requires(Ability.OWN_ACCOUNT)
def link_own(request: Request) -> HttpResponse:
    """It asks for the password, or whoever found the browser signed in could keep the user for good."""
    form = PasswordForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            require_password(request, form.cleaned_data["password"])
            return _leave(request, _enabled(), LINK)
    text = f"Next you sign in at the provider. From then on, that account signs in to Tickwell as {request.user}."
    return form_dialog(request, form, "Link your user to single sign-on", text, button="Continue")


@public
@require_GET
def come_back(request: Request) -> HttpResponse:
    provider = Provider.current()
    try:
        attempt = oidc.resume(provider, request.session, request.GET)
        if attempt.purpose["user"] != request.user.pk and attempt.purpose["to"] != SIGN_IN:
            raise Conflict("You were signed out meanwhile. Start again.")
        finish = {SIGN_IN: _finish_sign_in, TEST: _finish_test, LINK: _finish_link}[attempt.purpose["to"]]
        return finish(request, provider, attempt)
    except Refusal as refusal:
        return _refused(request, refusal)


def _finish_sign_in(request: Request, provider: Provider, attempt: "oidc.SignInAttempt") -> HttpResponse:
    claims = None
    try:
        claims = oidc.finish(provider, attempt, request.GET)
        user = single_sign_on.admit(provider, claims)
    except Refusal as refusal:
        auth_events.turned_away(identities.name_of(provider, claims) if claims else auth_events.UNKNOWN_NAME, refusal)
        raise
    return completing.complete(request, user, "sso", attempt.purpose["next"])


def _finish_test(request: Request, provider: Provider, attempt: "oidc.SignInAttempt") -> HttpResponse:
    request.user.require(Ability.ADMINISTER)
    try:
        claims = oidc.finish(provider, attempt, request.GET)
    except Refusal as refusal:
        trial.keep(request.session, provider, refusal)
    else:
        configuring.record_test(provider, claims, by=request.user)
        trial.keep(request.session, provider, claims)
    return redirect("sso")


def _finish_link(request: Request, provider: Provider, attempt: "oidc.SignInAttempt") -> HttpResponse:
    claims = oidc.finish(provider, attempt, request.GET)
    who = claims.username or claims.subject
    if claims.roles(provider) == []:
        raise Conflict(f"The provider gives {who} no role in Tickwell, so you would lose yours. Nothing was linked.")
    identities.link(request.user, claims.subject, by=request.user)
    return done(request, f"Linked your user to {who}.", reverse("preferences"))


def _enabled() -> Provider:
    if not (provider := Provider.current()).enabled:
        raise Conflict("Single sign-on is turned off.")
    return provider


def _leave(request: Request, provider: Provider, to: str, **more: Any) -> HttpResponse:
    purpose = {"to": to, "user": request.user.pk, **more}
    return go(request, oidc.begin(provider, request.session, public_address(request, "sso-return"), purpose))


def _refused(request: Request, refusal: Refusal) -> HttpResponse:
    return render(request, "single_sign_on/refused.html", {"reason": refusal.detail}, status=refusal.status)
