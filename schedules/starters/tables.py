"""A database's tables and columns, as templates offer and check them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from console.connections.models import Connection
from console.errors import Invalid
from console.flows.database import Column, Database
from console.flows.errors import StepError
from console.flows.wording import no_such


class Table(NamedTuple):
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

    def listed(self, names: Sequence[str]) -> str:
        return ", ".join(self.quoted_columns[name] for name in dict.fromkeys(names))

    def key(self, chosen: list[str]) -> list[str]:
        if key := chosen or self.primary_key:
            return key
        raise Invalid.at("key", "The table has no primary key. Choose the columns that tell one row from another.")


def names(connection: Connection) -> list[str]:
    with _opened(connection) as database:
        return database.tables()


def named(connection: Connection, name: str) -> Table:
    with _opened(connection) as database:
        if name not in (real := database.tables()):
            raise Invalid.at("table", no_such("table", name, real))
        columns = database.columns(name)
        quoted = {column.name: database.quote(column.name) for column in columns}
        return Table(database.quote_table(name), columns, quoted, connection.settings["url"].startswith("sqlite"))


@contextmanager
def _opened(connection: Connection) -> Iterator[Database]:
    try:
        with connection.open() as database:
            yield database
    except StepError as error:
        raise Invalid.at("database", f"Its tables can't be read. {error.message}") from None
