"""Signing in and out, and the first visit."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import setup, users
from console.accounts.access import public
from console.accounts.forms import SetupForm, SignInForm
from console.accounts.models import User
from console.pages import Request, done, posted
from console.validation import parse

sign_in = public(
    LoginView.as_view(
        template_name="accounts/sign_in.html",
        form_class=SignInForm,
        redirect_authenticated_user=True,
        extra_context={"anyone_exists": lambda: User.objects.exists()},
    )
)
sign_out = public(LogoutView.as_view())


@public
def set_up(request: Request, key: str) -> HttpResponse:
    setup.check(key)
    form = SetupForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            user = setup.add_first_administrator(key, parse(users.NewUser, form.answers()))
            login(request, user, backend="django.contrib.auth.backends.ModelBackend")
            return done(request, f"Welcome, {user}. You are this installation's administrator.")
    return render(request, "accounts/setup.html", {"form": form})


def attempted_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Names match in any letter case, so attempts must be counted in one."""
    name = (credentials or {}).get("username") or request.POST.get("username", "")
    return User.normalize_username(str(name).strip()).lower()[:150]


def throttled(request: HttpRequest, *_: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    return render(request, "accounts/throttled.html", {"minutes": minutes}, status=429)
