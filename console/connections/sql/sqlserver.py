"""SQL Server. This has not been run against a server."""

from typing import Any

from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import CONNECT_SECONDS
from console.connections.sql.merging import Merging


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
