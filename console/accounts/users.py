"""Adding and saving users. Changing or deleting one can affect schedules, so it starts in runs.operations.users."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import AfterValidator, Field, StringConstraints

from console.accounts import sign_ins, throttling
from console.accounts.models import Link, User
from console.accounts.roles import Role
from console.audit import trail
from console.common.errors import Conflict, Invalid, existing
from console.common.times import ZoneName
from console.common.validation import Document
from console.db.optimistic_locking import Snapshot
from console.fields import in_any_case

AUDITED = ["name", "roles", "locked", "time_zone", "theme"]
NO_PASSWORD = "A service account can't sign in, so it has no password. Give it a token instead."


def _username(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]*", text):
        raise ValueError("Use only letters, digits and . @ + - _, and start with a letter or digit.")
    return User.normalize_username(text)


Username = Annotated[str, StringConstraints(strip_whitespace=True, max_length=150), AfterValidator(_username)]
FullName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Password = Annotated[str, StringConstraints(max_length=1000)]
Roles = Annotated[list[Role], AfterValidator(lambda roles: [role for role in Role if role in roles])]


class Person(Document):
    username: Username
    name: FullName = ""
    roles: Roles = []
    time_zone: ZoneName = "UTC"


class NewUser(Person):
    password: Password | None = None
    locked: bool = False
    service: bool = Field(False, description="A service account owns schedules and tokens, and can't sign in.")


class Leaving(Document):
    hand_over_to: Username | None = Field(None, description="Who takes over the schedules that run as this user.")


class UserChange(Leaving):
    """What is left out stays as it is."""

    username: Username | None = None
    name: FullName | None = None
    password: Password | None = None
    roles: Roles | None = None
    locked: bool | None = None
    service: bool | None = None
    time_zone: ZoneName | None = None
    theme: User.Theme | None = None


def named(username: str) -> User:
    user = User.objects.filter(in_any_case("username", username)).first()
    return existing(user, f"There is no user called “{username}”.")


def prefetch_throttling(some: Sequence[User]) -> None:
    """Gives each their `held_back_until`, in one query."""
    until = throttling.held_back(user.username for user in some)
    for user in some:
        user.held_back_until = until.get(user.username)


def snapshot(user: User) -> Snapshot:
    return Snapshot([user.pk, _audited(user)], user.username, ["user.add", "user.change"])


def add(new: NewUser, *, by: User | None) -> User:
    """A user with no password can't sign in, but can hold tokens and run schedules."""
    user = User(**new.model_dump(mode="json", exclude={"password"}))
    user.password = hashed(user, new.password)
    if new.password is not None:
        user.password_reset_by, user.password_reset_at = person_behind(by), timezone.now()
    try:
        with transaction.atomic():
            user.save()
            trail.record(by, "user.add", user, after=_audited(user))
    except IntegrityError:
        raise Conflict.at("username", f"There is already a user called “{new.username}”.") from None
    return user


def apply(user: User, fields: dict[str, Any], *, by: User | None) -> None:
    """Saves checked fields to a locked row, and ends the links, tokens and sign-ins that they rule out."""
    before = _audited(user)
    if "password" in fields and by != user:
        fields = fields | password_reset(person_behind(by))
    for field, value in fields.items():
        setattr(user, field, value)
    if not user.administers:
        user.links_made.all().delete()  # they have seen these, and could take over the accounts
    after = _audited(user) | ({"password": "(changed)"} if "password" in fields else {})
    if user.locked or "password" in fields:
        Link.objects.filter(user=user).delete()
        sign_ins.others(user, by).delete()
    if user.locked and not before["locked"]:
        user.times_locked += 1
        before |= _revoke_tokens(user)
    user.save(update_fields=[*fields, "times_locked"])
    if after != before:
        trail.record(by, "user.change", user, before=before, after=after)


def person_behind(by: User | None) -> str:
    return by.acting_person if by else trail.COMMAND_LINE


def password_reset(person: str) -> dict[str, Any]:
    """The fields that say who gave a user the means to sign in."""
    return {"password_reset_by": person, "password_reset_at": timezone.now()}


def remove(user: User, *, by: User) -> None:
    trail.record(by, "user.delete", user, before=_audited(user) | _revoke_tokens(user))
    user.delete()


def hashed(user: User, password: str | None) -> str:
    """Hashing is slow, so it is done before any transaction."""
    if password is not None:
        if user.service:
            raise Invalid.at("password", NO_PASSWORD)
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid.at("password", " ".join(error.messages)) from None
    return make_password(password)


def lock_row(user: User) -> User:
    """Locks the user's row, which comes before locking a deployment, and returns it as it now is.

    Every administrator's row is locked with it, so that two of them can't remove each other at the same moment.
    """
    return among(lock_rows(user), user)


def lock_rows(*some: User) -> list[User]:
    wanted = Q(roles__contains=Role.ADMINISTRATOR) | Q(pk__in=[user.pk for user in some])
    return list(User.objects.filter(wanted).order_by("id").select_for_update(no_key=True))


def among(rows: list[User], user: User) -> User:
    return existing(next((row for row in rows if row == user), None), f"{user} has just been deleted.")


def _revoke_tokens(user: User) -> dict[str, list[str]]:
    """Returns their names, for the audit entry."""
    names = [token.name for token in user.tokens.all()]
    user.tokens.all().delete()
    return {"tokens": names} if names else {}


def _audited(user: User) -> dict[str, Any]:
    return {field: getattr(user, field) for field in AUDITED} | ({"service": True} if user.service else {})
