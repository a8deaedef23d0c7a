"""SQLite, straight through Python's own library: there is no server, and a run should not wait for an engine."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import monotonic
from types import NoneType
from typing import Any

from console.common import wal
from console.connectors import egress_policy
from console.connectors.database import errors
from console.connectors.database.driver import Driver
from console.connectors.database.errors import Diagnosis
from console.connectors.database.reading import Convert
from console.connectors.database.rows import row_by_row
from console.connectors.database.sqlite import times
from console.connectors.database.sqlite.columns import READERS, SQLiteCoercer, declared_column, declared_kind
from console.flows.errors import StepError
from console.flows.records.batches import Batch
from console.flows.sql.database import Column, Difference, Kind
from console.flows.sql.sqltext import Statement

_CACHE_KILOBYTES = 16_000  # SQLite's own 2,000 soon fail to hold an index whose keys come in no order
_ROUND_ROWS = 32
_LENIENT = re.compile(r"\bon\s+conflict\s+(ignore|replace)\b", re.IGNORECASE)
_COLLATIONS: dict[str, Difference] = {"NOCASE": "case", "RTRIM": "padding"}
_ABOUT_THE_SQL = re.compile(r"no such|near |ambiguous|incomplete|table |You can only|not authorized|wrong number")
# These would act on Tickwell's own database too, which is open in the same process.
_PROCESS_PRAGMAS = {"hard_heap_limit", "soft_heap_limit", "temp_store_directory", "data_store_directory"}

# These change no value. Without them the library searches for an adapter each time, which takes twice as long.
sqlite3.register_adapter(NoneType, lambda _: None)
sqlite3.register_adapter(bool, int)


class SQLiteDriver(Driver):
    dialect = "sqlite"
    placeholder_format = "?"
    coercer_class = SQLiteCoercer
    rows_at_once = 1000  # a longer statement takes more time to compile than it saves
    begin_reading = ""
    begin_writing = "BEGIN IMMEDIATE"
    causes = {
        errors.DUPLICATE: ["CONSTRAINT_UNIQUE", "CONSTRAINT_PRIMARYKEY"],
        errors.REQUIRED: ["CONSTRAINT_NOTNULL"],
        errors.REFERENCE: ["CONSTRAINT_FOREIGNKEY"],
        errors.RULE: ["CONSTRAINT"],
        errors.BAD_VALUE: ["MISMATCH"],
        errors.TOO_LONG: ["TOOBIG"],
        errors.READ_ONLY: ["READONLY"],
        errors.LOCKED: ["BUSY"],
        errors.STOPPED: ["INTERRUPT"],
        errors.FULL: ["FULL"],
        Diagnosis("The database's file can't be opened. Check its permissions.", of_connection=True): ["CANTOPEN"],
        Diagnosis("The file is not a SQLite database.", of_connection=True): ["NOTADB"],
        Diagnosis("The database's file is damaged.", of_connection=True): ["CORRUPT"],
    }

    def connect(self) -> None:
        self.errors = (sqlite3.Error, OverflowError, UnicodeError)
        path = Path(self.url.database or "")
        egress_policy.check_path(path)
        if not path.is_file():
            raise self.settings.fault("The database's file doesn't exist.", detail=f"There is no file {path}.")
        with self._translating_errors():
            self.raw = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=0.25, isolation_level=None)
            self._checkpointer = wal.Checkpointer(path)
            self._times = times.TimeComparer(self)
            self.raw.executescript(wal.PRAGMAS)
            self.raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            self.max_binds = min(self.max_binds, self.raw.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER))
            # A locked file is waited for by the step, where a halt can end the wait. This only finds copies.
            with suppress(sqlite3.OperationalError):
                egress_policy.check_tables([name for (name,) in self.raw.execute("SELECT name FROM sqlite_master")])

    def close(self) -> None:
        if self.raw:
            self.raw.close()

    def product(self) -> str:
        return "the SQLite file"

    def cancel(self) -> None:
        self.raw.interrupt()

    def error_codes(self, error: Any) -> Sequence[Any]:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        return [name, name.rpartition("_")[0]]

    def diagnose_other(self, error: Any) -> Diagnosis:
        if isinstance(error, OverflowError):
            return errors.TOO_BIG
        if "user-defined function" in str(error):
            return times.NOT_A_TIME
        if "too many attached" in str(error):
            return Diagnosis("A connection reaches one SQLite file, so ATTACH and VACUUM are not allowed.")
        return errors.quoting(str(error)) if _ABOUT_THE_SQL.match(str(error)) else errors.OTHER

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        """Waits for another program's lock in short turns, because SQLite's own wait can't be interrupted."""
        deadline = monotonic() + self.settings.lock_wait
        while True:
            try:
                return super().run(sql, values, cursor)
            except sqlite3.OperationalError as error:
                if self.diagnose(error) is not errors.LOCKED or monotonic() > deadline:
                    raise

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[Convert | None]]]:
        kinds = self._kinds_of(statement)
        self.run("PRAGMA query_only = ON")
        try:
            with super().streaming(*self._times.rewritten(statement, values)) as (cursor, converters):
                yield cursor, [READERS.get(kind) for kind in kinds] or converters
        finally:
            self.raw.execute("PRAGMA query_only = OFF")

    def change(self, statement: Statement, values: list[Any]) -> int:
        statement, values = self._times.rewritten(statement, values)
        self.start(self.begin_writing)
        self.raw.set_authorizer(_authorise)
        try:
            with closing(self.run(self.render(statement), values)) as cursor:
                for _ in cursor:  # a statement that returns rows is done, and counted, only once they are read
                    pass
                return int(cursor.rowcount)
        finally:
            self.raw.set_authorizer(None)

    def prepare_target(self, table: str, key: list[str]) -> None:
        super().prepare_target(table, key)
        self.run(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        found = self.run("SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", [table]).fetchall()
        # A table may say to drop a record that breaks a rule, or the row that is in its way. Others are left alone,
        # since OR ABORT also overrules what their triggers say.
        self.strictly = " OR ABORT" if any(_LENIENT.search(sql or "") for (sql,) in found) else ""

    def source_of(self, rows: Batch) -> tuple[str, Sequence[Any]]:
        """Compiling a long statement takes as long as running it, so batches of much the same size share one."""
        width, spare = len(rows.fields), -len(rows) % _ROUND_ROWS
        if len(rows) < _ROUND_ROWS or width * (len(rows) + spare) >= self.max_binds:
            return super().source_of(rows)
        values = row_by_row(rows)
        values += [0] * (width * spare) + [len(rows)]
        return f"SELECT * FROM (VALUES {self._placeholders(width, len(rows) + spare)}) LIMIT ?", values

    def commit(self) -> None:
        if self.raw.in_transaction:
            self.run("COMMIT")
            self._checkpointer.after_commit()

    def list_tables(self) -> list[str]:
        rows = self.run("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'")
        return [name for (name,) in rows]

    def describe(self, table: str) -> list[Column]:
        if not (rows := self.run("SELECT name, type, pk FROM pragma_table_info(?)", [table]).fetchall()):
            raise StepError(f"There is no table called “{table}”.")
        collations = self.run(
            "SELECT key.name, upper(key.coll) FROM pragma_index_list(?) list, pragma_index_xinfo(list.name) key"
            ' WHERE list."unique" AND key.key AND upper(key.coll) IN (?, ?)',
            [table, *_COLLATIONS],
        )
        ignored = {name: frozenset({_COLLATIONS[collation]}) for name, collation in collations}
        return [
            declared_column(name, declared.upper())._replace(
                primary_key=bool(pk), ignores=ignored.get(name, frozenset())
            )
            for name, declared, pk in rows
        ]

    def unique_keys(self, table: str) -> list[list[str]]:
        indexes = self.run('SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial', [table]).fetchall()
        keys = [[name for (name,) in self.run("SELECT name FROM pragma_index_info(?)", index)] for index in indexes]
        return [[column.name for column in self.describe(table) if column.primary_key], *keys]

    def _kinds_of(self, statement: Statement) -> list[Kind]:
        """Python's library hides the declared types of a query's columns, but those of a view can be read."""
        try:
            self.run(f"CREATE TEMP VIEW tickwell_query AS {statement.render(lambda _: 'NULL')}")
        except sqlite3.OperationalError as error:
            if self.diagnose(error) is errors.LOCKED:
                raise
            return []  # the query itself will say what is wrong
        try:
            rows = self.run("SELECT upper(type) FROM pragma_table_info('tickwell_query')").fetchall()
            return [declared_kind(declared) for (declared,) in rows]
        finally:
            self.raw.execute("DROP VIEW temp.tickwell_query")


def _authorise(action: int, name: str | None, *_: object) -> int:
    denied = action == sqlite3.SQLITE_PRAGMA and str(name).lower() in _PROCESS_PRAGMAS
    return sqlite3.SQLITE_DENY if denied else sqlite3.SQLITE_OK
