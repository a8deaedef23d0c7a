"""Oracle. This has not been run against a server."""

from decimal import Decimal
from typing import Any

from sqlalchemy import types

from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import CONNECT_SECONDS
from console.connections.sql.merging import Merging
from console.flows.database import Column
from console.flows.sqltext import Statement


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
