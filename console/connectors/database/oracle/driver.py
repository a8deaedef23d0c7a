"""Oracle. The tests check what is handed to python-oracledb, but none has run against a server."""

import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import URL, types
from sqlalchemy.dialects import oracle

from console.common import exactjson
from console.common.times import in_zone
from console.connectors.database import clocks, comparisons, errors
from console.connectors.database.clocks import ServerClock, with_whole_offset
from console.connectors.database.coercion import Coercer
from console.connectors.database.offsets import FixedOffsetDriver
from console.connectors.database.reading import Convert, shortest_single
from console.connectors.database.rows import Insertion, columns_to_set
from console.connectors.database.session import CONNECT_SECONDS
from console.flows.errors import StepError
from console.flows.records import values as plain_values
from console.flows.records.batches import Batch
from console.flows.sql.database import Column
from console.flows.sql.sqltext import Statement

# The library drops a time's offset in both directions, and can't read one in a named zone, so these go as text.
_MOMENT = """\'YYYY-MM-DD"T"HH24:MI:SS.FF6TZH:TZM\'"""
_MAX_VARCHAR = 1000  # characters, which may be the 4,000 bytes that SQL takes without a LOB
_MAX_RAW = 2000
_UNREADABLE = {"DB_TYPE_OBJECT", "DB_TYPE_CURSOR", "DB_TYPE_BFILE"}
# The library's type for a column's binds. A CHAR is matched only by a CHAR, since it is padded.
_BOUND_AS = {
    "CHAR": "CHAR",
    "NCHAR": "NCHAR",
    "NVARCHAR": "NVARCHAR",
    "NCLOB": "NVARCHAR",
    "DATE": "DATE",
    "TIMESTAMP": "TIMESTAMP",
    "BINARY_DOUBLE": "BINARY_DOUBLE",
    "BINARY_FLOAT": "BINARY_FLOAT",
}
_CALENDAR = {"add_months", "cast", "extract", "last_day", "months_between", "next_day", "round", "to_char", "trunc"}
_LOCAL = "TIMESTAMP WITH LOCAL TIME ZONE"  # which is shown in the session's zone
_CHARACTER_SETS = {r".*MSWIN(\d+)": r"cp\1", r".*ISO8859P(\d+)": r"iso8859-\1", "US7ASCII": "ascii"}


class OracleCoercer(Coercer):
    def bind(self, value: Any) -> Any:
        """Before version 23, SQL has no true and false."""
        return int(value) if type(value) is bool else super().bind(value)


