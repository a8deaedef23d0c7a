"""The document that saves a connection: its connector's settings, and who may use it."""

from functools import cache

from console.accounts.granting import Grants
from console.connectors.base import ConnectionType


class GrantedConnection(ConnectionType):
    granted_to: Grants = Grants()


@cache
def with_grants(declaration: type[ConnectionType]) -> type[GrantedConnection]:
    """Adds `granted_to` to a connector's declaration, which knows nothing of roles."""
    return type(declaration.__name__, (declaration, GrantedConnection), {"__module__": declaration.__module__})
