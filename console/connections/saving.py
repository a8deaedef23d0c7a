"""Saving, testing and deleting connections."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction

from console.accounts import users
from console.accounts.models import User
from console.accounts.roles import Role
from console.audit import trail
from console.connections.base import ConnectionType
from console.connections.encryption import WrongKey, decrypt, encrypt
from console.connections.models import Connection
from console.connections.outline import COMMON, Mark, outline, read, secrets_in, updated
from console.connections.types import all_types
from console.connections.usage import uses
from console.errors import Conflict, Invalid, NotFound, Problem
from console.fields import in_any_case
from console.flows.errors import StepError
from console.validation import parse


class Verdict(NamedTuple):
    ok: bool
    message: str


def named(code: str) -> Connection:
    try:
        return Connection.objects.get(code=code)
    except Connection.DoesNotExist:
        raise NotFound(f"There is no connection with the code “{code}”.") from None


@transaction.atomic
def save(code: str, document: Mapping[str, Any], *, by: User | None, replace: bool = True) -> Connection:
    """Adds or replaces a connection. A secret that is left out stays as it is, and an empty one is removed."""
    connection = Connection.objects.select_for_update().filter(in_any_case("code", code)).first() or Connection(
        code=code
    )
    if connection.pk and (connection.code != code or not replace):
        raise _taken(connection.code)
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


def fill(connection: Connection, document: Mapping[str, Any]) -> tuple[ConnectionType, list[str]]:
    """Sets, but doesn't save, the settings and secrets. Returns all that was read, and which secrets changed."""
    before, new = stored_secrets(connection), _read(connection, document)
    secrets = secrets_in(new)
    connection.settings, connection.secrets = _settings(new), encrypt(secrets)
    return new, [path for path in secrets | before if secrets.get(path) != before.get(path)]


def record(connection: Connection, before: Mapping[str, Any], new_secrets: list[str], *, by: User | None) -> None:
    after = connection.document() | dict.fromkeys(new_secrets, "(changed)")
    if after != before:
        trail.record(by, "connection.change" if before else "connection.add", connection, before=before, after=after)


def test(connection: Connection, *, by: User | None) -> Verdict:
    code = connection.code
    return test_with(connection, reread=lambda: named(code), store=lambda document: save(code, document, by=by))


def test_with(
    connection: Connection, *, reread: Callable[[], Connection], store: Callable[[dict[str, Any]], Connection]
) -> Verdict:
    """Stores what the test learns, such as a server's key, with the settings that were tested."""
    try:
        with connection.taking_blame():
            tested = connection.configured().test()
    except StepError as error:
        return Verdict(False, error.detail or error.message)
    if tested.learnt:
        with transaction.atomic():
            lock(connection.code)
            if (current := reread()).settings != connection.settings:
                return Verdict(False, "The connection was changed during the test. Test it again.")
            connection.settings = store(updated(current.document(), tested.learnt)).settings
    return Verdict(True, tested.message)


@transaction.atomic
def delete(connection: Connection, *, by: User | None) -> None:
    _require_unused(connection, "be deleted")
    trail.record(by, "connection.delete", connection, before=connection.document())
    connection.delete()


def stored_secrets(connection: Connection) -> dict[str, str]:
    """Secrets under a lost key count as absent, so that they can be entered again."""
    with suppress(WrongKey):
        return decrypt(connection.secrets)
    return {}


def _read(old: Connection, sent: Mapping[str, Any]) -> ConnectionType:
    """What was sent, with what it leaves out taken from the stored connection, unless the address has changed."""
    declaration = all_types().get(str(sent.get("type")))
    if not declaration:
        raise Invalid.listing([Problem("type", f"This must be one of {', '.join(sorted(all_types()))}.")])
    if sent.get("code", old.code) != old.code:
        raise Invalid.at("code", f"The code in the body differs from “{old.code}”. A code can't be changed.")
    document = declaration.tidy({"code": old.code, "name": old.name or old.code, **sent})
    settings = [setting for setting in outline(declaration) if setting.applies_to(document)]
    absent = [setting for setting in settings if read(document, setting.path) is None]
    # An empty secret counts as left out, though with nothing kept in its place, so that a required one is missed.
    emptied = [setting for setting in settings if setting.secret and read(document, setting.path) == ""]
    document = updated(document, {setting.path: None for setting in absent + emptied})
    if old.type != document["type"] or old.lacks_settings:
        return parse(declaration, document)

    stored = updated(old.settings, stored_secrets(old))
    kept = {
        setting.path: value
        for setting in absent
        if (setting.secret or setting.marked(Mark.LEARNT))
        and setting.applies_to(stored)
        and (value := read(stored, setting.path))
    }
    new = parse(declaration, updated(document, kept))
    addresses = [setting.path for setting in settings if setting.marked(Mark.ADDRESS)]
    if all(read(_settings(new), path) == read(stored, path) for path in addresses):
        return new
    if again := [setting.path for setting in settings if setting.secret and setting.path in kept]:
        raise Invalid.listing(Problem(path, "The address has changed, so enter this again.") for path in again)
    learnt = [setting.path for setting in settings if setting.marked(Mark.LEARNT)]
    outdated = [path for path in learnt if read(document, path) == read(stored, path)]
    return parse(declaration, updated(document, dict.fromkeys(outdated)))


def _settings(new: ConnectionType) -> dict[str, Any]:
    document = new.model_dump(mode="json", exclude=COMMON)
    secret = [setting.path for setting in outline(type(new)) if setting.secret and setting.applies_to(document)]
    return updated(document, dict.fromkeys(secret))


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