class OracleDriver(FixedOffsetDriver):
    brand = "Oracle"
    dialect = "oracle"
    placeholder_format = ":{}"
    extra = "oracle"
    coercer_class = OracleCoercer
    options = {"tcp_connect_timeout": CONNECT_SECONDS, "expire_time": 1}
    needs_unique_key = False
    longest_fetch = 200
    savepoint = ("SAVEPOINT batch", "ROLLBACK TO SAVEPOINT batch", "")
    causes = {
        errors.DUPLICATE: [1, 30926],
        errors.REQUIRED: [1400, 1407],
        errors.REFERENCE: [2291, 2292],
        errors.RULE: [1402, 2290, *range(20000, 21000)],
        errors.GENERATED: [32795, 32796, 54013, 54017],
        errors.TOO_LONG: [1461, 12899],
        errors.TOO_BIG: [1426, 1438, "DPY-4003"],
        errors.BAD_VALUE: [1722, 1830, 1843, 1858, 1861, 1867, 1873, 40441],
        errors.SYNTAX: [900, 907, 923, 933, 936],
        errors.READ_ONLY: [1456],
        errors.LOCKED: [54, 60, 30006, "DPY-4024"],
        errors.STOPPED: [1013],
        errors.LOST: [28, 3113, 3114, 3135, "DPY-1001", "DPY-4011"],
        errors.NO_SUCH_NAME: [904, 942],
    }

    @classmethod
    def arguments(cls, url: URL) -> dict[str, Any]:
        """The address that SQLAlchemy makes always says TCP, and it overrules the `protocol` beside it."""
        import oracledb

        if not (url.database or url.query):
            return cls.options  # the server's name is an alias in tnsnames.ora
        protocol, service = str(url.query.get("protocol", "tcp")).lower(), url.query.get("service_name")
        if protocol not in ("tcp", "tcps") or re.search("[()=]", f"{url.host}{url.database}{service}"):
            raise ValueError
        place: dict[str, Any] = {"host": url.host, "port": url.port or 1521, "sid": url.database or None}
        params = oracledb.ConnectParams(protocol=protocol, service_name=service, **place, **cls.options)
        return cls.options | {"protocol": protocol, "dsn": params.get_connect_string()}

    def read_clock(self) -> ServerClock:
        (now,) = self.run(f"SELECT TO_CHAR(SYSTIMESTAMP, {_MOMENT}) FROM dual").fetchone()
        return ServerClock(datetime.fromisoformat(now))

    def server_zone(self) -> ZoneInfo | None:
        """SYSTIMESTAMP mostly has only an offset, but the scheduler is given the machine's zone by name."""
        for time in ("SYSTIMESTAMP", "DBMS_SCHEDULER.STIME"):
            with suppress(*self.errors):
                (name,) = self.run(f"SELECT TO_CHAR({time}, 'TZR') FROM dual").fetchone()
                if zone := clocks.named(name.strip(), self.clock):
                    return zone
        return None

    def alter_zone(self, zone: str) -> None:
        self.run(f"ALTER SESSION SET TIME_ZONE = '{zone}'")

    def cancel(self) -> None:
        self.raw.cancel()

    def error_codes(self, error: Any) -> Sequence[Any]:
        """The library's own errors have no number, but a code such as DPY-4011."""
        (first,) = super().error_codes(error)
        code = getattr(first, "full_code", "")
        return [code if code.startswith("DPY") else getattr(first, "code", None)]

    def render(self, statement: Statement) -> str:
        """Oracle refuses a closing semicolon, except after a PL/SQL block."""
        sql = super().render(statement)
        last = statement.code[-1]
        end = len(last) - len(last.rstrip().rstrip(";"))
        return sql if ";" in statement.words else sql[: len(sql) - end]

    def quote_table(self, table: str) -> str:
        return ".".join(self.quote(self._denormalized(part)) for part in reversed(self.locate(table)) if part)

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        """Left to itself the library binds a time as a DATE, which has whole seconds."""
        cursor = cursor or self.cursor()
        fractions = [isinstance(value, datetime) and value.microsecond for value in values]
        if any(fractions):
            cursor.setinputsizes(*(self._type("TIMESTAMP") if fraction else None for fraction in fractions))
        return super().run(sql, values, cursor)

    def at_one_offset(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        if self.zone is not UTC and (placed := comparisons.placed_in_calendar(statement, _CALENDAR)):
            local = {column.name.lower() for column in self.time_columns(statement) if column.declared == _LOCAL}
            self.refuse_calendar_work(placed & local, f"write AT TIME ZONE '{self.zone_name}' after the column.")
        return super().at_one_offset(statement, values)

    # Reading

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        values, sql = self.at_one_offset(statement, values), self.render(statement)
        self.start(self.begin_reading)
        with closing(self.cursor()) as cursor:
            cursor.parse(sql)
            columns = list(cursor.description or ())
        if odd := [column.name for column in columns if column.type_code.name in _UNREADABLE]:
            raise StepError(f"The column “{odd[0]}” holds objects that can't be read. Select their parts instead.")
        with closing(self.cursor()) as cursor:
            cursor.arraysize, cursor.outputtypehandler = self.longest_fetch, self._exact_output_type
            with _within_calendar():
                self.run(self._with_offsets(sql, columns), values, cursor)
            yield cursor, list(map(self._reader, columns))

    def fetch(self, cursor: Any, count: int) -> Sequence[Sequence[Any]]:
        with _within_calendar():
            return super().fetch(cursor, count)

    def _with_offsets(self, sql: str, columns: list[Any]) -> str:
        names = [self.quote(column.name) for column in columns]
        listed = [
            f"TO_CHAR({name}, {_MOMENT}) AS {name}" if column.type_code.name.endswith("TZ") else name
            for name, column in zip(names, columns, strict=True)
        ]
        return sql if listed == names or len(set(names)) < len(names) else f"SELECT {', '.join(listed)} FROM ({sql}\n)"

    def _exact_output_type(self, cursor: Any, column: Any) -> Any:
        """The library would give floats for numbers, also inside JSON, and make a call for each LOB."""
        wanted = {
            "DB_TYPE_NUMBER": int if column.scale == 0 and column.precision else Decimal,
            "DB_TYPE_VARCHAR": self._type("LONG") if column.is_json else None,
            "DB_TYPE_CLOB": self._type("LONG"),
            "DB_TYPE_NCLOB": self._type("LONG_NVARCHAR"),
            "DB_TYPE_BLOB": None if column.is_oson else self._type("LONG_RAW"),
        }.get(column.type_code.name)
        return wanted and cursor.var(wanted, arraysize=cursor.arraysize)

    def _reader(self, column: Any) -> Convert | None:
        if column.is_oson or column.type_code.name == "DB_TYPE_JSON":
            return plain_values.plain
        readers: dict[str, Convert] = {
            "DB_TYPE_TIMESTAMP_TZ": datetime.fromisoformat,
            "DB_TYPE_TIMESTAMP_LTZ": lambda text: in_zone(datetime.fromisoformat(text), self.zone),
            "DB_TYPE_BINARY_FLOAT": shortest_single,
            "DB_TYPE_INTERVAL_DS": _days_to_seconds,
            "DB_TYPE_INTERVAL_YM": lambda span: f"{'-' * (min(span) < 0)}{abs(span.years)}-{abs(span.months)}",
            "DB_TYPE_VECTOR": _vector,
        }
        return exactjson.decode if column.is_json else readers.get(column.type_code.name)

    # Writing

    def change(self, statement: Statement, values: list[Any]) -> int:
        return super().change(statement, self.at_one_offset(statement, values))

    def insertion(self, target: str, rows: Batch, key: list[str]) -> Insertion:
        names, others = list(rows.fields), [name for name in rows.fields if name not in key]
        sql, marks = f"INSERT INTO {target}", count(1)
        if key:
            sql = f"MERGE INTO {target} t USING dual ON ({self._equal(key, marks, ' AND ')})"
            sql += f" WHEN MATCHED THEN UPDATE SET {self._equal(others, marks, ', ')}" if others else ""
            sql += " WHEN NOT MATCHED THEN INSERT"
        given = ", ".join(self._placeholder_for(name, marks) for name in names)
        sql += f" ({', '.join(map(self.quote, names))}) VALUES ({given})"
        return partial(self._for_each, sql, rows, [*key, *others, *names] if key else names)

    def update_rows(self, table: str, rows: Batch, key: list[str]) -> int:
        names, marks = columns_to_set(rows, key), count(1)
        sql = f"UPDATE {self.quote_table(table)} t SET {self._equal(names, marks, ', ')}"
        cursor = self._for_each(f"{sql} WHERE {self._equal(key, marks, ' AND ')}", rows, [*names, *key])
        return sum(map(bool, cursor.getarraydmlrowcounts()))

    def _for_each(self, sql: str, rows: Batch, names: list[str]) -> Any:
        """One call, in which each bind has its column's type and meets that column directly.

        Selected from dual, long text is refused, and so is a NULL among numbers.
        """
        cursor = self.run("")
        cursor.setinputsizes(*(self._bound_as(self.target[name], rows.column(name)) for name in names))
        columns = [
            list(map(_moment, rows.column(name))) if self.target[name].zoned else rows.column(name) for name in names
        ]
        self.raw.call_timeout = self.settings.lock_wait * 1000  # the server has no limit on waiting for a row
        try:
            cursor.executemany(sql, list(zip(*columns, strict=True)), arraydmlrowcounts=sql.startswith("UPDATE"))
        finally:
            with suppress(*self.errors):  # a call that timed out may have closed the connection
                self.raw.call_timeout = 0
        return cursor

    def _equal(self, names: list[str], marks: Iterator[int], between: str) -> str:
        return between.join(f"t.{self.quote(name)} = {self._placeholder_for(name, marks)}" for name in names)

    def _placeholder_for(self, name: str, marks: Iterator[int]) -> str:
        mark = self.placeholder(next(marks))
        return f"TO_TIMESTAMP_TZ({mark}, {_MOMENT})" if self.target[name].zoned else mark

    def _bound_as(self, column: Column, values: Sequence[Any]) -> Any:
        if column.declared in ("CLOB", "NCLOB", "BLOB", "JSON"):
            longest = max(map(len, filter(None, values)), default=0)
            if longest > (_MAX_RAW if column.kind == "binary" else _MAX_VARCHAR):
                return self._type(column.declared.replace("JSON", "CLOB"))
        by_kind = {"integer": "NUMBER", "decimal": "NUMBER", "binary": "RAW", "boolean": "BOOLEAN"}
        name = _BOUND_AS.get(column.declared) or by_kind.get(column.kind)
        return self._type(name) if name and not column.zoned else None

    # Tables

    def describe(self, table: str) -> list[Column]:
        """With the names that a query gives its fields, and what SQLAlchemy leaves out of a type."""
        name, schema = self.locate(table)
        scales = self.run(
            "SELECT column_name, data_scale FROM all_tab_columns WHERE table_name = :1"
            " AND owner = NVL(:2, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) AND data_type LIKE 'TIMESTAMP%'",
            [self._denormalized(name), schema and self._denormalized(schema)],
        )
        fractions = {column: int(scale) for column, scale in scales.fetchall()}
        columns = [column._replace(name=self._denormalized(column.name)) for column in super().describe(table)]
        return [
            column._replace(
                scale=fractions.get(column.name, column.scale),
                encoding=self._encoding if column.kind == "text" and not column.declared.startswith("N") else "",
            )
            for column in columns
        ]

    def column(self, name: str, declared: Any) -> Column:
        column = super().column(name, declared)
        if isinstance(declared, oracle.NUMBER):  # which SQLAlchemy also takes for an Integer
            return column._replace(
                kind="integer" if declared.scale == 0 else "decimal", scale=declared.scale, digits=declared.precision
            )
        if isinstance(declared, oracle.BINARY_FLOAT | oracle.BINARY_DOUBLE):
            return column._replace(single=isinstance(declared, oracle.BINARY_FLOAT))
        if isinstance(declared, types.Float):  # a NUMBER under another name
            return column._replace(kind="decimal")
        if isinstance(declared, oracle.RAW):
            return column._replace(kind="binary")
        if isinstance(declared, types.CHAR | types.NCHAR):
            return column._replace(ignores=frozenset({"padding"}))
        if isinstance(declared, types.TIMESTAMP):
            is_local = getattr(declared, "local_timezone", False)
            return (
                column._replace(zoned=True, declared=_LOCAL) if is_local else column._replace(zoned=declared.timezone)
            )
        return column._replace(scale=0) if column.kind == "datetime" else column  # a DATE has whole seconds

    @cached_property
    def _encoding(self) -> str:
        (name,) = self.run("SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'").fetchone()
        matches = ((re.fullmatch(pattern, name), codec) for pattern, codec in _CHARACTER_SETS.items())
        return next((match.expand(codec) for match, codec in matches if match), "")

    def _denormalized(self, name: str) -> str:
        """SQLAlchemy shows Oracle's upper-case names in lower case."""
        return "".join(self.engine.dialect.denormalize_name(name))  # as plain text

    def _type(self, name: str) -> Any:
        return getattr(self.engine.dialect.loaded_dbapi, f"DB_TYPE_{name}")


@contextmanager
def _within_calendar() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if isinstance(error, UnicodeError):
            raise
        raise StepError("A row has a date before the year 1. Read its column with TO_CHAR.") from None


def _moment(time: datetime | None) -> str | None:
    return with_whole_offset(time).isoformat(timespec="microseconds") if time else None


def _days_to_seconds(span: timedelta) -> str:
    """As Oracle writes it, so that it can be written back."""
    size = abs(span)
    return f"{'-' * (span < size)}{size.days} {(datetime.min + size % timedelta(days=1)).time()}"


def _vector(vector: Any) -> Any:
    if not isinstance(vector, array):
        return str(vector)  # a sparse one
    return list(map(shortest_single, vector)) if vector.typecode == "f" else list(vector)
