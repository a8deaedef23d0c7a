"""Issuing and revoking tokens: one's own in Preferences, and others' on their pages."""

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts import tokens, users
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.validation import parse
from console.integrations import token_scopes
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.responses import Request, done, posted
from console.pages.users.forms import TokenForm


@requires(Ability.OWN_ACCOUNT)
def issue_own(request: Request) -> HttpResponse:
    return _issue(request, request.user)


@requires(Ability.OWN_ACCOUNT)
def revoke_own(request: Request, token_id: int) -> HttpResponse:
    return _revoke(request, request.user, token_id)


@requires(Ability.ADMINISTER)
def issue(request: Request, username: str) -> HttpResponse:
    return _issue(request, users.named(username))


@requires(Ability.ADMINISTER)
def revoke(request: Request, username: str, token_id: int) -> HttpResponse:
    return _revoke(request, users.named(username), token_id)


def _issue(request: Request, user: User) -> HttpResponse:
    form = TokenForm(request.user, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            issued = token_scopes.issue(user, parse(tokens.NewToken, form.answers()), by=request.user)
            return render(request, "users/token_issued.html", {"text": issued.token})
    return form_dialog(request, form, "Create an API token", button="Create token")


def _revoke(request: Request, user: User, token_id: int) -> HttpResponse:
    token = tokens.numbered(user, token_id)

    def act() -> HttpResponse:
        tokens.revoke(token, by=request.user)
        return done(request, f"Revoked “{token}”.")

    text = "Programs that use this token will be refused from now on. This can't be undone."
    return confirm(request, act, f"Revoke “{token}”?", text, button="Revoke")
