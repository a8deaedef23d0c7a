"""API tokens."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from console.accounts import factor_policy, users
from console.accounts.models import Scope, Token, User, digest_of
from console.accounts.roles import Ability
from console.audit import trail
from console.common.errors import Conflict, Forbidden, existing
from console.common.validation import Document, Name

USE_NOTED_EVERY = timedelta(minutes=5)


class NewToken(Document):
    name: Name
    days: Annotated[int, Field(ge=1, le=3650)] | None = Field(None, description="Without it, it never expires.")
    scope: Scope = Field(Scope.FULL, description="`read` only looks. `submit` only starts `integrations`.")
    integrations: list[Name] = Field([], max_length=1000, description="Their codes, with the scope `submit`.")

    def expiry(self, latest: datetime | None = None) -> datetime | None:
        asked = timezone.now().replace(microsecond=0) + timedelta(days=self.days) if self.days else None
        return min(filter(None, [asked, latest]), default=None)


@transaction.atomic
def issue(
    user: User,
    name: str,
    *,
    by: User | None,
    expires_at: datetime | None = None,
    scope: Scope = Scope.FULL,
    integrations: Mapping[str, int] | None = None,
) -> str:
    """Returns the token's text, which can't be shown again."""
    if by and user.service and not by.may(Ability.ADMINISTER):
        raise Forbidden("A service account gets its tokens from an administrator.")
    if by and not user.service and by != user:
        raise Conflict(f"{user} is a person, and makes their own tokens in Preferences.")
    if users.lock_row(user).locked:
        raise Conflict(f"{user} is locked, and can have no token. Unlock them first.")
    for each in filter(None, [by, user]):
        if factor_policy.is_owed(each):
            raise Forbidden(f"{each} has a role that needs a second factor, and must sign in and set one up first.")
    text = f"tw_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=user,
        name=name,
        digest=digest_of(text),
        expires_at=expires_at,
        issued_by=users.person_behind(by),
        scope=scope,
        integrations=dict(integrations or {}),
    )
    limits = {"scope": scope.value, "integrations": list(token.integrations) or None} if token.is_narrowed else {}
    trail.record(by, "token.issue", user, after={"name": name, "expires_at": expires_at} | limits)
    return text


@transaction.atomic
def revoke(token: Token, *, by: User) -> None:
    token.delete()
    trail.record(by, "token.revoke", token.user, before={"name": token.name})


def numbered(user: User, token_id: int) -> Token:
    return existing(user.tokens.filter(pk=token_id).first(), f"{user} has no token {token_id}.")


def owner(text: str) -> User | None:
    """Whose token this is, if it works. Its use is noted now and then, so that most calls need no write."""
    try:
        token = Token.objects.select_related("user").get(digest=digest_of(text))
    except Token.DoesNotExist:
        return None
    if token.has_expired or token.user.locked:
        return None
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at >= USE_NOTED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.token = token
    return token.user
