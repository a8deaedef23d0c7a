"""Lets a request through to a page only if the page says which ability it needs, and the user has it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from console.accounts import sign_ins
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.errors import Forbidden, Refusal
from console.integrations.access import why_barred
from console.integrations.models import Deployment
from console.pages.shared import refusals
from console.pages.shared.responses import Request

View = TypeVar("View", bound=Callable[..., Any])


def requires(ability: Ability) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.ability = ability  # type: ignore[attr-defined]
        return view

    return mark


def public(view: View) -> View:
    view.public = True  # type: ignore[attr-defined]
    return view


def before_factor(view: View) -> View:
    """Opens a page to those who must set up a second factor before they do anything else."""
    view.before_factor = True  # type: ignore[attr-defined]
    return view


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: object) -> HttpResponse | None:
        # The API checks its own tokens against the same table.
        if request.resolver_match and request.resolver_match.namespace == "api":
            return None
        standing = sign_ins.resume(request.session, request.user) if isinstance(request.user, User) else None
        if standing is sign_ins.SignInStanding.ENDED:
            request.session.flush()
            request.user = AnonymousUser()
        if getattr(view, "public", False):
            return None
        if not isinstance(request.user, User):
            if "HX-Request" in request.headers:
                return refusals.reply(request, refusals.Unauthenticated("Your sign-in has expired."))
            return redirect_to_login(request.get_full_path())
        if standing is sign_ins.SignInStanding.OWES_FACTOR and not getattr(view, "before_factor", False):
            if "HX-Request" in request.headers:
                return refusals.reply(request, refusals.Unauthenticated("Your role now needs a second factor."))
            return redirect_to_login(request.get_full_path(), "factor-set-up")
        timezone.activate(request.user.zone)
        try:
            if not hasattr(view, "ability"):
                raise Forbidden("No role may open this page.")
            request.user.require(view.ability)
        except Refusal as refusal:
            return refusals.reply(request, refusal)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        timezone.deactivate()
        add_never_cache_headers(response)
        return response


def abilities(request: HttpRequest) -> dict[str, dict[str, bool]]:
    """Gives templates `can.build` and the like, so that they show only the controls that a person can use."""
    user = request.user
    return {"can": {ability.value: isinstance(user, User) and user.may(ability) for ability in Ability}}


def render_needing_access(
    request: Request, template: str, deployment: Deployment, context: Mapping[str, object]
) -> HttpResponse:
    """For a page that causes or shapes runs: `barred` tells a user without access so before they fill anything in."""
    barred = why_barred(request.user, deployment)
    return render(request, template, {**context, "deployment": deployment, "barred": barred})
