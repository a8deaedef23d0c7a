"""Who may use which connection or table.

Where they are listed together, as in a version's `connections`, a table's code has `uses.PREFIX` before it.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Lower

from console.accounts.granting import Resource
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.errors import Forbidden
from console.connections.models import Connection
from console.db.compiled_query import compiled_query
from console.flows.tables.uses import PREFIX, connection_codes, table_codes
from console.tables.models import Table


def load(codes: Collection[str]) -> dict[str, Resource]:
    """The connections and tables that exist among `codes`, ready to be checked with no further query."""
    return {**load_connections(codes), **load_tables(codes)}


def load_tables(codes: Collection[str]) -> dict[str, Table]:
    wanted = table_codes(codes)
    tables = Table.objects.filter(code__in=wanted).prefetch_related("granted_users") if wanted else ()
    return {PREFIX + table.code: table for table in tables}


def load_connections(codes: Collection[str]) -> dict[str, Connection]:
    """The connections that exist among `codes`, ready to be checked and opened with no further query."""
    found = {connection.pk: connection for connection in _with_codes(connection_codes(codes))}
    for connection in found.values():
        connection.granted_user_ids = set()
    for pk, user_id in _grants_of(found):
        found[pk].granted_user_ids.add(user_id)
    return {connection.code: connection for connection in found.values()}


@compiled_query
def _with_codes(codes: Any) -> QuerySet[Connection]:
    return Connection.objects.filter(code__in=codes)


@compiled_query
def _grants_of(connection_ids: Any) -> QuerySet[Any, tuple[int, int]]:
    rows = Connection.granted_users.through.objects.filter(connection__in=connection_ids)
    return rows.values_list("connection", "user")


def usable(user: User, types: Collection[str] | None = None) -> list[Connection]:
    """The connections of these types that the user may use, by name. Show a builder only their codes and names."""
    rows = Connection.objects.all() if types is None else Connection.objects.filter(type__in=types)
    return [
        row for row in rows.prefetch_related("granted_users").order_by(Lower("name"), "code") if row.is_granted(user)
    ]


def usable_tables(user: User) -> list[Table]:
    rows = Table.objects.select_related("revision").prefetch_related("granted_users").order_by(Lower("name"), "code")
    return [row for row in rows if row.is_granted(user)]


def denied(user: User, codes: Iterable[str], loaded: Mapping[str, Resource]) -> list[str]:
    """Those of `codes` that the user may not use. One that doesn't exist is for administrators only."""
    if user.may(Ability.ADMINISTER):
        return []
    return sorted(code for code in codes if code not in loaded or not loaded[code].is_granted(user))


def with_values(user: User, used: Mapping[int, Collection[str]]) -> set[int]:
    """Given the codes that each of some runs or versions uses, those whose record values the user may see."""
    if not user.may(Ability.SEE_VALUES):
        return set()
    loaded = load({code for codes in used.values() for code in codes})
    return {pk for pk, codes in used.items() if not denied(user, codes, loaded)}


def name_of(code: str, loaded: Mapping[str, Resource]) -> str:
    return (loaded[code].name if code in loaded else "") or code.removeprefix(PREFIX)


def title_of(code: str, loaded: Mapping[str, Resource]) -> str:
    return f"the {'table' if code.startswith(PREFIX) else 'connection'} “{name_of(code, loaded)}”"


def why_denied(user: User, codes: Collection[str]) -> str:
    """Empty if the user may use them all."""
    loaded = {} if user.may(Ability.ADMINISTER) else load(codes)
    if not (lacking := denied(user, codes, loaded)):
        return ""
    return f"{user} may not use {title_of(lacking[0], loaded)}. An administrator can grant it."


def require_use(user: User, codes: Collection[str]) -> None:
    if reason := why_denied(user, codes):
        raise Forbidden(reason)
