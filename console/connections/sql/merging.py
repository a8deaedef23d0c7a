"""Oracle and SQL Server, which upsert with MERGE. Neither has been run against a server."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from typing import Any, ClassVar

from sqlalchemy import types

from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import CONNECT_SECONDS, row_by_row
from console.connections.sql.server import Server, original
from console.flows.batches import Batch
from console.flows.database import Column
from console.flows.sqltext import Statement


class Merging(Server):
    upserts_in_order = False
    numbers: ClassVar[dict[Cause, list[int]]]  # the database's error numbers for each cause
    one_row: ClassVar[str] = ""  # what follows a SELECT of values alone
    end: ClassVar[str] = ""

    def error_number(self, error: Any) -> Any:
        first = next(iter(original(error).args), None)
        return getattr(first, "code", first[0] if isinstance(first, tuple) else first)

    def cause(self, error: Any) -> Cause:
        number = self.error_number(error)
        return next((cause for cause, numbers in self.numbers.items() if number in numbers), causes.OTHER)

    def insertion(self, table: str, rows: Batch, key: list[str]) -> tuple[str, Sequence[Any]]:
        return self._insert_or_merge(table, list(rows.fields), key, len(rows)), row_by_row(rows)

    def _insert_or_merge(self, table: str, names: list[str], key: list[str], rows: int) -> str:
        target = self.escape(self.quote_table(table))
        quoted = {name: self.escape(self.quote(name)) for name in names}
        listed = ", ".join(quoted.values())
        marks = map(self.mark, count(1))
        source = " UNION ALL ".join(
            f"SELECT {', '.join(f'{next(marks)} AS {name}' for name in quoted.values())}{self.one_row}"
            for _ in range(rows)
        )
        if not key:
            return f"INSERT INTO {target} ({listed}) {source}"
        same = " AND ".join(f"t.{quoted[name]} = s.{quoted[name]}" for name in key)
        changes = ", ".join(f"t.{quoted[name]} = s.{quoted[name]}" for name in names if name not in key)
        return (
            f"MERGE INTO {target} t USING ({source}) s ON ({same})"
            + (f" WHEN MATCHED THEN UPDATE SET {changes}" if changes else "")
            + f" WHEN NOT MATCHED THEN INSERT ({listed}) VALUES ({', '.join(f's.{name}' for name in quoted.values())})"
            + self.end
        )

    def check_target(self, table: str, key: list[str]) -> None:
        """MERGE matches by any columns, with or without an index."""


class Oracle(Merging):
    dialect = "oracle"
    extra = "oracle"
    options = {"tcp_connect_timeout": CONNECT_SECONDS, "expire_time": 1}
    most_binds = 2000
    savepoint = ("SAVEPOINT batch", "ROLLBACK TO SAVEPOINT batch", "")
    one_row = " FROM dual"
    numbers = {
        causes.DUPLICATE: [1, 30926],
        causes.REQUIRED: [1400, 1407],
        causes.REFERENCE: [2291, 2292],
        causes.RULE: [2290],
        causes.TOO_LONG: [12899],
        causes.TOO_BIG: [1438],
        causes.BAD_VALUE: [1722, 1790, 1861],
        causes.SYNTAX: [900, 907, 923, 933, 936],
        causes.READ_ONLY: [1456],
        causes.LOCKED: [54, 60],
        causes.STOPPED: [1013],
        causes.LOST: [3113, 3114],
        Cause("The SQL names a table or column that doesn't exist."): [904, 942],
    }

    def prepare(self) -> None:
        self.raw.outputtypehandler = self._exactly
        self.run(f"ALTER SESSION SET TIME_ZONE = '{self.zone.key}'")

    def product(self) -> str:
        return f"Oracle {self.version()}"

    def cancel(self) -> None:
        self.raw.cancel()

    def mark(self, number: int) -> str:
        return f":{number}"

    def render(self, statement: Statement) -> str:
        """Oracle refuses a closing semicolon, except after a PL/SQL block."""
        sql = super().render(statement)
        return sql if ";" in statement.words else sql.rstrip().rstrip(";")

    def quote(self, name: str) -> str:
        """SQLAlchemy shows Oracle's upper-case names in lower case."""
        return super().quote(self.engine.dialect.denormalize_name(name))

    def column(self, name: str, declared: Any) -> Column:
        """A DATE holds a time in whole seconds. The library drops a time's zone, so each goes as the session's."""
        column = super().column(name, declared)._replace(zoned=False)
        is_date = isinstance(declared, types.DateTime) and not isinstance(declared, types.TIMESTAMP)
        return column._replace(scale=0) if is_date else column

    def _exactly(self, cursor: Any, column: Any) -> Any:
        library = self.engine.dialect.loaded_dbapi
        wanted = {
            library.DB_TYPE_NUMBER: int if column.scale == 0 and column.precision else Decimal,
            library.DB_TYPE_CLOB: library.DB_TYPE_LONG,
            library.DB_TYPE_NCLOB: library.DB_TYPE_LONG_NVARCHAR,
            library.DB_TYPE_BLOB: library.DB_TYPE_LONG_RAW,
        }.get(column.type_code)
        return wanted and cursor.var(wanted, arraysize=cursor.arraysize)


class SQLServer(Merging):
    dialect = "mssql"
    extra = "sqlserver"
    options = {"login_timeout": CONNECT_SECONDS}
    most_binds = 2000
    savepoint = ("SAVE TRANSACTION batch", "ROLLBACK TRANSACTION batch", "")
    end = ";"
    # It has no read-only transaction, and needs no semicolon between statements.
    begin_reading = ""
    not_in_queries = {
        *("alter", "backup", "begin", "checkpoint", "commit", "create", "dbcc", "delete", "deny", "disable", "drop"),
        *("enable", "exec", "execute", "grant", "insert", "into", "kill", "merge", "opendatasource", "openquery"),
        *("openrowset", "reconfigure", "restore", "revoke", "rollback", "set", "shutdown", "truncate", "update"),
        *("updatetext", "use", "writetext"),
    }
    numbers = {
        causes.DUPLICATE: [2601, 2627, 8672],
        causes.REQUIRED: [515],
        causes.RULE: [547],
        causes.TOO_LONG: [2628, 8152],
        causes.TOO_BIG: [220, 8115],
        causes.BAD_VALUE: [241, 242, 245, 8114],
        causes.SYNTAX: [102, 156],
        causes.LOCKED: [1205, 1222],
        causes.LOST: [20006, 20047],
        Cause("The SQL names a table or column that doesn't exist."): [207, 208],
    }

    def product(self) -> str:
        return f"SQL Server {self.version()}"

    def cancel(self) -> None:
        self.raw._conn.cancel()

    def mark(self, number: int) -> str:
        return f"%(tickwell{number})s"

    def run(self, sql: str, values: Any = (), cursor: Any = None) -> Any:
        """The library takes any %s for a mark and has no escape, so the marks have names that no text will hold."""
        return super().run(sql, {f"tickwell{n}": value for n, value in enumerate(values, 1)} or None, cursor)  # type: ignore[arg-type]

    def other_schemas(self) -> list[str]:
        names = self.inspector.get_schema_names()
        return [name for name in names if name not in ("INFORMATION_SCHEMA", "guest", "sys") and name[:3] != "db_"]
