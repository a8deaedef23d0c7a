"""Adding, changing and deleting users."""

import re
from typing import Annotated, Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import AfterValidator, StringConstraints

from console.accounts.models import User
from console.accounts.roles import Ability, Role
from console.audit import trail
from console.errors import Conflict, Invalid, NotFound
from console.times import ZoneName
from console.validation import Document

AUDITED = ["name", "roles", "locked", "time_zone", "theme"]


def _username(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]*", text):
        raise ValueError("Use only letters, digits and . @ + - _, and start with a letter or digit.")
    return User.normalize_username(text)


Username = Annotated[str, StringConstraints(strip_whitespace=True, max_length=150), AfterValidator(_username)]
FullName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Password = Annotated[str, StringConstraints(max_length=1000)]
Roles = Annotated[list[Role], AfterValidator(lambda roles: [role for role in Role if role in roles])]


class NewUser(Document):
    username: Username
    name: FullName = ""
    password: Password | None = None
    roles: Roles = []
    locked: bool = False
    time_zone: ZoneName = "UTC"


class UserChange(Document):
    """What is left out stays as it is."""

    username: Username | None = None
    name: FullName | None = None
    password: Password | None = None
    roles: Roles | None = None
    locked: bool | None = None
    time_zone: ZoneName | None = None
    theme: User.Theme | None = None


def named(username: str) -> User:
    try:
        return User.objects.get_by_natural_key(username)
    except User.DoesNotExist:
        raise NotFound(f"There is no user called “{username}”.") from None


def add(new: NewUser, *, by: User | None) -> User:
    """A user with no password can't sign in, but can hold tokens and run schedules."""
    user = User(**new.model_dump(mode="json", exclude={"password"}))
    _set_password(user, new.password)
    try:
        with transaction.atomic():
            user.save()
            trail.record(by, "user.add", user, after=_audited(user))
    except IntegrityError:
        raise Conflict.at("username", f"There is already a user called “{new.username}”.") from None
    return user


def change(user: User, changes: UserChange, *, by: User | None) -> User:
    if changes.username and changes.username.lower() != user.username.lower():
        raise Invalid.at("username", "A user name can't be changed, because history refers to it.")
    fields = changes.model_dump(mode="json", exclude_none=True, exclude={"username", "password"})
    if changes.password is not None:
        _set_password(user, changes.password)  # hashing is slow, so it is done before the transaction
        fields["password"] = user.password
    with transaction.atomic():
        administrators = _hold_administrators()
        user.refresh_from_db()
        before = _audited(user)
        for field, value in fields.items():
            setattr(user, field, value)
        if administrators == [user] and not _administers(user):
            raise _last_administrator(user)
        user.save(update_fields=fields)
        after = _audited(user) | ({"password": "(changed)"} if "password" in fields else {})
        if after != before:
            trail.record(by, "user.change", user, before=before, after=after)
    return user


@transaction.atomic
def delete(user: User, *, by: User) -> None:
    if _hold_administrators() == [user]:
        raise _last_administrator(user)
    trail.record(by, "user.delete", user, before=_audited(user))
    user.delete()


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid.at("password", " ".join(error.messages)) from None
    user.set_password(password)


def _hold_administrators() -> list[User]:
    """Locks their rows, so that two administrators can't remove each other at the same moment."""
    rows = User.objects.filter(roles__contains=Role.ADMINISTRATOR).order_by("id").select_for_update(no_key=True)
    return [user for user in rows if _administers(user)]


def _administers(user: User) -> bool:
    return user.may(Ability.ADMINISTER) and not user.locked


def _last_administrator(user: User) -> Conflict:
    return Conflict(f"{user} is the last administrator. Make someone else a ServiceAdministrator first.")


def _audited(user: User) -> dict[str, Any]:
    return {field: getattr(user, field) for field in AUDITED}
