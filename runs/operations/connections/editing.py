"""Saving and deleting connections. One that an integration or an alert rule uses keeps its type, and stays."""

from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict
from console.common.wording import first_few
from console.connections import store
from console.connections.models import Connection
from console.connections.settings_merge import fill
from console.db.optimistic_locking import Seen
from console.fields import in_any_case
from runs.dashboard import attention
from runs.operations.connections.usage import alert_rules, uses
from runs.waiting import dependencies


@proposable
@transaction.atomic
def save(
    code: str, document: Mapping[str, Any], *, by: User | None, replace: bool = True, seen: Seen = None
) -> Connection:
    """Adds or replaces a connection. A secret that is left out stays as it is, and an empty one is removed."""
    stored = Connection.objects.select_for_update().filter(in_any_case("code", code)).first()
    connection = stored or Connection(code=code)
    if connection.pk and (connection.code != code or not replace):
        raise _taken(connection.code)
    store.snapshot(connection).require(seen)
    before = connection.document() if connection.pk else {}
    new, new_secrets = fill(connection, document)
    if connection.pk and new.type != connection.type:
        _require_unused(connection, "change its type")
        if own := connection.runtime_settings.first():
            raise Conflict(f"The connection can't change its type. First remove its settings for “{own.runtime.name}”.")
        _require_no_rules(code, new.name, "change its type")
    attention.expire_cleared_blocks()
    connection.name, connection.type = new.name, new.type
    try:
        connection.save()
    except IntegrityError:
        raise _taken(code) from None
    connection.grant(new.granted_to)
    store.record(connection, before, new_secrets, by=by)
    return connection


@proposable
@transaction.atomic
def delete(connection: Connection, *, by: User | None, seen: Seen = None) -> None:
    store.lock(connection.code)
    connection = store.named(connection.code)
    store.snapshot(connection).require(seen)
    _require_unused(connection, "be deleted")
    _require_no_rules(connection.code, connection.name, "be deleted")
    trail.record(by, "connection.delete", connection, before=connection.document())
    connection.delete()


def _require_unused(connection: Connection, change: str) -> None:
    if active := [f"“{use.name}” ({use.code})" for use in uses([connection.code])[connection.code] if use.active]:
        raise Conflict(
            f"The connection “{connection.code}” can't {change} while an active integration uses it. "
            f"First deactivate {', '.join(active)}."
        )
    if waiting := [f"“{each.name}”" for each in dependencies.waiting_on_connection(connection.code)]:
        raise Conflict(
            f"The connection “{connection.code}” can't {change} while a schedule waits for a file on it. "
            f"First change the schedule of {first_few(waiting, 5)}."
        )


def _require_no_rules(code: str, name: str, change: str) -> None:
    if rules := [f"“{rule}”" for rule in alert_rules([code])[code]]:
        raise Conflict(
            f"The connection “{name}” can't {change} while an alert rule uses it. "
            f"First change or delete {first_few(rules, 5)}, under Alerts."
        )


def _taken(code: str) -> Conflict:
    return Conflict.at("code", f"There is already a connection with the code “{code}”.")
