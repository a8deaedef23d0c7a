"""Who may still use a password while single sign-on is required, and so be given a link to choose one."""

from django.db import transaction
from django.db.models import QuerySet

from console.accounts import links, users
from console.accounts.models import SignIn, User
from console.common.errors import Conflict
from console.sso.models import Provider


def are_restricted() -> bool:
    return Provider.objects.filter(required=True).exists()


def are_allowed(username: str) -> bool:
    return not are_restricted() or any(user.administers for user in _named().filter(username=username))


def require_allowed(username: str) -> None:
    if not are_allowed(username):
        raise Conflict(f"Single sign-on is required, and {username} is not an emergency administrator.")


@transaction.atomic
def invite(person: users.Person, address: str, *, by: User) -> links.IssuedLink:
    """Adds a user, with the link at which they choose a password."""
    require_allowed(person.username)
    return links.issue(users.add(users.NewUser(**person.model_dump()), by=by), address, by=by)


def issue_link(user: User, address: str, *, by: User | None) -> links.IssuedLink:
    require_allowed(user.username)
    return links.issue(user, address, by=by)


def emergency_administrators() -> list[User]:
    """Those of the named ones who could sign in now. There are none unless single sign-on is required."""
    return [user for user in _named() if user.administers and user.can_sign_in] if are_restricted() else []


def end_barred_sign_ins() -> None:
    if are_restricted():
        allowed = [user for user in _named() if user.administers]
        SignIn.objects.exclude(method=SignIn.Method.SSO).exclude(user__in=allowed).delete()


def _named() -> QuerySet[User]:
    return Provider().emergency_administrators.all()
