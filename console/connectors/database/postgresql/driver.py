import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import psycopg
from sqlalchemy import types
from sqlalchemy.dialects import postgresql

from console.connectors import egress_policy
from console.connectors.database import clocks, errors
from console.connectors.database.clocks import ServerClock
from console.connectors.database.coercion import Coercer, CoercionError, sized
from console.connectors.database.errors import Diagnosis
from console.connectors.database.postgresql import loaders
from console.connectors.database.postgresql.cursor import PrefetchingCursor
from console.connectors.database.reading import Convert
from console.connectors.database.server import ServerDriver, shut_down_socket, unwrap
from console.connectors.database.session import CONNECT_SECONDS
from console.flows.records.batches import Batch
from console.flows.records.values import types_in, zones_in
from console.flows.sql.database import Column
from console.flows.sql.sqltext import Statement

_IS_NULL = re.compile(r"\s+is\s+(not\s+)?null\b", re.IGNORECASE)
_ENDLESS = ("infinity", "-infinity")

MIN_ARRAY_ROWS = 20
# The columns whose values mean the same as text, each with its type. That has no length, to which a cast would cut.
# A user may be allowed to fill a column, and yet not to name its type.
_LIST_TYPES = """
    SELECT attname, format_type(atttypid, -1) FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
    WHERE attrelid = $1::regclass AND attnum > 0 AND has_schema_privilege(typnamespace, 'USAGE') AND (
        typtype = 'e' OR atttypid = ANY(
            '{bool,int2,int4,int8,numeric,float8,text,varchar,bpchar,uuid,date,timestamp,timestamptz}'::regtype[]
        )
    )
"""
# For each column of a domain, the type that it stands for, whose sizes SQLAlchemy leaves out.
_DOMAINS = """
    WITH RECURSIVE typed (name, type, size) AS (
        SELECT attname, atttypid, -1 FROM pg_catalog.pg_attribute WHERE attrelid = $1::regclass AND attnum > 0
        UNION ALL
        SELECT name, typbasetype, typtypmod FROM typed JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd'
    )
    SELECT name, format_type(type, size) FROM typed WHERE size >= 0
"""


class PostgreSQLCoercer(Coercer):
    def bind(self, value: Any) -> Any:
        """A time goes with its zone, and a list of plain values as an array, for `= ANY(:list)`."""
        is_array = isinstance(value, list) and not any(isinstance(item, dict) for item in value)
        return value if is_array or isinstance(value, datetime) else super().bind(value)

    def coerce_at_once(self, values: Sequence[Any], column: Column) -> Sequence[Any] | None:
        return None if column.declared == "MONEY" else super().coerce_at_once(values, column)  # it takes no smallint

    def times_at_once(self, times: Sequence[datetime], column: Column) -> Sequence[Any]:
        return self.unmoved(times, column) or super().times_at_once(times, column)

    def to_datetime(self, value: Any, column: Column) -> Any:
        return value if value in _ENDLESS else super().to_datetime(value, column)

    def to_date(self, value: Any, column: Column) -> Any:
        return value if value in _ENDLESS else super().to_date(value, column)

    def to_other(self, value: Any, column: Column) -> Any:
        if column.item and isinstance(value, list):
            return self._array(value, column.item)
        return super().to_other(value, column)

    def _array(self, items: list[Any], column: Column) -> list[Any]:
        """As text, which the server reads as whatever the array holds."""
        if column.kind != "json" and any(isinstance(item, list) for item in items):
            if not all(isinstance(item, list) for item in items):
                raise CoercionError("holds both lists and other values")
            return [self._array(item, column) for item in items]
        fitted, faults = self.coerce(items, column)
        if faults:
            raise CoercionError(f"holds an item that {next(iter(faults.values()))}")
        return [item if item is None or type(item) is bytes else str(item) for item in fitted]


