"""A database's tables and columns. A form is redrawn at each change, so they are cached briefly."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from hashlib import sha256
from operator import methodcaller
from typing import Any, NamedTuple

from django.core.cache import cache

from console.common import exactjson
from console.common.errors import Busy
from console.connections import asking
from console.connections.models import Connection
from console.flows.errors import StepError
from console.flows.sql.database import Column, Database

CACHE_SECONDS = 30


class TableDescription(NamedTuple):
    quoted: str = ""
    columns: Sequence[Column] = ()
    quoted_columns: dict[str, str] = {}
    is_sqlite: bool = False

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def primary_key(self) -> list[str]:
        return [column.name for column in self.columns if column.primary_key]

    @property
    def times(self) -> list[str]:
        """The columns that can be compared with a time. SQLite has no type for times, and keeps them as text."""
        kinds = ("datetime", "date", "text", "other") if self.is_sqlite else ("datetime", "date")
        return [column.name for kind in kinds for column in self.columns if column.kind == kind]

    def kind_of(self, name: str) -> str:
        return next(column.kind for column in self.columns if column.name == name)

    def listed(self, names: Iterable[str]) -> str:
        return ", ".join(self.quoted_columns[name] for name in dict.fromkeys(names))


def tables(connection: Connection, *, afresh: bool = False) -> list[str]:
    """Raises StepError, as `table` does."""
    return list(_cached(connection, None, methodcaller("tables"), afresh))


def table(connection: Connection, name: str, *, afresh: bool = False) -> TableDescription:
    is_sqlite = connection.settings.get("url", "").startswith("sqlite")
    return TableDescription(*_cached(connection, name, partial(_describe, name, is_sqlite), afresh))


def _describe(name: str, is_sqlite: bool, database: Database) -> TableDescription:
    columns = database.columns(name)
    quoted = {each.name: database.quote(each.name) for each in columns}
    return TableDescription(database.quote_table(name), columns, quoted, is_sqlite)


def _cached(connection: Connection, about: str | None, question: Callable[[Database], Any], afresh: bool) -> Any:
    """A failure is cached too, or a server that is down would hold up every change."""
    if connection.type != "database":
        raise StepError(f"“{connection.name}” is not a database.")
    asked = exactjson.encode([str(connection), connection.settings, connection.secrets, about])
    key = f"catalog:{sha256(asked).hexdigest()}"
    if afresh or (kept := cache.get(key)) is None:
        try:
            kept = asking.ask(connection, question), ""
        except StepError as error:
            kept = None, error.message
        except Busy as refusal:
            raise StepError(refusal.detail) from None
        cache.set(key, kept, CACHE_SECONDS)
    answer, fault = kept
    if fault:
        raise StepError(fault)
    return answer
