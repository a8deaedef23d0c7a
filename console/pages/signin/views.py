"""Signing in and out, and the first visit."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import auth_events, links, setup, users
from console.accounts.models import User
from console.common.errors import Conflict
from console.common.validation import parse
from console.pages.shared.access import public
from console.pages.shared.forms import Form, ZoneField, ZoneSelect
from console.pages.shared.responses import Request, posted
from console.pages.signin.completing import complete
from console.pages.users.forms import RepeatedPasswordForm
from console.sso import passwords


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That user name and password don't match, or the user is locked."
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "User name"

    def confirm_login_allowed(self, user: User) -> None:
        super().confirm_login_allowed(user)
        try:
            passwords.require_allowed(user.username)
        except Conflict as refusal:
            auth_events.turned_away(user.username, refusal)
            raise forms.ValidationError(refusal.detail) from None


class SetupForm(RepeatedPasswordForm):
    username = forms.CharField(
        label="User name", widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    time_zone = ZoneField(initial="UTC", widget=ZoneSelect({"data-device-zone": True}))

    field_order = ["username", "password", "again", "time_zone"]

    def answers(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "again"}


class LinkForm(Form):
    link = forms.CharField(label="Your link", help_text="Paste the whole link that you were given.")


class WelcomeForm(RepeatedPasswordForm):
    link = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].widget.attrs["autofocus"] = True


class SignInView(LoginView):
    template_name = "signin/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True
    extra_context = {"anyone_exists": lambda: User.objects.exists()}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return complete(self.request, form.get_user(), "password", self.get_redirect_url())


sign_in = public(SignInView.as_view())
sign_out = public(LogoutView.as_view())


@public
def set_up(request: Request, key: str) -> HttpResponse:
    setup.check(key)
    form = SetupForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            user = setup.add_first_administrator(key, parse(users.NewUser, form.answers()))
            response = complete(request, user, "password")
            messages.success(request, f"Welcome, {user}. You are this installation's administrator.")
            return response
    return render(request, "signin/setup.html", {"form": form})


@public
def welcome(request: Request) -> HttpResponse:
    """Where a one-time link leads. The page first posts the link's key, and then the password."""
    asking = LinkForm(posted(request))
    if asking.is_valid():
        with asking.showing_refusals():
            return _choose_password(request, asking.cleaned_data["link"])
    return render(request, "signin/open_link.html", {"form": asking})


def _choose_password(request: Request, link: str) -> HttpResponse:
    person = links.owner(link)
    passwords.require_allowed(person.username)
    form = WelcomeForm(request.POST if "password" in request.POST else None, initial={"link": link})
    if form.is_valid():
        with form.showing_refusals():
            user = links.use(link, form.cleaned_data["password"])
            response = complete(request, user, "link")
            messages.success(request, f"Welcome, {user}. Your password is set.")
            return response
    return render(request, "signin/welcome.html", {"form": form, "person": person})


def attempted_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Names match in any letter case, so attempts must be counted in one."""
    name = (credentials or {}).get("username") or request.POST.get("username", "")
    return User.normalize_username(str(name).strip()).lower()[:150]


def throttled(request: HttpRequest, *_: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    return render(request, "signin/throttled.html", {"minutes": minutes}, status=429)
