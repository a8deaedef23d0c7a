"""Saving and deleting connections."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.text import slugify

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Role
from console.audit import trail
from console.common.errors import Conflict, Invalid, NotFound
from console.connections.models import Connection
from console.connections.settings_merge import fill, stored_secrets
from console.connections.usage import uses
from console.db.optimistic_locking import MISSING, Seen, Snapshot
from console.fields import in_any_case


def named(code: str) -> Connection:
    try:
        return Connection.objects.get(code=code)
    except Connection.DoesNotExist:
        raise NotFound(f"There is no connection with the code “{code}”.") from None


def free_code(name: str, type_name: str) -> str:
    stem = slugify(name).replace("-", "_")[:56] or type_name  # a name may have no Latin letter
    taken = {code.lower() for code in Connection.objects.filter(code__istartswith=stem).values_list("code", flat=True)}
    return next(code for n in count(1) if (code := f"{stem}_{n}" if n > 1 else stem) not in taken)


def snapshot(connection: Connection) -> Snapshot:
    if not connection.pk or connection.lacks_settings:
        return MISSING
    content = {"document": connection.document(), "secrets": stored_secrets(connection)}
    return Snapshot(content, str(connection), ["connection.add", "connection.change"])


@transaction.atomic
def save(
    code: str, document: Mapping[str, Any], *, by: User | None, replace: bool = True, seen: Seen = None
) -> Connection:
    """Adds or replaces a connection. A secret that is left out stays as it is, and an empty one is removed."""
    stored = Connection.objects.select_for_update().filter(in_any_case("code", code)).first()
    connection = stored or Connection(code=code)
    if connection.pk and (connection.code != code or not replace):
        raise _taken(connection.code)
    snapshot(connection).require(seen)
    before = connection.document() if connection.pk else {}
    new, new_secrets = fill(connection, document)
    if connection.pk and new.type != connection.type:
        _require_unused(connection, "change its type")
        if own := connection.runtime_settings.first():
            raise Conflict(f"The connection can't change its type. First remove its settings for “{own.runtime.name}”.")
    connection.name, connection.type = new.name, new.type
    connection.granted_roles = [role.value for role in Role if role in new.granted_to.roles]
    try:
        connection.save()
    except IntegrityError:
        raise _taken(code) from None
    connection.granted_users.set([_user(name) for name in new.granted_to.users])
    record(connection, before, new_secrets, by=by)
    return connection


def lock(code: str) -> None:
    """Locks the connection, and so its settings on every runtime, until the transaction ends."""
    Connection.objects.select_for_update().filter(code=code).exists()


def record(connection: Connection, before: Mapping[str, Any], new_secrets: list[str], *, by: User | None) -> None:
    after = connection.document() | dict.fromkeys(new_secrets, "(changed)")
    if after != before:
        trail.record(by, "connection.change" if before else "connection.add", connection, before=before, after=after)


@transaction.atomic
def delete(connection: Connection, *, by: User | None, seen: Seen = None) -> None:
    lock(connection.code)
    connection = named(connection.code)
    snapshot(connection).require(seen)
    _require_unused(connection, "be deleted")
    trail.record(by, "connection.delete", connection, before=connection.document())
    connection.delete()


def _user(name: str) -> User:
    try:
        return users.named(name)
    except NotFound as missing:
        raise Invalid.at("granted_to.users", missing.detail) from None


def _require_unused(connection: Connection, change: str) -> None:
    if active := [f"“{use.name}” ({use.code})" for use in uses([connection.code])[connection.code] if use.active]:
        raise Conflict(
            f"The connection “{connection.code}” can't {change} while an active integration uses it. "
            f"First deactivate {', '.join(active)}."
        )


def _taken(code: str) -> Conflict:
    return Conflict.at("code", f"There is already a connection with the code “{code}”.")
