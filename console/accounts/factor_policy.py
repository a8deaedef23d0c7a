"""Which roles need a second factor. It goes with a password, so a user who has none needs none."""

from collections.abc import Iterable

from django.db import transaction

from console.accounts import users
from console.accounts.models import FactorRole, SecondFactor, SignIn, User
from console.accounts.roles import Role
from console.audit import trail
from console.common.validation import Document
from console.db.optimistic_locking import Seen, Snapshot

TARGET = "installation"


class Policy(Document):
    roles: users.Roles


def roles() -> list[str]:
    stored = set(FactorRole.objects.values_list("role", flat=True))
    return [role for role in Role.values if role in stored]


def applies_to(user: User) -> bool:
    return _applies(user, roles())


def is_owed(user: User) -> bool:
    """Whether the user must have a second factor, and has none. Single sign-on leaves it to the provider."""
    if user.sign_in and user.sign_in.method == SignIn.Method.SSO:
        return False
    return applies_to(user) and not SecondFactor.objects.filter(user=user).exists()


def owing(some: Iterable[User]) -> list[User]:
    required = roles()
    return [user for user in some if _applies(user, required) and not user.has_factor]


def snapshot() -> Snapshot:
    return Snapshot(roles(), TARGET, ["factor.require"])


@transaction.atomic
def change(policy: Policy, *, by: User, seen: Seen = None) -> None:
    users.lock_row(by)  # and so every administrator, who are the only ones to change this
    snapshot().require(seen)
    before, after = roles(), [role.value for role in policy.roles]
    if after != before:
        FactorRole.objects.all().delete()
        FactorRole.objects.bulk_create(FactorRole(role=role) for role in after)
        trail.record(by, "factor.require", TARGET, before={"roles": before}, after={"roles": after})


def _applies(user: User, required: list[str]) -> bool:
    return user.has_usable_password() and any(role in required for role in user.roles)
