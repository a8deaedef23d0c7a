"""One-time links, with which an invited user chooses a password, or one who has lost theirs chooses another.

The key comes after the `#`, which a browser never sends. So it can't get into a log, not even a proxy's.
"""

import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from axes.utils import reset as forget_attempts
from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from console.accounts import users
from console.accounts.models import Link, User, digest_of
from console.audit import trail
from console.common.errors import Conflict, existing

INVITATION_LASTS = timedelta(days=7)
RESET_LASTS = timedelta(days=1)


class IssuedLink(NamedTuple):
    username: str
    url: str
    expires_at: datetime


@transaction.atomic
def issue(user: User, address: str, *, by: User | None) -> IssuedLink:
    """Replaces the user's link. `address` is where Tickwell is reached, unless it has a public one."""
    user = users.lock_row(user)
    if user.service:
        raise Conflict(users.NO_PASSWORD)
    if user.locked:
        raise Conflict(f"{user} is locked. Unlock them first.")
    action, lasts = ("user.reset", RESET_LASTS) if user.has_usable_password() else ("user.invite", INVITATION_LASTS)
    key, expires_at = secrets.token_urlsafe(32), timezone.now().replace(microsecond=0) + lasts
    fields = {"digest": digest_of(key), "expires_at": expires_at, "by": by, "issued_by": users.person_behind(by)}
    Link.objects.update_or_create(user=user, defaults=fields)
    trail.record(by, action, user, after={"expires_at": expires_at})
    return IssuedLink(
        user.username, f"{settings.PUBLIC_URL or address.rstrip('/')}{reverse('welcome')}#{key}", expires_at
    )


def owner(link: str) -> User:
    """Whose link this is. Its key alone will do."""
    digest = digest_of(link.rpartition("#")[2].strip())
    user = User.objects.filter(link__digest=digest, link__expires_at__gt=timezone.now()).first()
    return existing(user, "This link has expired, been used or been replaced. Ask an administrator for a new one.")


def use(link: str, password: str) -> User:
    """Setting the password ends the link, and the user's other sign-ins. Their second factor stays."""
    user = owner(link)
    hashed = users.hashed(user, password)
    with transaction.atomic():
        user = users.lock_row(user)
        owner(link)  # again, for it may have been used while we waited
        users.apply(user, {"password": hashed} | users.password_reset(user.link.issued_by), by=user)
        forget_attempts(username=user.username.lower())
    return user
