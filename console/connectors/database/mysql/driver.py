"""MySQL and MariaDB."""

import re
import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime
from functools import cached_property
from types import NoneType
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import pymysql
from pymysql.constants import FIELD_TYPE
from sqlalchemy import types
from sqlalchemy.dialects import mysql

from console.common import exactjson
from console.common.times import in_zone
from console.connectors.database import clocks, comparisons, errors
from console.connectors.database.clocks import ServerClock
from console.connectors.database.errors import Diagnosis, WriteFault
from console.connectors.database.mysql.binary_protocol import PreparedStatement, lose_digits_as_text
from console.connectors.database.mysql.columns import MySQLCoercer, ignored_by
from console.connectors.database.offsets import FixedOffsetDriver
from console.connectors.database.reading import Convert
from console.connectors.database.rows import columns_to_set
from console.connectors.database.server import SERVER_TIME, shut_down_socket, unwrap
from console.connectors.database.session import CONNECT_SECONDS
from console.flows.errors import StepError
from console.flows.records.batches import Batch
from console.flows.records.values import NUMBERS, types_in
from console.flows.sql.database import Column, Kind
from console.flows.sql.sqltext import Statement

_ABOUT_THE_SQL = {1044, 1046, 1049, 1050, 1052, 1054, 1055, 1136, 1142, 1143, 1146, 1305, 1318, 1370}
_BAD_NAME = {1059, 1102, 1103}
_TOO_MANY_ROWS = 1242
_NOT_PREPARED = {1047, 1295, 1461}  # the server, or a proxy before it, prepares no statement
_SHORT_TIMEOUTS = {"connect_timeout": 1, "read_timeout": 1}
_MAX_CHARACTERS = 1_000_000  # in one statement, which keeps it under the smallest usual max_allowed_packet
# With these, or with a date in a string, the server works out a time's date or hour in the session's zone.
_CALENDAR = {
    *("adddate", "cast", "concat", "convert", "convert_tz", "date", "date_add", "date_format", "date_sub", "datediff"),
    *("day", "dayname", "dayofmonth", "dayofweek", "dayofyear", "extract", "hour", "interval"),
    *("last_day", "month", "monthname", "quarter", "str_to_date", "subdate", "time", "timediff", "timestampadd"),
    *("timestampdiff", "to_days", "week", "weekday", "weekofyear", "year", "yearweek"),
}
_DATE_IN_STRING = re.compile(r"['\"]\d{4}-\d")
_GUESSED = re.compile("Truncated incorrect (?:DOUBLE|DECIMAL) value: (.*)", re.DOTALL)
_NO_DATE = re.compile(r"0000-00-00[ 0:.]*")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["tinyint", "smallint", "mediumint", "int", "bigint"], "integer"),
    **dict.fromkeys(["char", "varchar", "tinytext", "text", "mediumtext", "longtext"], "text"),
    **dict.fromkeys(["float", "double"], "float"),
    **dict.fromkeys(["datetime", "timestamp"], "datetime"),
    "decimal": "decimal",
    "date": "date",
}
_BINARY = (mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB)


class _Connection(pymysql.Connection):  # type: ignore[misc]
    def _create_ssl_ctx(self, options: Any) -> Any:
        """Given no TLS option, PyMySQL checks no certificate, yet reads all the system's for each connection."""
        if options:
            return super()._create_ssl_ctx(options)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


