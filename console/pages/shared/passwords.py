"""Asking someone who is signed in for their password again."""

from django import forms
from django.contrib.auth import authenticate

from console.common.errors import Busy, Invalid
from console.pages.shared.responses import Request


def password_field(label: str) -> forms.CharField:
    return forms.CharField(label=label, strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))


def require_password(request: Request, typed: str, *, field: str = "password") -> None:
    """Wrong ones are throttled and audited as at signing in, or this would be the place to guess."""
    if authenticate(request, username=request.user.username, password=typed):
        return
    if vars(request).pop("axes_locked_out", False):  # taken, or django-axes would answer with the sign-in page's words
        raise Busy("There have been too many wrong passwords. Try again later.")
    raise Invalid.at(field, "That is not your current password.")