class PostgreSQLDriver(ServerDriver):
    brand = "PostgreSQL"
    dialect = "postgresql"
    placeholder_format = "${}"
    coercer_class = PostgreSQLCoercer
    upserts_in_order = False
    longest_fetch = 200
    _is_pooled = False
    _list_types: dict[str, str]  # of the table that is being written
    options = {
        "connect_timeout": CONNECT_SECONDS,
        "application_name": "Tickwell",
        "client_encoding": "utf8",
        "keepalives_idle": 60,
        "keepalives_interval": 10,
        "keepalives_count": 6,
        "prepare_threshold": None,
    }
    bars_commits = True
    causes = {  # by SQLSTATE, or by its class
        # 21000 is for two keys that only the database knows to be equal, which then go in one by one.
        errors.DUPLICATE: ["23505", "21000"],
        errors.REQUIRED: ["23502"],
        errors.REFERENCE: ["23503"],
        errors.GENERATED: ["428C9"],
        errors.RULE: ["23", "44", "P0001"],
        errors.TOO_LONG: ["22001"],
        errors.TOO_BIG: ["22003"],
        Diagnosis("The SQL divides by zero.", of_record=True): ["22012"],
        errors.BAD_VALUE: ["22", psycopg.DataError],
        errors.READ_ONLY: ["25006"],
        errors.LOCKED: ["40", "55P03"],
        errors.STOPPED: ["57014"],
        errors.FULL: ["53"],
        errors.LOST: ["57", "08", psycopg.OperationalError],
        Diagnosis("The database can't tell the type of a bound value. Give it one, as in :name::text."): ["42P18"],
    }

    def read_clock(self) -> ServerClock:
        now, zone, abbreviation = self.run(
            "SELECT to_json(now()) #>> '{}', current_setting('TimeZone'), to_char(now(), 'TZ')"
        ).fetchone()
        return ServerClock(datetime.fromisoformat(now), zone, abbreviation)

    def server_zone(self) -> ZoneInfo | None:
        return clocks.named(self.clock.zone, self.clock) or clocks.matching(self._offsets, self.clock)

    def _offsets(self, moments: Sequence[datetime]) -> list[int]:
        rows = self.run(
            "SELECT extract(epoch FROM (at AT TIME ZONE $1) - (at AT TIME ZONE 'UTC'))::int"
            " FROM unnest($2) WITH ORDINALITY AS given(at, place) ORDER BY place",
            [self.clock.zone, list(moments)],
        )
        return [offset for (offset,) in rows]

    def prepare(self) -> None:
        """pgbouncer carries these three settings from one transaction of a client to its next, and no others."""
        *_, process, self._money_scale, own = self.run(
            "SELECT set_config('TimeZone', $1, false), set_config('DateStyle', 'ISO', false),"
            " set_config('standard_conforming_strings', 'on', false), pg_backend_pid(), scale(0::money::numeric),"
            " array(SELECT relname::text FROM pg_catalog.pg_class WHERE relname = ANY($2))",
            [self.zone_name, list(egress_policy.OWN_TABLES)],
        ).fetchone()
        loaders.register(self.raw, self._money_scale)
        egress_policy.check_tables(own)
        self._is_pooled = process != self.raw.info.backend_pid  # a pooler gives its clients numbers of its own
        if not self._is_pooled:
            self._configure("SESSION")

    def begin(self) -> None:
        """Behind a pooler each transaction may get another session, which it must leave as it was for other clients."""
        if self._is_pooled:
            self._configure("LOCAL")

    def _configure(self, scope: str) -> None:
        settings = {"lock_timeout": self.settings.lock_wait * 1000, "cursor_tuple_fraction": 1, "extra_float_digits": 3}
        self.run("; ".join(f"SET {scope} {name} = {value}" for name, value in settings.items()))

    def cancel(self) -> None:
        try:
            self.raw.cancel_safe(timeout=1.5)
        except psycopg.Error:
            shut_down_socket(self.raw.fileno())

    def error_codes(self, error: Any) -> Sequence[Any]:
        """The library's own errors have no SQLSTATE."""
        error = unwrap(error)
        return [error.sqlstate, error.sqlstate[:2]] if error.sqlstate else [type(error)]

    def diagnose_other(self, error: Any) -> Diagnosis:
        error = unwrap(error)
        # Inside a function, the SQL may have been put together from values.
        about_the_sql = (error.sqlstate or "")[:2] in ("42", "0A", "3F") and not error.diag.context
        return errors.quoting(error.diag.message_primary) if about_the_sql else errors.OTHER

    def error_text(self, error: Any) -> str:
        diagnosis = getattr(unwrap(error), "diag", None)
        if not diagnosis or not diagnosis.message_primary:
            return super().error_text(error)
        return ". ".join(filter(None, [diagnosis.message_primary, diagnosis.message_detail]))

    def cursor(self) -> Any:
        return psycopg.RawCursor(self.raw)

    def render(self, statement: Statement) -> str:
        """In `:name IS NULL` the server has nothing to tell the value's type by, and any type will do."""
        return statement.render(lambda n: self.placeholder(n) + "::text" * bool(_IS_NULL.match(statement.pieces[n])))

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        self.start(self.begin_reading)
        cursor = PrefetchingCursor(self.raw)
        try:
            self.run(self.render(statement), values, cursor)
            loaders.register_unknown(cursor)
            yield cursor, [None] * len(cursor.description or ())
        finally:
            with suppress(psycopg.Error):
                cursor.close()

    def change(self, statement: Statement, values: list[Any]) -> int:
        if self.is_shared:
            return super().change(statement, values)
        # A procedure may commit, which it can do only outside a transaction.
        self.raw.rollback()
        self.raw.autocommit = statement.words[:1] in [("call",), ("vacuum",)]
        try:
            if not self.raw.autocommit:
                self.begin()
            return super().change(statement, values)
        finally:
            if self.raw.autocommit and not self.raw.closed:
                self.raw.autocommit = False

    def prepare_target(self, table: str, key: list[str]) -> None:
        super().prepare_target(table, key)
        self._list_types = dict(self.run(_LIST_TYPES, [self.quote_table(table)]).fetchall())

    def source_of(self, rows: Batch) -> tuple[str, Sequence[Any]]:
        """Sends a column as one array: both the library and the server are slow with thousands of values.

        COPY is no use for a view or a table with row security. An upsert gains nothing from a staging table, since
        the server spends four fifths of its time on the merge itself.
        """
        held = [self._list_types.get(name) for name in rows.fields]
        if len(rows) < MIN_ARRAY_ROWS or None in held:
            return super().source_of(rows)
        lists = (f"unnest({self.placeholder(at)}::{type}[]) AS column{at}" for at, type in enumerate(held, 1))
        return f"SELECT {', '.join(lists)}", [_array(rows.column(name)) for name in rows.fields]

    def source_of_update(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """Outside an INSERT, VALUES needs a first row to give it the columns' types. Its empty key matches nothing."""
        source, values = self.source_of(rows)
        if source.startswith("VALUES"):
            typed = (f"(SELECT {self.quote(name)} FROM {self.quote_table(table)} LIMIT 0)" for name in rows.fields)
            source = f"VALUES ({', '.join(typed)}),{source.removeprefix('VALUES')}"
        return source, values

    def other_schemas(self) -> list[str]:
        return [name for name in self.inspector.get_schema_names() if name != "information_schema"]

    def describe(self, table: str) -> list[Column]:
        domains = dict(self.run(_DOMAINS, [self.quote_table(table)]).fetchall())
        return [sized(column, domains.get(column.name, "")) for column in super().describe(table)]

    def column(self, name: str, declared: Any) -> Column:
        if isinstance(declared, postgresql.DOMAIN):
            return self.column(name, declared.data_type)
        column = super().column(name, declared)
        if isinstance(declared, types.ARRAY):
            return column._replace(item=self.column(name, declared.item_type))
        if isinstance(declared, postgresql.MONEY):
            return column._replace(kind="decimal", scale=self._money_scale)
        if isinstance(declared, postgresql.CITEXT):
            return column._replace(ignores=frozenset({"case"}))
        if isinstance(declared, types.CHAR):
            return column._replace(ignores=frozenset({"padding"}))
        return column._replace(single=isinstance(declared, types.REAL))


def _array(values: Sequence[Any]) -> str:
    """An array's text, whose items are spelt as in JSON but for what that escapes, and for offsets that it rounds."""
    times = [value for value in values if type(value) is datetime] if datetime in types_in(values) else []
    offsets = () if zones_in(times) <= {None, UTC} else set(map(datetime.utcoffset, times))
    has_seconds = any(offset and offset.seconds % 60 for offset in offsets)  # as old ones do
    items = msgspec.json.encode(values).decode()[1:-1]
    if has_seconds or "\\" in items:
        items = ",".join(["NULL" if value is None else _item(str(value)) for value in values])
    return f"{{{items}}}"


def _item(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
