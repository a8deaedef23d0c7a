"""Turns what was sent into a connection's settings and secrets. No stored secret follows a change of address."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from console.common.errors import Invalid, Problem
from console.common.validation import parse
from console.connections.declarations import GrantedConnection, with_grants
from console.connections.encryption import WrongKey, decrypt, encrypt
from console.connections.models import Connection
from console.connectors.registry import all_types
from console.connectors.schema import COMMON, applies, flat_form, read, secrets_in, updated
from console.connectors.shorthands import expanded


def fill(connection: Connection, document: Mapping[str, Any]) -> tuple[GrantedConnection, list[str]]:
    """Sets, but doesn't save, the settings and secrets. Returns all that was read, and which secrets changed."""
    before, new = stored_secrets(connection), _read(connection, document)
    secrets = secrets_in(new)
    connection.settings, connection.secrets = _settings(new), encrypt(secrets)
    return new, [path for path in secrets | before if secrets.get(path) != before.get(path)]


def stored_secrets(connection: Connection) -> dict[str, str]:
    """Secrets under a lost key count as absent, so that they can be entered again."""
    with suppress(WrongKey):
        return decrypt(connection.secrets)
    return {}


def _read(old: Connection, sent: Mapping[str, Any]) -> GrantedConnection:
    """What was sent, with what it leaves out taken from the stored connection, unless the address has changed."""
    connector = all_types().get(str(sent.get("type")))
    if not connector:
        raise Invalid.listing([Problem("type", f"This must be one of {', '.join(sorted(all_types()))}.")])
    if sent.get("code", old.code) != old.code:
        raise Invalid.at("code", f"The code in the body differs from “{old.code}”. A code can't be changed.")
    declaration = with_grants(connector)
    document = expanded(declaration.shorthands, {"code": old.code, "name": old.name or old.code, **sent})
    document = declaration.tidy(document)
    settings = [setting for setting in flat_form(declaration) if applies(setting, document)]
    absent = [setting for setting in settings if read(document, setting.name) is None]
    # An empty secret counts as left out, though with nothing kept in its place, so that a required one is missed.
    emptied = [setting for setting in settings if setting.is_secret and read(document, setting.name) == ""]
    document = updated(document, {setting.name: None for setting in absent + emptied})
    if old.type != document["type"] or old.lacks_settings:
        return parse(declaration, document)

    stored = updated(old.settings, stored_secrets(old))
    document = updated(document, {each.name: read(stored, each.name) for each in absent if each.kept})
    kept = {
        setting.name: value
        for setting in absent
        if (setting.is_secret or setting.learnt) and applies(setting, stored) and (value := read(stored, setting.name))
    }
    new = parse(declaration, updated(document, kept))
    addresses = [setting.name for setting in settings if setting.address]
    if all(read(_settings(new), path) == read(stored, path) for path in addresses):
        return new
    if again := [setting.name for setting in settings if setting.is_secret and setting.name in kept]:
        raise Invalid.listing(Problem(path, "The address has changed, so enter this again.") for path in again)
    learnt = [setting.name for setting in settings if setting.learnt]
    outdated = [path for path in learnt if read(document, path) == read(stored, path)]
    return parse(declaration, updated(document, dict.fromkeys(outdated)))


def _settings(new: GrantedConnection) -> dict[str, Any]:
    document = new.model_dump(mode="json", exclude=COMMON)
    secret = [setting.name for setting in flat_form(type(new)) if setting.is_secret and applies(setting, document)]
    return updated(document, dict.fromkeys(secret))
