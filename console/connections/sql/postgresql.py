import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import msgspec
import psycopg
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy.dialects.postgresql import DOMAIN

from console import exactjson
from console.connections import guards
from console.connections.sql import causes
from console.connections.sql.causes import Cause
from console.connections.sql.driver import CONNECT_SECONDS
from console.connections.sql.fitting import Fitter
from console.connections.sql.reading import Convert
from console.connections.sql.server import Server, original, sever
from console.flows.batches import Batch
from console.flows.database import Column
from console.flows.sqltext import Statement
from console.flows.values import types_in

# By SQLSTATE, or by its class.
_CAUSES = {
    "23505": causes.DUPLICATE,
    "21000": causes.DUPLICATE,  # two keys that only the database knows to be equal, which go in one by one
    "23502": causes.REQUIRED,
    "23503": causes.REFERENCE,
    "23": causes.RULE,
    "44": causes.RULE,
    "P0001": causes.RULE,
    "22001": causes.TOO_LONG,
    "22003": causes.TOO_BIG,
    "22012": Cause("The SQL divides by zero.", of_record=True),
    "22": causes.BAD_VALUE,
    "25006": causes.READ_ONLY,
    "40": causes.LOCKED,
    "55P03": causes.LOCKED,
    "57014": causes.STOPPED,
    "53": causes.FULL,
    "57": causes.LOST,
    "08": causes.LOST,
    "42P18": Cause("The database can't tell the type of a bound value. Give it one, as in :name::text."),
}
_IS_NULL = re.compile(r"\s+is\s+(not\s+)?null\b", re.IGNORECASE)

FEWEST_LISTED = 20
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


class PostgreSQLFitter(Fitter):
    def bind(self, value: Any) -> Any:
        """A time goes with its zone, and a list of plain values as an array, for `= ANY(:list)`."""
        is_array = isinstance(value, list) and not any(isinstance(item, dict) for item in value)
        return value if is_array or isinstance(value, datetime) else super().bind(value)


class PostgreSQL(Server):
    dialect = "postgresql"
    fitter_class = PostgreSQLFitter
    upserts_in_order = False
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

    def prepare(self) -> None:
        self.raw.adapters.register_loader("interval", TextLoader)  # Python's own type would turn months into days
        set_json_loads(exactjson.decode, self.raw)
        own = self.run(
            "SELECT set_config('TimeZone', $1, false), set_config('DateStyle', 'ISO', false),"
            " set_config('standard_conforming_strings', 'on', false), set_config('cursor_tuple_fraction', '1', false),"
            " array(SELECT relname::text FROM pg_catalog.pg_class WHERE relname = ANY($2))",
            [self.zone.key, list(guards.OWN_TABLES)],
        ).fetchone()[-1]
        guards.check_tables(own)

    def product(self) -> str:
        return f"PostgreSQL {self.version()}"

    def cancel(self) -> None:
        try:
            self.raw.cancel_safe(timeout=1.5)
        except psycopg.Error:
            sever(self.raw.fileno())

    def cause(self, error: Any) -> Cause:
        error = original(error)
        if not (state := error.sqlstate):
            by_class = {psycopg.DataError: causes.BAD_VALUE, psycopg.OperationalError: causes.LOST}
            return by_class.get(type(error), causes.OTHER)
        if cause := _CAUSES.get(state) or _CAUSES.get(state[:2]):
            return cause
        # Inside a function, the SQL may have been put together from values.
        about_the_sql = state[:2] in ("42", "0A", "3F") and not error.diag.context
        return causes.quoting(error.diag.message_primary) if about_the_sql else causes.OTHER

    def said(self, error: Any) -> str:
        diagnosis = getattr(original(error), "diag", None)
        if not diagnosis or not diagnosis.message_primary:
            return super().said(error)
        return ". ".join(filter(None, [diagnosis.message_primary, diagnosis.message_detail]))

    def cursor(self) -> Any:
        return psycopg.RawCursor(self.raw)

    def mark(self, number: int) -> str:
        return f"${number}"

    def render(self, statement: Statement) -> str:
        """In `:name IS NULL` the server has nothing to tell the value's type by, and any type will do."""
        return statement.render(lambda n: self.mark(n) + "::text" * bool(_IS_NULL.match(statement.pieces[n])))

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        self.run(self.begin_reading)
        cursor = psycopg.RawServerCursor(self.raw, "tickwell")
        try:
            self.run(self.render(statement), values, cursor)
            yield cursor, [None] * len(cursor.description or ())
        finally:
            with suppress(psycopg.Error):
                cursor.close()

    def change(self, statement: Statement, values: list[Any]) -> int:
        # A procedure may commit, which it can do only outside a transaction.
        self.raw.rollback()
        self.raw.autocommit = statement.words[:1] in [("call",), ("vacuum",)]
        try:
            return super().change(statement, values)
        finally:
            if self.raw.autocommit and not self.raw.closed:
                self.raw.autocommit = False

    def check_target(self, table: str, key: list[str]) -> None:
        super().check_target(table, key)
        self._list_types = dict(self.run(_LIST_TYPES, [self.quote_table(table)]).fetchall())

    def source_of(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """Sends a column as one JSON list: both the library and the server are slow with thousands of values.

        COPY would be no use for an upsert, a view, or a table with row security.
        """
        types = [self._list_types.get(name) for name in rows.fields]
        if len(rows) < FEWEST_LISTED or None in types:
            return super().source_of(table, rows)
        numbers = range(1, len(types) + 1)
        casts = ", ".join(f"c{number}::{type}" for number, type in zip(numbers, types, strict=True))
        lists = ", ".join(f"json_array_elements_text({self.mark(number)}::json)" for number in numbers)
        source = f"SELECT {casts} FROM ROWS FROM ({lists}) AS given({', '.join(f'c{number}' for number in numbers)})"
        return source, [_listed(rows.column(name)) for name in rows.fields]

    def other_schemas(self) -> list[str]:
        return [name for name in self.inspector.get_schema_names() if name != "information_schema"]

    def column(self, name: str, declared: Any) -> Column:
        return super().column(name, declared.data_type if isinstance(declared, DOMAIN) else declared)


def _listed(values: Sequence[Any]) -> str:
    if datetime in types_in(values):  # JSON would round an offset that has seconds, as old local times do
        values = [None if time is None else str(time) for time in values]
    return msgspec.json.encode(values).decode()
