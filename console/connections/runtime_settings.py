"""Saving and removing the settings that a connection has on one runtime."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Invalid, NotFound
from console.connections import store
from console.connections.models import Connection
from console.connections.settings_merge import fill
from console.db.optimistic_locking import Seen
from console.runtimes import Runtime

SHARED = ["type", "name", "granted_to"]


def named(code: str, runtime: Runtime) -> Connection:
    """With the runtime's own settings, or with none."""
    connection = store.named(code)
    return connection.on(runtime, connection.runtime_settings.filter(runtime=runtime).first())


def required(code: str, runtime: Runtime) -> Connection:
    if (placed := named(code, runtime)).lacks_settings:
        raise NotFound(f"The connection “{code}” has no settings of its own for the runtime “{runtime.code}”.")
    return placed


@proposable
@transaction.atomic
def save(code: str, runtime: Runtime, document: Mapping[str, Any], *, by: User | None, seen: Seen = None) -> Connection:
    """A secret that is left out stays as it is on this runtime. None is ever taken over from the main settings."""
    store.lock(code)
    placed = named(code, runtime)
    store.snapshot(placed).require(seen)
    shared = {name: placed.document()[name] for name in SHARED}
    if differing := [name for name in SHARED if document.get(name, shared[name]) != shared[name]]:
        raise Invalid.at(differing[0], f"“{differing[0]}” is the same on every runtime. Leave it out.")
    before = {} if placed.lacks_settings else placed.document()
    _, new_secrets = fill(placed, {**document, **shared})
    placed.runtime_settings.update_or_create(
        runtime=runtime, defaults={"settings": placed.settings, "secrets": placed.secrets}
    )
    store.record(placed, before, new_secrets, by=by)
    return placed


@proposable
@transaction.atomic
def remove(code: str, runtime: Runtime, *, by: User | None, seen: Seen = None) -> None:
    store.lock(code)
    placed = required(code, runtime)
    store.snapshot(placed).require(seen)
    trail.record(by, "connection.delete", placed, before=placed.document())
    placed.runtime_settings.filter(runtime=runtime).delete()
