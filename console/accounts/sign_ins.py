"""The browsers in which people are signed in. Each request for a page is checked against its sign-in."""

from datetime import datetime, timedelta
from enum import Enum, auto

from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from console.accounts.models import FactorRole, SignIn, User
from console.audit import trail
from console.common.errors import existing
from console.db.one_row import one_or_none

KEY = "sign-in"  # in the session

# By the word that gives each away. A browser also names those that it descends from, so the order matters.
BROWSERS = {"Edg": "Edge", "OPR": "Opera", "Firefox": "Firefox", "FxiOS": "Firefox", "CriOS": "Chrome"}
BROWSERS |= {"Chrome": "Chrome", "Safari": "Safari"}
SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Windows": "Windows", "Mac": "macOS"}
SYSTEMS |= {"CrOS": "ChromeOS", "Linux": "Linux"}


class SignInStanding(Enum):
    GOOD = auto()
    OWES_FACTOR = auto()
    ENDED = auto()


def begin(session: SessionBase, user: User, address: str, user_agent: str) -> SignIn:
    """Stores `user.sign_in`, which says how they signed in, for the session."""
    if not session.session_key:
        session.save()
    user.sign_ins.filter(pk=session.get(KEY, 0)).delete()
    sign_in = user.sign_in or SignIn()
    sign_in.user, sign_in.session_key = user, str(session.session_key)
    sign_in.address = address[:45]
    sign_in.browser = browser_in(user_agent)
    sign_in.save()
    session[KEY] = sign_in.pk
    return sign_in


def resume(session: SessionBase, user: User) -> SignInStanding:
    """Sets `user.sign_in`. Roles and the policy are read each time, so a change holds for those already signed in."""
    # Every page pays for this query, so it has one condition and no subquery.
    found = one_or_none(SignIn.objects.annotate(factor_id=F("user__factor")), pk=session.get(KEY, 0))
    if not found or found.user_id != user.pk or found.created_at <= _earliest():
        return SignInStanding.ENDED
    user.sign_in = found
    if found.session_key != session.session_key:  # a new password or secret key gives a session a new key
        user.sign_ins.filter(pk=found.pk).update(session_key=session.session_key)
    if found.method == SignIn.Method.SSO:
        return SignInStanding.GOOD  # the provider asks for its own
    if found.factor_id is not None:
        return SignInStanding.GOOD if found.with_factor else SignInStanding.ENDED
    needs_factor = any(role in user.roles for role in FactorRole.objects.values_list("role", flat=True))
    return SignInStanding.OWES_FACTOR if needs_factor else SignInStanding.GOOD


def of(user: User) -> QuerySet[SignIn]:
    return _unexpired(user).filter(_has_session())


def others(user: User, by: User | None) -> QuerySet[SignIn]:
    """The user's sign-ins, but for the one in which `by` is at work."""
    return user.sign_ins.exclude(pk=by.sign_in.pk) if by and by.sign_in else user.sign_ins.all()


def expired() -> QuerySet[SignIn]:
    return SignIn.objects.filter(created_at__lte=_earliest())


def numbered(user: User, sign_in_id: int) -> SignIn:
    return existing(of(user).filter(pk=sign_in_id).first(), "That sign-in has already ended.")


@transaction.atomic
def end(sign_in: SignIn, *, by: User) -> None:
    described = {"browser": sign_in.browser, "address": sign_in.address, "signed_in": sign_in.created_at}
    trail.record(by, "access.end", sign_in.user, before=described)
    sign_in.delete()


@transaction.atomic
def end_others(user: User) -> int:
    """Returns how many there were."""
    ending = list(others(user, user).filter(_has_session()))
    for sign_in in ending:
        end(sign_in, by=user)
    others(user, user).delete()  # also any that is between two keys
    return len(ending)


def browser_in(user_agent: str) -> str:
    browser = next((name for word, name in BROWSERS.items() if word in user_agent), "A browser")
    return next((f"{browser} on {name}" for word, name in SYSTEMS.items() if word in user_agent), browser)


def _unexpired(user: User) -> QuerySet[SignIn]:
    """The session's own expiry won't do: it starts afresh whenever anything is stored in the session."""
    return user.sign_ins.filter(created_at__gt=_earliest())


def _earliest() -> datetime:
    return timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)


def _has_session() -> Exists:
    return Exists(Session.objects.filter(pk=OuterRef("session_key"), expire_date__gt=timezone.now()))
