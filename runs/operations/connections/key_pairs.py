"""Making our key pair in a PGP connection. Its private half is never shown."""

from django.db import transaction

from console.accounts.models import User
from console.common.errors import Conflict, Invalid
from console.common.validation import Document, Name
from console.connections import runtime_settings, store
from console.connections.models import Connection
from console.connections.settings_merge import stored_secrets
from console.runtimes import Runtime
from runs.operations.connections import editing


class NewKeyPair(Document):
    owner: Name


def make(code: str, runtime: Runtime, request: NewKeyPair, *, by: User) -> Connection:
    from console.connectors.pgp.driver import new_private_key

    _without_key(code, runtime)
    secrets = {"private_key": new_private_key(request.owner), "passphrase": ""}  # takes seconds, so before the lock
    with transaction.atomic():
        store.lock(code)
        document = _without_key(code, runtime).document() | secrets
        if runtime.is_default:
            return editing.save(code, document, by=by)
        return runtime_settings.save(code, runtime, document, by=by)


def placed(code: str, runtime: Runtime) -> Connection:
    connection = store.named(code) if runtime.is_default else runtime_settings.named(code, runtime)
    if connection.type != "pgp":
        raise Invalid(f"“{connection.name}” is not a PGP connection.")
    return connection


def _without_key(code: str, runtime: Runtime) -> Connection:
    if "private_key" in stored_secrets(connection := placed(code, runtime)):
        raise Conflict(
            "The connection has a private key already, and files that were encrypted for it need it. "
            "To replace it, first remove it and save."
        )
    return connection
