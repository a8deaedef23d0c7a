"""SQL Server. The tests check what is handed to pymssql, but none has run against a server."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy.dialects import mssql

from console.connectors.database import clocks, errors
from console.connectors.database.clocks import ServerClock, with_whole_offset
from console.connectors.database.coercion import TOO_PRECISE, Coercer, CoercionError
from console.connectors.database.comparisons import BIND
from console.connectors.database.reading import Convert, shortest_single
from console.connectors.database.rows import Insertion, columns_to_set, row_by_row
from console.connectors.database.server import ServerDriver, unwrap
from console.connectors.database.session import CONNECT_SECONDS
from console.flows.errors import StepError
from console.flows.records.batches import Batch
from console.flows.sql.database import Column, Difference
from console.flows.sql.sqltext import Statement

_CONTINUED = re.compile(r"\\(\r?\n)")  # in a string, the server drops a backslash and the line break after it
_DETAILS = """
    SELECT name, scale, collation_name, CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int)
    FROM sys.columns WHERE object_id = OBJECT_ID(\0)
"""
_RESULT_TYPES = "SELECT column_ordinal, system_type_name FROM sys.dm_exec_describe_first_result_set(\0, NULL, 0)"


class SQLServerCoercer(Coercer):
    def to_datetime(self, value: Any, column: Column) -> Any:
        moment = super().to_datetime(value, column)
        if column.declared == "SMALLDATETIME" and moment.second:
            raise CoercionError("has seconds, and the column holds only whole minutes")
        if column.declared == "DATETIME" and moment.microsecond // 1000 % 10 not in (0, 3, 7):
            raise CoercionError(TOO_PRECISE)  # which counts in 300ths
        return moment


class SQLServerDriver(ServerDriver):
    brand = "SQL Server"
    dialect = "mssql"
    placeholder_format = BIND
    extra = "sqlserver"
    options = {"login_timeout": CONNECT_SECONDS}
    coercer_class = SQLServerCoercer
    quotes = ("[", "]")
    max_binds = 2000
    upserts_in_order = False
    needs_unique_key = False
    savepoint = ("SAVE TRANSACTION batch", "ROLLBACK TRANSACTION batch", "")
    # It has no read-only transaction, and needs no semicolon between statements.
    begin_reading = ""
    not_in_queries = {
        *("alter", "backup", "begin", "checkpoint", "commit", "create", "dbcc", "delete", "deny", "disable", "drop"),
        *("enable", "exec", "execute", "grant", "insert", "into", "kill", "merge", "opendatasource", "openquery"),
        *("openrowset", "reconfigure", "restore", "revoke", "rollback", "set", "shutdown", "truncate", "update"),
        *("updatetext", "use", "writetext"),
    }
    causes = {
        errors.DUPLICATE: [2601, 2627, 8672],
        errors.REQUIRED: [515],
        errors.RULE: [547, 550, 50000],
        errors.GENERATED: [271, 272, 273, 544, 8102],
        errors.TOO_LONG: [2628, 8152],
        errors.TOO_BIG: [220, 232, 8115],
        errors.BAD_VALUE: [241, 242, 245, 8114],
        errors.SYNTAX: [102, 156],
        errors.LOCKED: [1205, 1222],
        errors.LOST: [20004, 20006, 20017, 20047],
        errors.NO_SUCH_NAME: [207, 208],
    }

    def connect(self) -> None:
        super().connect()
        # Rolling back and cancelling raise the errors of the library's lower layer.
        self.errors += (self.engine.dialect.loaded_dbapi._mssql.MSSQLException,)

    def read_clock(self) -> ServerClock:
        (now,) = self.run("SELECT CONVERT(varchar(40), CAST(SYSDATETIMEOFFSET() AS datetimeoffset(0)), 126)").fetchone()
        return ServerClock(datetime.fromisoformat(now))

    def server_zone(self) -> ZoneInfo | None:
        with suppress(*self.errors):  # before version 2022 it doesn't say
            return clocks.named(self.run("SELECT CURRENT_TIMEZONE_ID()").fetchone()[0], self.clock)
        return None

    def prepare(self) -> None:
        self.run(f"SET LOCK_TIMEOUT {self.settings.lock_wait * 1000}")

    def commit(self) -> None:
        """After a statement's own BEGIN TRAN, the library's one COMMIT would save nothing."""
        self.run("WHILE @@TRANCOUNT > 1 COMMIT TRAN")
        super().commit()

    def cancel(self) -> None:
        self.raw._conn.cancel()

    def error_codes(self, error: Any) -> Sequence[Any]:
        """When a commit fails, the number is inside a sentence."""
        (number,) = super().error_codes(error)
        return [int(found[0]) if isinstance(number, str) and (found := re.search(r"\b\d+\b", number)) else number]

    def error_text(self, error: Any) -> str:
        parts = unwrap(error).args
        parts = parts[0] if parts and isinstance(parts[0], tuple) else parts
        texts = [part.decode(errors="replace") for part in parts if isinstance(part, bytes)]
        if not texts:
            return super().error_text(error)
        return " ".join(texts[0].partition("DB-Lib error message 20018")[0].split())

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        """The library binds by writing values into the statement. Given any, even None, it takes %d in a string for
        a placeholder, and it has no escape. So it quotes each value, and gets the finished statement alone.
        """
        cursor = super().run("", (), cursor)
        if sql:
            cursor.execute(self._filled(sql, values))
        return cursor

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        """The library doesn't say which columns are REAL, whose 0.1 it gives as 0.10000000149011612."""
        if _count_queries(statement) > 1:
            raise StepError("A query is one statement. Remove the second SELECT, or join the two with UNION ALL.")
        sql = self._filled(self.render(statement), self._timed(statement, values))
        declared = dict(self.run(_RESULT_TYPES, [sql]).fetchall())
        with closing(self.run(sql)) as cursor:
            numbers = range(1, len(cursor.description or ()) + 1)
            yield cursor, [shortest_single if declared.get(number) == "real" else None for number in numbers]

    def change(self, statement: Statement, values: list[Any]) -> int:
        if not {"exec", "execute"}.intersection(statement.words):
            return _drain(self.run(self.render(statement), self._timed(statement, values)))
        # A procedure takes no CAST. A datetimeoffset suits each type of parameter that holds a time.
        times = {at: value for at, value in enumerate(values, 1) if isinstance(value, datetime)}
        declared = "".join(f"DECLARE @tickwell{at} datetimeoffset = {BIND}; " for at in times)
        sql = statement.render(lambda at: f"@tickwell{at}" if at in times else BIND)
        moments = [time.replace(tzinfo=self.zone) for time in times.values()]
        others = [value for at, value in enumerate(values, 1) if at not in times]
        return _drain(self.run(declared + sql, moments + others))

    def insertion(self, target: str, rows: Batch, key: list[str]) -> Insertion:
        listed = ", ".join(map(self.quote, rows.fields))
        given = ", ".join(self._given(rows, name) for name in rows.fields)
        if key:
            changes = f"{self._when_matched(rows, key)} " if len(rows.fields) > len(key) else ""
            sql = (
                f"{self._merging(target, rows, key)} {changes}WHEN NOT MATCHED THEN INSERT ({listed}) VALUES ({given});"
            )
        else:
            sql = f"INSERT INTO {target} ({listed}) SELECT {given} FROM {self._source(rows)}"
        values = row_by_row(rows)
        return lambda: _drain(self.run(sql, values))

    def update_rows(self, table: str, rows: Batch, key: list[str]) -> int:
        """It counts the keys that are there, since a trigger's rows would be in the library's count."""
        target, values = self.quote_table(table), row_by_row(rows)
        there = f"SELECT 1 FROM {target} AS t WITH (UPDLOCK) WHERE {self._same(key)}"
        (found,) = self.run(f"SELECT COUNT(*) FROM {self._source(rows)} WHERE EXISTS ({there})", values).fetchone()
        if found == len(rows) and len(rows.fields) > len(key):
            _drain(self.run(f"{self._merging(target, rows, key)} {self._when_matched(rows, key)};", values))
        return int(found)

    def _merging(self, target: str, rows: Batch, key: list[str]) -> str:
        """Without the lock, two statements could each find a key missing, and both add it."""
        return f"MERGE INTO {target} WITH (HOLDLOCK) AS t USING {self._source(rows)} ON {self._same(key)}"

    def _source(self, rows: Batch) -> str:
        names = ", ".join(map(self.quote, rows.fields))
        return f"(VALUES {self._placeholders(len(rows.fields), len(rows))}) AS s ({names})"

    def _same(self, key: list[str]) -> str:
        return " AND ".join(f"t.{name} = s.{name}" for name in map(self.quote, key))

    def _when_matched(self, rows: Batch, key: list[str]) -> str:
        changes = (f"t.{self.quote(name)} = {self._given(rows, name)}" for name in columns_to_set(rows, key))
        return f"WHEN MATCHED THEN UPDATE SET {', '.join(changes)}"

    def _given(self, rows: Batch, name: str) -> str:
        """A column of nothing but NULL counts as one of integers, which a date can't be set to."""
        return "NULL" if all(value is None for value in rows.column(name)) else f"s.{self.quote(name)}"

    def _timed(self, statement: Statement, values: list[Any]) -> list[Any]:
        """A datetimeoffset takes a time with no offset for UTC, while a datetime refuses one that has an offset."""
        if self.zone is UTC or not any(isinstance(value, datetime) for value in values):
            return values
        return [
            value.replace(tzinfo=self.zone) if isinstance(value, datetime) and zoned is not False else value
            for value, zoned in zip(values, self.binds_zoned(statement), strict=True)
        ]

    def _filled(self, sql: str, values: Sequence[Any]) -> str:
        if not values:
            return sql
        first, *pieces = sql.split(BIND)
        # The space keeps 1-:n from becoming a comment when n is negative.
        return first + "".join([f" {self._literal(value)}{piece}" for value, piece in zip(values, pieces, strict=True)])

    def _literal(self, value: Any) -> str:
        """Times are in the forms that mean the same in every language. The library's own depend on the user's."""
        if isinstance(value, datetime):
            if value.tzinfo:
                return f"'{with_whole_offset(value).isoformat()}'"
            if value.microsecond % 1000:  # as bare text, a datetime column would refuse it
                return f"CAST('{value.isoformat()}' AS datetime2)"
            return f"'{value.isoformat(timespec='milliseconds' if value.microsecond else 'seconds')}'"
        if isinstance(value, date):
            return f"'{value.isoformat().replace('-', '')}'"
        if isinstance(value, str):
            if BIND in value:
                raise UnicodeError  # the library would end the statement there
            value = _CONTINUED.sub(r"\\\\\1\1", value)
        quote = self.engine.dialect.loaded_dbapi._mssql.quote_simple_value
        return str(quote(bytearray(value) if isinstance(value, bytes) else value), "utf-8")  # or it may go as text

    def describe(self, table: str) -> list[Column]:
        """Adds the scale, collation and code page, which SQLAlchemy leaves out."""
        details = {name: rest for name, *rest in self.run(_DETAILS, [self.quote_table(table)]).fetchall()}
        return [_detailed(column, *details[column.name]) for column in super().describe(table)]

    def column(self, name: str, declared: Any) -> Column:
        column = super().column(name, declared)
        if isinstance(declared, mssql.MONEY | mssql.SMALLMONEY):
            return column._replace(kind="decimal", scale=4)
        if isinstance(declared, mssql.XML):
            return column._replace(length=None)
        return column._replace(
            zoned=isinstance(declared, mssql.DATETIMEOFFSET), single=isinstance(declared, mssql.REAL)
        )

    def other_schemas(self) -> list[str]:
        names = self.inspector.get_schema_names()
        return [name for name in names if name not in ("INFORMATION_SCHEMA", "guest", "sys") and name[:3] != "db_"]