class MySQLDriver(FixedOffsetDriver):
    dialect = "mysql"
    placeholder_format = "%s"
    coercer_class = MySQLCoercer
    coercer: MySQLCoercer
    upserting = False
    begin_reading = "START TRANSACTION READ ONLY"
    # The library's connect_timeout ends at the TCP handshake, so reads have a timeout until the session is set up.
    options = {"connect_timeout": CONNECT_SECONDS, "read_timeout": CONNECT_SECONDS, "charset": "utf8mb4"}
    causes = {
        errors.DUPLICATE: [1062, 1586],
        errors.REQUIRED: [1048, 1364],
        errors.REFERENCE: [1216, 1217, 1451, 1452],
        errors.RULE: [1369, 1644, 3819, 4025],
        errors.TOO_LONG: [1153, 1406],
        errors.TOO_BIG: [1264, 1690],
        errors.BAD_VALUE: [1265, 1292, 1366, 1367, 1411, 3140],
        errors.BAD_TEXT: [1977],
        errors.GENERATED: [1906, 3105],
        errors.SYNTAX: [1064],
        errors.READ_ONLY: [1290, 1792],
        errors.LOCKED: [1205, 1213],
        errors.STOPPED: [1317, 1969, 3024],
        errors.FULL: [1021, 1114],
        errors.LOST: [1053, 1927, 2006, 2013],
    }

    @staticmethod
    def dial(dialect: Any, record: Any, arguments: Any, options: Any) -> Any:
        return _Connection(*arguments, **options)

    def read_clock(self) -> ServerClock:
        now, offset, zone, system = self.run(
            "SELECT NOW(), TIME_FORMAT(TIMEDIFF(NOW(), UTC_TIMESTAMP()), '%%H:%%i'), @@time_zone, @@system_time_zone"
        ).fetchone()
        return ServerClock(datetime.fromisoformat(f"{now}{'+' * (offset[0] != '-')}{offset}"), zone, system)

    def server_zone(self) -> ZoneInfo | None:
        return clocks.named(self.clock.zone, self.clock) or clocks.matching(self._offsets, self.clock)

    def _offsets(self, moments: Sequence[datetime]) -> list[int]:
        given = " UNION ALL ".join(f"SELECT TIMESTAMP '{moment:%F %T}' AS at" for moment in moments)
        sql = f"SELECT at, TIMESTAMPDIFF(SECOND, at, CONVERT_TZ(at, '+00:00', %s)) FROM ({given}) AS given"
        found = dict(self.run(sql, [self.clock.zone]).fetchall())
        return [found[moment.replace(tzinfo=None)] for moment in moments]

    def prepare(self) -> None:
        self.brand = "MariaDB" if "MariaDB" in self.raw.get_server_info() else "MySQL"
        self.quotes = (self.engine.dialect.identifier_preparer.initial_quote,) * 2  # which depends on ANSI_QUOTES
        self.raw.decoders.pop(FIELD_TYPE.TIME, None)
        # At each of the last three limits the server would cut a result short, and at most warn of it.
        self.run(
            "SET sql_mode = CONCAT(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''),"
            " ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), net_write_timeout = 3600,"
            " sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824"
            " /*M!100202 , max_recursive_iterations = 4294967295 */,"
            " lock_wait_timeout = %s, innodb_lock_wait_timeout = %s",
            [self.settings.lock_wait] * 2,
        )
        self.session_zone_name = self.clock.zone
        super().prepare()
        self.raw._read_timeout = None

    def alter_zone(self, zone: str) -> None:
        self.run("SET time_zone = %s", [zone])

    def cancel(self) -> None:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        try:
            with closing(_Connection(*arguments, **{**options, **_SHORT_TIMEOUTS})) as other:
                other.cursor().execute("KILL QUERY %s", [self.raw.thread_id()])
        except pymysql.Error:
            if link := self.raw._sock:
                shut_down_socket(link.fileno())

    def diagnose_other(self, error: Any) -> Diagnosis:
        (number,) = self.error_codes(error)
        if number in _ABOUT_THE_SQL:
            return errors.quoting(self.error_text(error))
        if number == _TOO_MANY_ROWS and self.upserting:
            return errors.DUPLICATE
        return errors.OTHER if number else errors.LOST

    def error_text(self, error: Any) -> str:
        number, *rest = unwrap(error).args or [None]
        if number == _TOO_MANY_ROWS and self.upserting:
            return errors.DUPLICATE.message
        return " ".join(str(rest[0]).split()) if rest else super().error_text(error)

    def escape(self, sql: str) -> str:
        return sql.replace("%", "%%")

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        values = self._in_session(statement, values)
        self.start(self.begin_reading)
        sql = self.render(statement)
        with self._opened(sql, values) as cursor:
            readers: dict[int, Convert] = {
                FIELD_TYPE.JSON: exactjson.decode,
                FIELD_TYPE.BIT: int.from_bytes,
                FIELD_TYPE.DATE: _dated,
                FIELD_TYPE.DATETIME: _dated,
                FIELD_TYPE.TIMESTAMP: self._moment,
            }
            try:
                yield cursor, [readers.get(column[1]) for column in cursor.description or ()]
                if not types_in(values).isdisjoint(NUMBERS) and not self.raw._result.unbuffered_active:
                    self._refuse_guessed_numbers(statement)
            finally:
                self._abandon(cursor)

    def _refuse_guessed_numbers(self, statement: Statement) -> None:
        """Beside a number, text counts as the number that it starts with, or as 0. The server only warns of it.

        A plain column is guarded beforehand. This catches the rest, such as `trim(code) = 0`. Text that the SQL
        itself holds is meant, as in `:id = 'all' or id = :id`.
        """
        warnings = self.raw.show_warnings() if self.raw._result.warning_count else ()
        guessed = [found[1] for _, _, text in warnings if (found := _GUESSED.match(text))]
        if not all(text in "".join(statement.pieces) for text in guessed):
            raise StepError(
                "The SQL makes the database take text for a number that it is not, which would match the wrong rows. "
                "Compare text with text: convert the value with | text."
            )

    def _abandon(self, cursor: Any) -> None:
        with suppress(pymysql.Error, OSError):
            if self.raw.open and self.raw._result and self.raw._result.unbuffered_active:
                self.cancel()  # or closing would read all the remaining rows
            cursor.close()

    @contextmanager
    def _opened(self, sql: str, values: list[Any]) -> Iterator[Any]:
        """An unbuffered cursor on a query's rows, through whichever protocol keeps their digits."""
        try:
            prepared = PreparedStatement(self.raw, self.cursor().mogrify(sql, values))
        except pymysql.Error as error:
            if error.args[0] not in _NOT_PREPARED:
                raise
            cursor = self.run(sql, values, self.raw.cursor(pymysql.cursors.SSCursor))
            if lose_digits_as_text(cursor._result.fields):
                self._abandon(cursor)
                raise StepError(
                    "This server can't send a FLOAT with all its digits. Add + 0e0 to the column."
                ) from None
            yield cursor
            return
        with closing(prepared):
            if lose_digits_as_text(prepared.fields):
                yield prepared.execute()
            else:
                yield self.run(sql, values, self.raw.cursor(pymysql.cursors.SSCursor))

    def change(self, statement: Statement, values: list[Any]) -> int:
        values = self._in_session(statement, values)
        # Closing reads a procedure's further results, among which its error may be.
        with closing(self.run(self.render(statement), values)) as cursor:
            changed = 0 if cursor.description else int(cursor.rowcount)
        self._refuse_guessed_numbers(statement)
        return changed

    def prepare_target(self, table: str, key: list[str]) -> None:
        super().prepare_target(table, key)
        self.coercer.session_zone = self.session_zone
        engine = self.inspector.get_table_options(*self.locate(table)).get("mysql_engine", "")
        if engine.lower() in ("myisam", "aria", "memory", "csv", "archive"):
            raise StepError(f"The table “{table}” is stored by {engine}, which can't undo half a write. Use InnoDB.")

    def insert(self, rows: Batch, send: Callable[[], None]) -> WriteFault | None:
        if _is_too_long(rows):
            return WriteFault(errors.TOO_LONG)
        self.upserting = True
        try:
            return super().insert(rows, send)
        finally:
            self.upserting = False

    def update(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        return WriteFault(errors.TOO_LONG) if _is_too_long(rows) else super().update(table, rows, key)

    def update_rows(self, table: str, rows: Batch, key: list[str]) -> int:
        """The first SELECT finds no row, but gives a key's text its column's collation."""
        target, quoted = self.quote_table(table), {name: self.quote(name) for name in rows.fields}
        typed = ", ".join(
            quoted[name] if name in key and self.target[name].kind == "text" else f"NULL AS {quoted[name]}"
            for name in quoted
        )
        literals = zip(*(self._literals(rows.column(name)) for name in quoted), strict=True)
        given = " UNION ALL SELECT ".join([f"SELECT {typed} FROM {target} WHERE FALSE", *map(",".join, literals)])
        same = " AND ".join(f"target.{quoted[name]} = given.{quoted[name]}" for name in key)
        changes = ", ".join(f"target.{quoted[name]} = given.{quoted[name]}" for name in columns_to_set(rows, key))
        sql = f"UPDATE {target} AS target JOIN ({given}) AS given ON {same} SET {changes}"
        return int(self.run(self.escape(sql)).rowcount)

    def source_of(self, rows: Batch) -> tuple[str, Sequence[Any]]:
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

    def describe(self, table: str) -> list[Column]:
        """SQLAlchemy gives a column's collation only where it is not the table's."""
        collations = {
            row[0]: row[2] for row in self.run(self.escape(f"SHOW FULL COLUMNS FROM {self.quote_table(table)}"))
        }
        return [
            column._replace(ignores=ignored_by(collations.get(column.name) or "binary"))
            for column in super().describe(table)
        ]

    def describe_briefly(self, table: str) -> list[Column]:
        """SQLAlchemy reads a table's definition, which is denied to a user who may only select from a view."""
        try:
            rows = self.run(self.escape(f"SHOW COLUMNS FROM {'.'.join(map(self.quote, table.split('.')))}")).fetchall()
        except pymysql.Error as error:
            if error.args[0] in _ABOUT_THE_SQL | _BAD_NAME:
                return []
            raise
        return [
            Column(
                name,
                _KINDS.get(base, "other"),
                zoned=base == "timestamp",
                stamped=bool(SERVER_TIME.match(default or "")),
            )
            for name, declared, _, _, default, _ in rows
            for base in re.findall(r"^\w+", declared)
        ]

    def column(self, name: str, declared: Any) -> Column:
        column = super().column(name, declared)
        if isinstance(declared, types.DateTime | types.Time):
            return column._replace(scale=declared.fsp or 0, zoned=isinstance(declared, types.TIMESTAMP))  # type: ignore[union-attr]
        if isinstance(declared, mysql.SET | mysql.ENUM):
            choices = declared.values if isinstance(declared, mysql.SET) else declared.enums
            return column._replace(kind="text", length=None, choices=tuple(choices))
        if isinstance(declared, mysql.YEAR | mysql.BIT):
            return column._replace(kind="integer")
        if isinstance(declared, mysql.TINYINT) and declared.display_width == 1:
            return column._replace(declared="BOOLEAN")
        if column.kind == "float":
            return column._replace(scale=declared.scale, single=isinstance(declared, mysql.FLOAT))
        return column._replace(kind="binary") if isinstance(declared, _BINARY) else column

    def _moment(self, value: Any) -> Any:
        if not isinstance(value, datetime):
            return _dated(value)
        if self.zone is UTC:
            return value
        moment = value.replace(tzinfo=self.session_zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise StepError(
                "A TIMESTAMP lies in the hour that repeats when clocks go back, and in a query that also does calendar "
                "work the server doesn't say which of the two it is. Do that work in a Map step instead."
            )
        return in_zone(moment, self.zone)

    def _in_session(self, statement: Statement, values: list[Any]) -> list[Any]:
        """Sets the session's zone for a statement, and returns its values as they must then be bound.

        Only a fixed offset tells apart the hour that repeats when clocks go back, so the zone itself is used just
        where the server does calendar work.
        """
        if self.zone is not UTC and self._needs_calendar(statement):
            if self._name_for_zone:
                self.set_zone(self._name_for_zone)
                self.session_zone = self.zone
                return values
            moments = {column.name.lower() for column in self.time_columns(statement) if column.zoned}
            placed = moments & comparisons.placed_in_calendar(statement, _CALENDAR)
            advice = "have the server's zone tables loaded (mysql_tzinfo_to_sql)."
            self.refuse_calendar_work(placed | {"from_unixtime"}.intersection(statement.words), advice)
        return self.at_one_offset(statement, values)

    def _needs_calendar(self, statement: Statement) -> bool:
        words = statement.words
        if {"call", "from_unixtime", "unix_timestamp"}.intersection(words):
            return True
        if _CALENDAR.isdisjoint(words) and not any(map(_DATE_IN_STRING.search, statement.pieces)):
            return False
        if words[0] != "select" or words.count("select") > 1:  # a column may then go by another name
            return True
        moments = {column.name.lower() for column in self.time_columns(statement) if column.zoned}
        return not moments.isdisjoint(comparisons.worked_on(statement, _CALENDAR))

    @cached_property
    def _name_for_zone(self) -> str:
        """A server without its zone tables knows no zone but that of its own machine."""
        if self.run("SELECT CONVERT_TZ('2020-01-01', '+00:00', %s)", [self.zone_name]).fetchone()[0]:
            return self.zone_name
        return self.clock.zone if clocks.matches(self._offsets, self.clock, ZoneInfo(self.zone_name)) else ""


def _dated(value: Any) -> Any:
    """MySQL's date of zeros stands for no date."""
    return None if type(value) is str and _NO_DATE.fullmatch(value) else value


def _is_too_long(rows: Batch) -> bool:
    """Whether the statement could exceed the server's packet size. The writer then sends the rows in halves."""
    return len(rows) > 1 and sum(_characters(rows.column(name)) for name in rows.fields) > _MAX_CHARACTERS


def _characters(values: Sequence[Any]) -> int:
    if types_in(values).isdisjoint({str, bytes}):
        return 0
    return sum([len(value) for value in values if type(value) is str or type(value) is bytes])
