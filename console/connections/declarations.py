"""The document that saves a connection: its connector's settings, and who may use it."""

from functools import cache

from console.accounts.roles import Role
from console.common.validation import Document
from console.connectors.base import ConnectionType


class Grants(Document):
    """Who may use a connection, besides administrators."""

    roles: list[Role] = []
    users: list[str] = []


class GrantedConnection(ConnectionType):
    granted_to: Grants = Grants()


@cache
def with_grants(declaration: type[ConnectionType]) -> type[GrantedConnection]:
    """Adds `granted_to` to a connector's declaration, which knows nothing of roles."""
    return type(declaration.__name__, (declaration, GrantedConnection), {"__module__": declaration.__module__})
