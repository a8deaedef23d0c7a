"""The keys in PGP connections, as their pages and the Dashboard show them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from console.common.errors import Invalid
from console.connections.encryption import WrongKey
from console.connections.models import Connection
from console.connectors.pgp.declaration import OURS, Pgp

if TYPE_CHECKING:
    from console.connectors.pgp.keys import PgpKey

WARNING = timedelta(days=30)


class HeldKey(NamedTuple):
    whose: str
    key: "PgpKey"
    fault: str
    expires_soon: bool

    @property
    def is_ours(self) -> bool:
        return self.whose == OURS


def held_in(connection: Connection, now: datetime) -> list[HeldKey]:
    """Empty if it is of another type, or its secrets can't be read."""
    with suppress(Invalid, WrongKey):
        if connection.type == "pgp" and isinstance(settings := connection.configured(), Pgp):
            return [
                HeldKey(whose, key, key.fault(now), bool(key.fault(now + WARNING)))
                for whose, key in settings.keys().items()
            ]
    return []


def expiring(now: datetime) -> Iterator[tuple[Connection, HeldKey]]:
    """On every runtime, those that can't be used, or soon can't."""
    for main in Connection.objects.filter(type="pgp").prefetch_related("runtime_settings__runtime").order_by("code"):
        for connection in [main, *(main.on(own.runtime, own) for own in main.runtime_settings.all())]:
            yield from ((connection, held) for held in held_in(connection, now) if held.expires_soon)
