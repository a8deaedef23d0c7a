import hashlib
import secrets

from django.db import transaction

from console.accounts.models import Token, User
from console.audit import trail


@transaction.atomic
def issue(user: User, name: str, *, by: User | None) -> str:
    """Returns the token's text, which can't be shown again."""
    text = f"tw_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(text))
    trail.record(by, "token.issue", user, after={"name": name})
    return text


@transaction.atomic
def revoke(token: Token, *, by: User) -> None:
    token.delete()
    trail.record(by, "token.revoke", token.user, before={"name": token.name})


def owner(text: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(text), locked=False).first()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
