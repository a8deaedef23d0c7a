"""Who may use which connection."""

from collections.abc import Collection, Iterable, Mapping

from django.db.models.functions import Lower

from console.accounts.models import User
from console.accounts.roles import Ability
from console.connections.models import Connection
from console.errors import Forbidden


def load(codes: Collection[str]) -> dict[str, Connection]:
    """The connections that exist among `codes`, ready to be checked and opened with no further query."""
    return Connection.objects.prefetch_related("granted_users").in_bulk(codes, field_name="code") if codes else {}


def may_use(user: User, connection: Connection) -> bool:
    return (
        user.may(Ability.ADMINISTER)
        or any(role in connection.granted_roles for role in user.roles)
        or user in connection.granted_users.all()
    )


def usable(user: User, types: Collection[str] | None = None) -> list[Connection]:
    """The connections of these types that the user may use, by name. Show a builder only their codes and names."""
    rows = Connection.objects.all() if types is None else Connection.objects.filter(type__in=types)
    return [row for row in rows.prefetch_related("granted_users").order_by(Lower("name"), "code") if may_use(user, row)]


def denied(user: User, codes: Iterable[str], loaded: Mapping[str, Connection]) -> list[str]:
    """Those of `codes` that the user may not use. A connection that doesn't exist is for administrators only."""
    if user.may(Ability.ADMINISTER):
        return []
    return sorted(code for code in codes if code not in loaded or not may_use(user, loaded[code]))


def require_use(user: User, codes: Collection[str]) -> None:
    if lacking := denied(user, codes, load(codes)):
        raise Forbidden(f"{user} may not use the connection “{lacking[0]}”. An administrator can grant it.")
