"""What databases on a server have in common. SQLAlchemy connects to them and describes their tables."""

import re
import socket
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy import types
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from console.connectors import egress_policy
from console.connectors.database import addresses, clocks, comparisons, errors
from console.connectors.database.clocks import ServerClock
from console.connectors.database.driver import DML, Driver
from console.connectors.database.errors import Diagnosis
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.sql import sqltext
from console.flows.sql.database import Column, Kind, Lag
from console.flows.sql.sqltext import Statement

_KINDS: dict[Any, Kind] = {
    types.Boolean: "boolean",
    types.Integer: "integer",
    types.Float: "float",
    types.Numeric: "decimal",
    types.DateTime: "datetime",
    types.Date: "date",
    types.Time: "time",
    types.Uuid: "uuid",
    types.JSON: "json",
    types.String: "text",
    (types.LargeBinary, types.BINARY, types.VARBINARY): "binary",
}
SERVER_TIME = re.compile(r"(?!.*utc).*(now\(|timestamp\b|getdate|sysdate|current_date)", re.IGNORECASE)


class ServerDriver(Driver):
    brand: str
    extra: ClassVar[str] = ""  # the package's extra that installs the library
    options: ClassVar[dict[str, Any]]  # for the library's `connect`, unless the URL says otherwise

    connection: sqlalchemy.Connection
    clock: ServerClock

    @classmethod
    def arguments(cls, url: sqlalchemy.URL) -> dict[str, Any]:
        """For the library's `connect`, in place of what SQLAlchemy makes of the URL."""
        return {name: value for name, value in cls.options.items() if name not in url.query}

    @staticmethod
    def dial(dialect: Any, record: Any, arguments: Any, options: Any) -> Any:
        """The library's connection, or None to leave that to SQLAlchemy. This is its `do_connect` event."""

    def connect(self) -> None:
        try:
            self.engine = _engine(type(self), self.url.set(password=self.settings.password.get_secret_value() or None))
        except ImportError:
            raise self.settings.fault(f"This database needs an extra: pip install 'tickwell[{self.extra}]'") from None
        except (ValueError, InvalidRequestError):
            raise self.settings.fault("An option after “?” in the address has a value that it can't take.") from None
        self.errors = (self.engine.dialect.loaded_dbapi.Error, DBAPIError, UnicodeError)
        try:
            for host in addresses.hosts(self.url):
                egress_policy.resolve(host)
            self.connection = self.engine.connect()
        except socket.gaierror:
            raise self.settings.fault("The database server's name is not known. Check its spelling.") from None
        except (OSError, *self.errors) as error:
            raise self.failure(error, self.diagnose_connect(self.error_text(error).lower())) from None
        self.raw = self.connection.connection.dbapi_connection
        with self._translating_errors():
            self.clock = self.read_clock()
            if not self.settings.time_zone:
                self._follow_server()
            self.prepare()
            self.raw.commit()

    @abstractmethod
    def read_clock(self) -> ServerClock: ...

    def _follow_server(self) -> None:
        if zone := self.server_zone():
            self.use_zone(zone.key)
        elif self.clock.now.utcoffset():
            raise self.settings.fault(
                f"The server's clock is at UTC{clocks.offset_text(self.clock.now)}, but the server doesn't say which "
                "time zone that is. Choose the connection's time zone."
            )

    def prepare(self) -> None:
        """Sets up the session."""

    def close(self) -> None:
        if self.raw:
            # Not `close`, which would first try to roll back, and log its failure on a connection that is lost.
            self.connection.invalidate()

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        try:
            return super().execute(sql, binds, control)
        finally:
            if not DML.intersection(sqltext.read(sql, self.dialect).words[:1]):
                self.inspector.clear_cache()  # it may have altered a table
                self._columns.clear()

    def lags(self, sql: str) -> Mapping[str, Lag]:
        now = self.clock.now
        behind = now.astimezone(self.zone).replace(tzinfo=None) - now.replace(tzinfo=None)
        if behind <= timedelta():
            return {}
        statement = sqltext.read(sql, self.dialect)
        with self._translating_errors():
            times = self.time_columns(statement)
            self.let_go()
        return {
            statement.binds[each.bind]: Lag(behind, column)
            for each in comparisons.comparisons(statement)
            for column in times
            if each.operator in (">", ">=") and column.name.lower() == each.name and not column.zoned
        }

    def columns_in(self, statement: Statement) -> list[Column]:
        if statement not in self._columns:
            self._columns[statement] = super().columns_in(statement)
        return self._columns[statement]

    def time_columns(self, statement: Statement) -> list[Column]:
        return [column for column in self.columns_in(statement) if column.kind in ("datetime", "date")]

    def binds_zoned(self, statement: Statement) -> list[bool | None]:
        """For each bind, whether its column holds times with a zone. None if it may be either."""
        columns, names = self.time_columns(statement), comparisons.names(statement)
        named = [column for column in columns if column.name.lower() in names] or columns
        compared = comparisons.columns_by_bind(statement)
        met = [
            {column.zoned for column in [each for each in named if each.name.lower() == compared.get(bind)] or named}
            for bind in range(len(statement.binds))
        ]
        return [None if len(zoned) > 1 else True in zoned for zoned in met]

    @cached_property
    def _columns(self) -> dict[Statement, list[Column]]:
        return {}

    def diagnose_connect(self, said: str) -> Diagnosis:
        """Goes by the error's text, as libraries give no code for most failures to connect."""
        for words, cause in [
            (("unknown database", "to database '", 'database "'), errors.NO_DATABASE),
            (("password", "access denied", "login failed", 'role "'), errors.SIGN_IN),
            (("timeout", "timed out"), errors.SILENT),
        ]:
            if any(word in said for word in words):
                return cause
        return errors.UNREACHABLE

    def error_codes(self, error: Any) -> Sequence[Any]:
        first = next(iter(unwrap(error).args), None)
        return [first[0] if isinstance(first, tuple) else first]

    def error_text(self, error: Any) -> str:
        return super().error_text(unwrap(error))

    def product(self) -> str:
        return f"{self.brand} {'.'.join(map(str, (self.engine.dialect.server_version_info or ())[:2]))}"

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
            self.column(found["name"], found["type"])._replace(
                primary_key=found["name"] in key, stamped=bool(SERVER_TIME.match(found.get("default") or ""))
            )
            for found in self.inspector.get_columns(*place)
        ]

    def column(self, name: str, declared: Any) -> Column:
        kind: Kind = next((kind for base, kind in _KINDS.items() if isinstance(declared, base)), "other")
        column = Column(name, kind, declared=type(declared).__name__.upper())
        if kind == "text":
            return column._replace(length=None if isinstance(declared, types.Enum) else declared.length)
        if kind == "decimal" and declared.precision:
            return column._replace(scale=declared.scale or 0, digits=declared.precision)
        if kind in ("datetime", "time"):
            return column._replace(scale=getattr(declared, "precision", None), zoned=declared.timezone)
        return column

    def unique_keys(self, table: str) -> list[list[str]]:
        place = self.locate(table)
        indexes = [index["column_names"] for index in self.inspector.get_indexes(*place) if index["unique"]]
        return [self.inspector.get_pk_constraint(*place)["constrained_columns"], *indexes]  # type: ignore[list-item]

    def _names_in(self, schema: str | None) -> list[str]:
        return self.inspector.get_table_names(schema) + self.inspector.get_view_names(schema)


def unwrap(error: Any) -> Any:
    """The library's own error. SQLAlchemy's wrapper would add the statement and its values."""
    return error.orig if isinstance(error, DBAPIError) else error


def shut_down_socket(descriptor: int) -> None:
    """Ends a wait on a server that no longer answers, not even to a cancellation."""
    with socket.socket(fileno=socket.dup(descriptor)) as link:
        link.shutdown(socket.SHUT_RDWR)


@lru_cache(maxsize=64)
def _engine(server: type[ServerDriver], url: sqlalchemy.URL) -> sqlalchemy.Engine:
    """An engine remembers what it learnt about its server. It has no pool, so no run inherits another's session."""
    options = server.arguments(url)
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True, connect_args=options)
    sqlalchemy.event.listen(engine, "do_connect", server.dial)
    return engine
