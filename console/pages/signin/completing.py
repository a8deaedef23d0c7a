"""The one place where a sign-in is completed, however the person showed who they are."""

from typing import Literal

from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from console.accounts.models import User

Method = Literal["password", "link", "sso"]


def complete(request: HttpRequest, user: User, method: Method, to: str = "") -> HttpResponse:
    """`to` is where they were going. The caller has checked that it is an address of this site."""
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect(to or "home")
