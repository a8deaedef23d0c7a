"""A database's tables and columns. A form is redrawn at each change, so they are kept for a short while."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

from django.core.cache import cache

from console import exactjson
from console.connections.models import Connection
from console.flows.database import Column, Database
from console.flows.errors import StepError

KEPT_SECONDS = 30


class Table(NamedTuple):
    quoted: str
    columns: list[Column]
    quoted_columns: dict[str, str]


def tables(connection: Connection) -> list[str]:
    """Raises StepError, as `table` does."""
    return list(_asked(connection, None, lambda database: database.tables()))


def table(connection: Connection, name: str) -> Table:
    def describe(database: Database) -> Table:
        columns = database.columns(name)
        return Table(database.quote_table(name), columns, {each.name: database.quote(each.name) for each in columns})

    return Table(*_asked(connection, name, describe))


def _asked(connection: Connection, about: str | None, question: Callable[[Database], Any]) -> Any:
    """A failure is kept too, or a server that is down would hold up every change."""
    if connection.type != "database":
        raise StepError(f"“{connection.name}” is not a database.")
    key = (
        "catalog:"
        + sha256(exactjson.encode([str(connection), connection.settings, connection.secrets, about])).hexdigest()
    )
    if (kept := cache.get(key)) is None:
        try:
            with connection.open() as database:
                kept = question(database), ""
        except StepError as error:
            kept = None, error.message
        cache.set(key, kept, KEPT_SECONDS)
    answer, fault = kept
    if fault:
        raise StepError(fault)
    return answer
