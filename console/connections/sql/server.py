"""What databases on a server have in common. SQLAlchemy connects to them and describes their tables."""

import socket
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy import types
from sqlalchemy.exc import DBAPIError

from console.connections import guards
from console.connections.sql import addresses, causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import Driver
from console.flows.database import Column, Kind
from console.flows.errors import StepError
from console.flows.host import Control

_KINDS: dict[Any, Kind] = {
    types.Boolean: "boolean",
    types.Integer: "integer",
    types.Float: "float",
    types.Numeric: "decimal",
    types.DateTime: "datetime",
    types.Date: "date",
    types.JSON: "json",
    types.String: "text",
    (types.LargeBinary, types.BINARY, types.VARBINARY): "binary",
}


class Server(Driver):
    extra: ClassVar[str] = ""  # the package's extra that installs the library
    options: ClassVar[dict[str, Any]]  # for the library's `connect`, unless the URL says otherwise

    connection: sqlalchemy.Connection

    def connect(self) -> None:
        try:
            self.engine = _engine(type(self), self.url.set(password=self.settings.password.get_secret_value() or None))
        except ImportError:
            raise self.settings.fault(f"This database needs an extra: pip install 'tickwell[{self.extra}]'") from None
        except ValueError:
            raise self.settings.fault("An option after “?” in the address has a value that it can't take.") from None
        self.errors = (self.engine.dialect.loaded_dbapi.Error, DBAPIError, UnicodeError)
        try:
            for host in addresses.hosts(self.url):
                guards.resolve(host)
            self.connection = self.engine.connect()
        except socket.gaierror:
            raise self.settings.fault("The database server's name is not known. Check its spelling.") from None
        except (OSError, *self.errors) as error:
            raise self.failure(error, self.cause_of_refusal(self.said(error).lower())) from None
        self.raw = self.connection.connection.dbapi_connection
        with self._explaining():
            self.prepare()
            self.raw.commit()

    def prepare(self) -> None:
        """Sets up the session."""

    def close(self) -> None:
        if self.raw:
            # Not `close`, which would first try to roll back, and log its failure on a connection that is lost.
            self.connection.invalidate()

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        self.inspector.clear_cache()  # the statement may alter a table
        return super().execute(sql, binds, control)

    def cause_of_refusal(self, said: str) -> Cause:
        """Libraries give no code for most failures to connect."""
        for words, cause in [
            (("unknown database", "to database '", 'database "'), causes.NO_DATABASE),
            (("password", "access denied", "login failed", 'role "'), causes.SIGN_IN),
            (("timeout", "timed out"), causes.SILENT),
        ]:
            if any(word in said for word in words):
                return cause
        return causes.UNREACHABLE

    def said(self, error: Any) -> str:
        return super().said(original(error))

    def version(self) -> str:
        return ".".join(map(str, (self.engine.dialect.server_version_info or ())[:2]))

    def quote(self, name: str) -> str:
        preparer = self.engine.dialect.identifier_preparer
        closing = preparer.final_quote
        return preparer.initial_quote + name.replace(closing, closing * 2) + closing

    def quote_table(self, table: str) -> str:
        return ".".join(self.quote(part) for part in reversed(self.locate(table)) if part)

    @cached_property
    def inspector(self) -> sqlalchemy.Inspector:
        return sqlalchemy.inspect(self.connection)

    def list_tables(self) -> list[str]:
        others = [name for name in self.other_schemas() if name != self.inspector.default_schema_name]
        return [*self._names_in(None), *(f"{schema}.{name}" for schema in others for name in self._names_in(schema))]

    def other_schemas(self) -> list[str]:
        return []

    def locate(self, table: str) -> tuple[str, str | None]:
        """A table's name and schema as the database spells them."""
        schema, _, name = table.rpartition(".")
        for found in [(table, None), (name, schema or None), (name.lower(), schema.lower() or None)]:
            if self.inspector.has_table(*found):
                return found
        if alike := [other for other in self._names_in(None) if other.casefold() == table.casefold()]:
            return alike[0], None
        raise StepError(f"There is no table called “{table}”, or the user may not see it.")

    def describe(self, table: str) -> list[Column]:
        place = self.locate(table)
        key = self.inspector.get_pk_constraint(*place)["constrained_columns"]
        return [
            self.column(found["name"], found["type"])._replace(primary_key=found["name"] in key)
            for found in self.inspector.get_columns(*place)
        ]

    def column(self, name: str, declared: Any) -> Column:
        kind: Kind = next((kind for base, kind in _KINDS.items() if isinstance(declared, base)), "other")
        if kind == "text":
            return Column(name, kind, length=None if isinstance(declared, types.Enum) else declared.length)
        if kind == "decimal":
            return Column(name, kind, scale=max(declared.scale or 0, 0) if declared.precision else None)
        if kind == "datetime":
            return Column(name, kind, scale=getattr(declared, "precision", None), zoned=declared.timezone)
        return Column(name, kind)

    def unique_keys(self, table: str) -> list[list[str]]:
        place = self.locate(table)
        indexes = [index["column_names"] for index in self.inspector.get_indexes(*place) if index["unique"]]
        return [self.inspector.get_pk_constraint(*place)["constrained_columns"], *indexes]  # type: ignore[list-item]

    def _names_in(self, schema: str | None) -> list[str]:
        return self.inspector.get_table_names(schema) + self.inspector.get_view_names(schema)


def original(error: Any) -> Any:
    """The library's own error. SQLAlchemy's wrapper would add the statement and its values."""
    return error.orig if isinstance(error, DBAPIError) else error


def sever(descriptor: int) -> None:
    """Ends a wait on a server that no longer answers, not even to a cancellation."""
    with socket.socket(fileno=socket.dup(descriptor)) as link:
        link.shutdown(socket.SHUT_RDWR)


@lru_cache(maxsize=64)
def _engine(server: type[Server], url: sqlalchemy.URL) -> sqlalchemy.Engine:
    """An engine remembers what it learnt about its server. It has no pool, so no run inherits another's session."""
    options = {name: value for name, value in server.options.items() if name not in url.query}
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True, connect_args=options)