def _detailed(column: Column, scale: int, collation: str | None, code_page: int | None) -> Column:
    if column.kind in ("datetime", "time"):
        return column._replace(scale=scale)
    if column.kind != "text" or not collation:
        return column
    marks: dict[Difference, str] = {"case": "_CI", "accents": "_AI", "padding": ""}
    column = column._replace(ignores=frozenset(name for name, mark in marks.items() if mark in collation))
    if column.declared in ("CHAR", "VARCHAR", "TEXT"):  # these store ? for a character that their code page lacks
        with suppress(LookupError):
            return column._replace(encoding=codecs.lookup(f"cp{code_page}").name)
    return column


def _count_queries(statement: Statement) -> int:
    """No semicolon need part them, and the library would give the rows of the second as more of the first, or none."""
    count, depth, previous = 0, 0, ""
    for token in re.findall(r'\[[^\]]*\]|"[^"]*"|[@#\w]+|[()]', " ".join(statement.code).lower()):
        depth += (token == "(") - (token == ")")
        count += token == "select" and not depth and previous not in ("union", "all", "except", "intersect")
        previous = token
    return count


def _drain(cursor: Any) -> int:
    """Reads a statement's further results, among which a procedure's or a trigger's error may be."""
    changed = 0 if cursor.description else int(cursor.rowcount)
    while cursor.description and cursor.nextset():
        pass
    return changed
