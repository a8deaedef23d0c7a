"""MySQL and MariaDB."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, tzinfo
from types import NoneType
from typing import Any

import msgspec
import pymysql
from pymysql.constants import FIELD_TYPE
from sqlalchemy import types
from sqlalchemy.dialects import mysql

from console import exactjson
from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import CONNECT_SECONDS
from console.connections.sql.fitting import Fitter
from console.connections.sql.reading import Convert
from console.connections.sql.server import Server, original, sever
from console.flows.batches import Batch
from console.flows.database import Column
from console.flows.errors import StepError
from console.flows.sqltext import Statement
from console.flows.values import types_in

_CAUSES = {
    number: cause
    for cause, numbers in {
        causes.DUPLICATE: [1062, 1586],
        causes.REQUIRED: [1048, 1364],
        causes.REFERENCE: [1216, 1217, 1451, 1452],
        causes.RULE: [1369, 1644, 3819, 4025],
        causes.TOO_LONG: [1153, 1406],
        causes.TOO_BIG: [1264, 1690],
        causes.BAD_VALUE: [1265, 1292, 1366, 1367, 1411, 3140],
        causes.SYNTAX: [1064],
        causes.READ_ONLY: [1290, 1792],
        causes.LOCKED: [1205, 1213],
        causes.STOPPED: [1317, 1969, 3024],
        causes.FULL: [1021, 1114],
        causes.LOST: [0, 1053, 1927, 2006, 2013],
    }.items()
    for number in numbers
}
_ABOUT_THE_SQL = {1044, 1046, 1049, 1050, 1052, 1054, 1055, 1136, 1142, 1143, 1146, 1305, 1318, 1370}
_TOO_MANY_ROWS = 1242
_HURRIED = {"connect_timeout": 1, "read_timeout": 1}
_MOST_CHARACTERS = 1_000_000  # in one statement, which keeps it under the smallest usual max_allowed_packet
_CLOCKS = {"now", "curdate", "curtime", "sysdate", "current_date", "current_time", "current_timestamp", "call"}
_BINARY = (mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB)


class MySQLFitter(Fitter):
    session_zone: tzinfo  # in which the server reads and shows TIMESTAMP columns

    def to_datetime(self, value: Any, column: Column) -> Any:
        moment = super().to_datetime(value, column)
        return moment.astimezone(self.session_zone) if column.zoned else moment


class MySQL(Server):
    dialect = "mysql"
    fitter_class = MySQLFitter
    fitter: MySQLFitter
    upserting = False
    begin_reading = "START TRANSACTION READ ONLY"
    # The library's connect_timeout ends at the TCP handshake, so reads have a timeout until the session is set up.
    options = {"connect_timeout": CONNECT_SECONDS, "read_timeout": CONNECT_SECONDS, "charset": "utf8mb4"}

    def prepare(self) -> None:
        self.raw.decoders.pop(FIELD_TYPE.TIME, None)
        self.run(
            "SET sql_mode = CONCAT(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''),"
            " ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), net_write_timeout = 3600"
        )
        self.fitter.session_zone = self.zone
        try:
            self.run("SET time_zone = %s", ["+00:00" if self.zone.key == "UTC" else self.zone.key])
            self.knows_zone = True
        except pymysql.OperationalError:
            self.knows_zone = False
            self._keep_offset_of([])
        self.raw._read_timeout = None

    def product(self) -> str:
        return f"{'MariaDB' if 'MariaDB' in self.raw.get_server_info() else 'MySQL'} {self.version()}"

    def cancel(self) -> None:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        try:
            with closing(pymysql.connect(*arguments, **{**options, **_HURRIED})) as other:
                other.cursor().execute("KILL QUERY %s", [self.raw.thread_id()])
        except pymysql.Error:
            if link := self.raw._sock:
                sever(link.fileno())

    def cause(self, error: Any) -> Cause:
        number = next(iter(original(error).args), None)
        if number in _ABOUT_THE_SQL:
            return causes.quoting(self.said(error))
        if number == _TOO_MANY_ROWS and self.upserting:
            return causes.DUPLICATE
        return _CAUSES.get(number or 0, causes.OTHER)

    def said(self, error: Any) -> str:
        number, *rest = original(error).args or [None]
        if number == _TOO_MANY_ROWS and self.upserting:
            return causes.DUPLICATE.words
        return " ".join(str(rest[0]).split()) if rest else super().said(error)

    def mark(self, number: int) -> str:
        return "%s"

    def escape(self, sql: str) -> str:
        return sql.replace("%", "%%")

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        self._keep_offset_of(values, statement)
        self.run(self.begin_reading)
        cursor = self.run(self.render(statement), values, self.raw.cursor(pymysql.cursors.SSCursor))
        readers: dict[int, Convert] = {
            FIELD_TYPE.JSON: exactjson.decode,
            FIELD_TYPE.BIT: int.from_bytes,
            FIELD_TYPE.TIMESTAMP: self._in_session_zone,
        }
        try:
            yield cursor, [readers.get(column[1]) for column in cursor.description or ()]
        finally:
            with suppress(pymysql.Error, OSError):
                if self.raw.open and self.raw._result and self.raw._result.unbuffered_active:
                    self.cancel()  # or closing would read all the remaining rows
                cursor.close()

    def change(self, statement: Statement, values: list[Any]) -> int:
        self._keep_offset_of(values, statement)
        # Closing reads a procedure's further results, among which its error may be.
        with closing(self.run(self.render(statement), values)) as cursor:
            return 0 if cursor.description else int(cursor.rowcount)

    def check_target(self, table: str, key: list[str]) -> None:
        super().check_target(table, key)
        self._keep_offset_of([])
        engine = self.inspector.get_table_options(*self.locate(table)).get("mysql_engine", "")
        if engine.lower() in ("myisam", "aria", "memory", "csv", "archive"):
            raise StepError(f"The table “{table}” is stored by {engine}, which can't undo half a write. Use InnoDB.")

    def insert(self, table: str, rows: Batch, key: list[str]) -> tuple[str, str] | None:
        if len(rows) > 1 and sum(_characters(rows.column(name)) for name in rows.fields) > _MOST_CHARACTERS:
            return causes.TOO_LONG.words, ""  # so that it comes again in halves
        self.upserting = True
        try:
            return super().insert(table, rows, key)
        finally:
            self.upserting = False

    def source_of(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """The library binds a value by writing it into the statement, which is much quicker a column at a time."""
        literals = zip(*(self._literals(rows.column(name)) for name in rows.fields), strict=True)
        return self.escape(f"VALUES ({'),('.join(map(','.join, literals))})"), ()

    def _literals(self, values: Sequence[Any]) -> Iterable[str]:
        types = types_in(values) - {NoneType}
        if types == {date}:
            values, types = msgspec.to_builtins(values), {str}
        if types == {str} and self.raw.escape(together := "".join(filter(None, values))) == f"'{together}'":
            return ["NULL" if text is None else f"'{text}'" for text in values]  # nothing in them needs escaping
        if types == {int}:
            return ["NULL" if number is None else str(number) for number in values]
        return map(self.raw.escape, values)

    def on_conflict(self, names: list[str], key: list[str]) -> str:
        """MySQL would update whichever row clashes on any unique index. A subquery of two rows makes that fail."""
        same = " AND ".join(f"{name} <=> VALUES({name})" for name in map(self.quote, key))
        first = self.quote(key[0])
        guard = f"{first} = IF(IF({same}, 1, (SELECT 1 UNION ALL SELECT 2)), {first}, {first})"
        changes = [f"{self.quote(name)} = VALUES({self.quote(name)})" for name in names if name not in key]
        return f"ON DUPLICATE KEY UPDATE {', '.join([guard, *changes])}"

    def column(self, name: str, declared: Any) -> Column:
        if isinstance(declared, types.DateTime):
            return Column(name, "datetime", scale=declared.fsp or 0, zoned=isinstance(declared, types.TIMESTAMP))  # type: ignore[attr-defined]
        if isinstance(declared, mysql.SET):
            return Column(name, "text")
        return Column(name, "binary") if isinstance(declared, _BINARY) else super().column(name, declared)

    def _in_session_zone(self, value: Any) -> Any:
        return value.replace(tzinfo=self.fitter.session_zone) if isinstance(value, datetime) else value

    def _keep_offset_of(self, values: list[Any], statement: Statement | None = None) -> None:
        """A server without zone tables knows only offsets, so the session takes the one that the statement needs.

        That is the offset of its earliest time, unless it has none or asks the server for the time.
        """
        if self.knows_zone:
            return
        times = [value.replace(tzinfo=self.zone) for value in values if isinstance(value, datetime)]
        if not times or (statement and _CLOCKS.intersection(statement.words)):
            times = [datetime.now(UTC).astimezone(self.zone)]
        offset = f"{min(times):%z}"[:5]
        self.fitter.session_zone = datetime.strptime(offset, "%z").tzinfo or UTC
        self.run("SET time_zone = %s", [f"{offset[:3]}:{offset[3:]}"])


def _characters(values: Sequence[Any]) -> int:
    if types_in(values).isdisjoint({str, bytes}):
        return 0
    return sum([len(value) for value in values if type(value) is str or type(value) is bytes])
