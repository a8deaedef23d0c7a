"""The one place where a sign-in is completed, however the person showed who they are.

Someone with a second factor is not signed in until they have given a code. Until then their session only names them.
"""

from datetime import timedelta
from typing import Literal

from django.contrib import messages
from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from console.accounts.models import SignIn, User
from console.common.wording import counted
from console.factors import checking
from console.pages.shared.access import public
from console.pages.shared.code_field import CodeField
from console.pages.shared.forms import Form
from console.pages.shared.responses import posted, within_site
from console.sso import passwords
from runs.alerts import emergencies

Method = Literal["password", "link", "sso"]

WAITING = "waiting for a code"  # in the session
WAITS_FOR = timedelta(minutes=10)


class CodeForm(Form):
    code = CodeField()


def complete(request: HttpRequest, user: User, method: Method, to: str = "") -> HttpResponse:
    """`to` is where they were going. A single sign-on provider asks for its own second factor."""
    if method == "sso" or not user.has_factor:
        return _finish(request, user, SignIn(method=method), to)
    logout(request)
    request.session[WAITING] = {
        "user": user.pk,
        "hash": user.get_session_auth_hash(),
        "method": method,
        "to": to,
        "until": (timezone.now() + WAITS_FOR).timestamp(),
    }
    return redirect("sign-in-code")


@public
def ask_for_code(request: HttpRequest) -> HttpResponse:
    if not (user := _waiting_user(request)):
        return redirect("sign-in")
    form = CodeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            had = user.factor.recovery_codes_left
            left = checking.check(user, form.cleaned_data["code"]).recovery_codes_left
            waiting = request.session.pop(WAITING)
            if left < had:
                messages.success(
                    request, f"You have {counted(left, 'recovery code')} left. Preferences makes new ones."
                )
            return _finish(request, user, SignIn(method=waiting["method"], with_factor=True), waiting["to"])
    return render(request, "signin/code.html", {"form": form, "person": user})


def _waiting_user(request: HttpRequest) -> User | None:
    """A new password, a lock or a reset of the second factor ends the wait, as time does."""
    waiting = request.session.get(WAITING)
    if not waiting or waiting["until"] < timezone.now().timestamp():
        return None
    user = User.objects.select_related("factor").filter(pk=waiting["user"]).first()
    return user if user and user.has_factor and user.get_session_auth_hash() == waiting["hash"] else None


def _finish(request: HttpRequest, user: User, sign_in: SignIn, to: str) -> HttpResponse:
    if sign_in.method != SignIn.Method.SSO:
        passwords.require_allowed(user.username)  # again, for it may have changed while they looked for a code
        emergencies.signed_in_with_password(user)
    user.sign_in = sign_in
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect(within_site(to))
