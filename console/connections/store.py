"""Finding, locking and auditing stored connections. Saving and deleting one are in runs.operations.connections."""

from collections.abc import Mapping
from typing import Any

from django.utils.text import slugify

from console.accounts.models import User
from console.audit import trail
from console.common.errors import existing
from console.connections.models import Connection
from console.connections.settings_merge import stored_secrets
from console.db.optimistic_locking import MISSING, Snapshot
from console.fields import numbered_if_taken


def named(code: str) -> Connection:
    return existing(Connection.objects.filter(code=code).first(), f"There is no connection with the code “{code}”.")


def free_code(name: str, type_name: str) -> str:
    stem = slugify(name).replace("-", "_")[:56] or type_name  # a name may have no Latin letter
    return numbered_if_taken(stem, Connection.objects.all())


def snapshot(connection: Connection) -> Snapshot:
    if not connection.pk or connection.lacks_settings:
        return MISSING
    content = {"document": connection.document(), "secrets": stored_secrets(connection)}
    return Snapshot(content, str(connection), ["connection.add", "connection.change"])


def lock(code: str) -> None:
    """Locks the connection, and so its settings on every runtime, until the transaction ends."""
    Connection.objects.select_for_update().filter(code=code).exists()


def record(connection: Connection, before: Mapping[str, Any], new_secrets: list[str], *, by: User | None) -> None:
    after = connection.document() | dict.fromkeys(new_secrets, "(changed)")
    if after != before:
        trail.record(by, "connection.change" if before else "connection.add", connection, before=before, after=after)
