"""Audits sign-ins, sign-outs, failed sign-ins and refused requests.

Entries are never deleted, so those that someone can cause at will are limited by the hour.
"""

from datetime import timedelta
from typing import Any

from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.dispatch import receiver
from django.utils import timezone

from console.accounts import sign_ins
from console.accounts.models import User
from console.audit import chain, trail
from console.audit.models import Entry, Pending
from console.common.errors import Forbidden, Refusal
from console.fields import in_any_case

UNKNOWN_NAME = "(unknown name)"
MAX_FAILURES = 10  # in an hour, for one user name
MAX_REFUSALS = 200  # in an hour, of one user


@receiver(user_logged_in)
def signed_in(request: Any, user: User, **kwargs: Any) -> None:
    address, user_agent = request.META.get("REMOTE_ADDR", ""), request.headers.get("User-Agent", "")
    sign_in = sign_ins.begin(request.session, user, address, user_agent)
    trail.record(user, "access.sign_in", user, after={"second_factor": sign_in.with_factor or None})


@receiver(user_logged_out)
def signed_out(request: Any, user: User | None, **kwargs: Any) -> None:
    if user:
        user.sign_ins.filter(session_key=request.session.session_key).delete()
        trail.record(user, "access.sign_out", user)


@receiver(user_login_failed)
def failed(credentials: dict[str, Any], request: object = None, **kwargs: Any) -> None:
    """What was typed is never kept: a name that is nobody's is often a password in the wrong box."""
    user = User.objects.filter(in_any_case("username", credentials.get("username") or "")).first()
    action = "access.throttled" if getattr(request, "axes_locked_out", False) else "access.failed"
    event = trail.event(trail.STRANGER, action, user or UNKNOWN_NAME)
    _add_rate_limited(MAX_FAILURES, event, target=event.target)


def turned_away(name: str, refusal: Refusal) -> None:
    """A single sign-on that did not end in a sign-in."""
    event = trail.event(trail.STRANGER, "access.failed", name, after={"reason": refusal.detail})
    _add_rate_limited(MAX_FAILURES, event, target=event.target)


def refused(refusal: Refusal) -> None:
    """Call this where a refusal is shown, which is after its transaction has been rolled back."""
    origin = trail.current_origin.get()
    if isinstance(refusal, Forbidden) and origin and (caller := origin.caller()):
        username, asked = caller
        event = trail.event(username, "access.refused", asked, after={"reason": refusal.detail})
        _add_rate_limited(MAX_REFUSALS, event, actor=event.actor)


def _add_rate_limited(limit: int, event: Pending, **alike: str) -> None:
    count = Entry.objects.filter(action=event.action, at__gt=timezone.now() - timedelta(hours=1), **alike).count()
    if count == limit - 1:
        event.changes["note"] = {"before": None, "after": f"That makes {limit} in an hour. Any more are not listed."}
    if count < limit:
        chain.add(event)
