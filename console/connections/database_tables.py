"""Creating a table in a user's database, and adding columns to one. Neither can be taken back, so both are audited."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Invalid
from console.common.validation import Document
from console.common.wording import quoted, words_in
from console.connections import asking, catalog
from console.connections.models import Connection
from console.connectors.database import new_tables
from console.flows.errors import StepError
from console.flows.sql.database import Column
from console.isolation.hosts import shared_state
from console.isolation.tasks import Parent

LONGEST_NAME = 60  # of a new table or column, in bytes. PostgreSQL would cut a longer one short
MAX_COLUMNS = 300


def name_fault(name: str) -> str:
    if len(name.encode()) > LONGEST_NAME:
        return "This name is too long for a database. Shorten it."
    is_plain = name[:1].strip() and all(each in "_ " or words_in(each) for each in name)
    return "" if is_plain else "Use only letters, digits, spaces and _."


def _checked(name: str) -> str:
    if fault := name_fault(name):
        raise ValueError(fault)
    return name


class NewColumn(Document):
    name: Annotated[str, AfterValidator(_checked)]
    type: Literal["text", "decimal", "integer", "date", "datetime", "boolean"]


class NewColumns(Document):
    table: str = Field(min_length=1, max_length=400)
    columns: list[NewColumn] = Field(min_length=1, max_length=MAX_COLUMNS)


def create(connection: Connection, table: str, columns: Sequence[Column], *, by: User) -> None:
    """Raises StepError."""
    asking.in_child(_change, connection, new_tables.create, table, columns)
    facts = {"table": table, "columns": [column.name for column in columns]}
    trail.record(by, "connection.create_table", connection, after=facts)
    catalog.tables(connection, afresh=True)


def add_columns(connection: Connection, wanted: NewColumns, *, by: User) -> None:
    """The caller checks that it may be done. Some databases commit each column by itself, so each has its own entry."""
    try:
        taken = set(map(str.casefold, catalog.table(connection, wanted.table, afresh=True).names))
        for column in wanted.columns:
            if column.name.casefold() in taken:
                raise Invalid(f"The table would have two columns called {quoted(column.name)}.")
            taken.add(column.name.casefold())
        try:
            for column in wanted.columns:
                added = Column(column.name, column.type)
                asking.in_child(_change, connection, new_tables.add_column, wanted.table, added)
                facts = {"table": wanted.table, "column": column.name, "type": column.type}
                trail.record(by, "connection.add_column", connection, after=facts)
        finally:
            catalog.table(connection, wanted.table, afresh=True)
    except StepError as error:
        raise Invalid(error.detail or error.message) from None


def _change(parent: Parent, connection: Connection, statement: Callable[..., None], *arguments: Any) -> None:
    with connection.open(shared_state(parent)) as driver:
        statement(driver, *arguments, asking.Writing(parent))
