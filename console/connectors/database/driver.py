"""Connects to a database, and has what all databases share. To steps, a `Driver` is a `Database`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, tzinfo
from functools import partial
from itertools import count
from pkgutil import resolve_name
from threading import Event, Lock, Thread
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from console.common.wording import counted
from console.connectors.base import Tested
from console.connectors.database import addresses, binding, comparisons, errors, reading
from console.connectors.database.clocks import Clock
from console.connectors.database.coercion import Coercer
from console.connectors.database.declaration import DatabaseConnection
from console.connectors.database.errors import Diagnosis, WriteFault
from console.connectors.database.writing import DryRunWriter, TableWriter
from console.flows.errors import RecordError, StepError, UnknownOutcome
from console.flows.host import Control
from console.flows.records.batches import Batch
from console.flows.records.portions import BatchFiller
from console.flows.sql import sqltext
from console.flows.sql.database import Column, Lag, QueryResult, Stamp, Write
from console.flows.sql.sqltext import Statement

CONNECT_SECONDS = 10

_WAIT_FOR_COMMIT = {"insert", "update", "delete", "merge"}
_QUERIES = {"select", "with", "values", "table"}


class Driver(ABC):
    dialect: ClassVar[str]
    placeholder_format: ClassVar[str]  # for a bound value, with {} for its number
    coercer_class: ClassVar[type[Coercer]] = Coercer
    causes: ClassVar[dict[Diagnosis, Sequence[Any]]]  # the database's error codes for each cause
    quotes = ('"', '"')  # around a name
    max_binds = 30_000
    longest_fetch = 50  # rows. Where each fetch is a round trip it is more, at the risk of holding more
    upserts_in_order = True  # whether one statement may hold a key twice
    needs_unique_key = True  # to upsert. MERGE doesn't: it matches by any columns
    bars_commits = False  # whether a procedure that is called within a transaction is kept from committing it
    strictly = ""  # after INSERT or UPDATE, to fail on a broken rule where the table says to go on
    not_in_queries: ClassVar[set[str]] = {"into"}  # words with which even a read-only transaction could write
    begin_reading: ClassVar[str] = "SET TRANSACTION READ ONLY"
    begin_writing: ClassVar[str] = ""
    savepoint = ("SAVEPOINT batch", "ROLLBACK TO SAVEPOINT batch", "RELEASE SAVEPOINT batch")

    def __init__(self, settings: DatabaseConnection) -> None:
        self.settings = settings
        self.url = addresses.parsed(settings.url)
        self.use_zone(settings.time_zone or "UTC")
        self.clock: Clock | None = None  # the server's, when the connection was opened
        self.raw: Any = None  # the library's own connection
        self.errors: tuple[type[Exception], ...] = ()
        self.cancelled = False
        self.is_shared = False  # whether several steps share the open transaction
        self.target: dict[str, Column] = {}  # the columns of the table that is being written

    def use_zone(self, name: str) -> None:
        self.zone_name = name
        self.zone: tzinfo = UTC if name == "UTC" else ZoneInfo(name)
        self.coercer = self.coercer_class(self.zone)

    # What steps call

    @contextmanager
    def query(self, sql: str, binds: Mapping[str, Any], control: Control) -> Iterator[QueryResult]:
        statement = sqltext.read(sql, self.dialect)
        self._require_query(statement)
        with self._transaction(control), self.streaming(*self._bound(statement, binds)) as (cursor, converters):
            fields = [column[0] for column in cursor.description or ()]
            if twice := [name for name, times in Counter(fields).items() if times > 1]:
                raise StepError(f"The query gives two columns called “{twice[0]}”. Name one of them with AS.")
            yield QueryResult(fields, self._batches(cursor, fields, converters, control))

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        statement = sqltext.read(sql, self.dialect)
        if self.is_shared and statement.words[:1] == ("call",) and not self.bars_commits:
            raise StepError("A procedure may commit by itself on this database, so call it after the transaction.")
        with self._transaction(control):
            statement, values = self._bound(statement, binds)
            if self.is_shared:
                return max(self.change(statement, values), 0)
            if _WAIT_FOR_COMMIT.intersection(statement.words[:1]) and ";" not in statement.words:
                changed = self.change(statement, values)
            else:
                with self._committing(control):  # it may do so by itself
                    changed = self.change(statement, values)
            self._commit(control)
        return max(changed, 0)

    @contextmanager
    def writing(self, table: str, key: Sequence[str], control: Control) -> Iterator[Write]:
        with self._transaction(control):
            self.start(self.begin_writing)
            yield self._writer(TableWriter, table, key)
            if not self.is_shared:
                self._commit(control)

    @contextmanager
    def together(self, control: Control) -> Iterator[None]:
        with self._transaction(control):
            self.start(self.begin_writing)
            self.is_shared = True
            try:
                with self._translating_errors():
                    yield
                    self._commit(control)
            finally:
                self.is_shared = False

    def checking(self, table: str, key: Sequence[str]) -> Write:
        with self._translating_errors():
            return self._writer(DryRunWriter, table, key)

    def lags(self, sql: str) -> Mapping[str, Lag]:
        return {}

    def stamps(self, sql: str) -> Sequence[Stamp]:
        statement, found = sqltext.read(sql, self.dialect), []
        starts = [each for each in comparisons.comparisons(statement) if each.operator in (">", ">=")]
        with self._translating_errors():
            for table in comparisons.tables(statement) if starts else ():
                with suppress(StepError):  # not every such name is a table's
                    found += [
                        Stamp(statement.binds[each.bind], table, column.name, each.operator == ">=")
                        for column in self.describe_briefly(table)
                        for each in starts
                        if (column.name.lower(), column.kind, column.zoned) == (each.name, "datetime", False)
                    ]
            self.let_go()
        # With two tables that have the column, the text alone doesn't show whose it is.
        return [one for one in found if len({each.table for each in found if each.column == one.column}) == 1]

    def tables(self) -> list[str]:
        with self._translating_errors():
            return sorted(self.list_tables(), key=lambda name: ("." in name, name.casefold()))

    def columns(self, table: str) -> list[Column]:
        with self._translating_errors():
            return self.describe(table)

    def quote(self, name: str) -> str:
        opening, closing = self.quotes
        return opening + name.replace(closing, closing * 2) + closing

    def quote_table(self, table: str) -> str:
        return self.quote(table)

    # What each database does in its own way

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def product(self) -> str: ...

    @abstractmethod
    def cancel(self) -> None:
        """Breaks off the running statement. It is called from another thread."""

    @abstractmethod
    def error_codes(self, error: Any) -> Sequence[Any]:
        """The codes to look up in `causes`, the most exact first."""

    @abstractmethod
    def list_tables(self) -> list[str]: ...

    @abstractmethod
    def describe(self, table: str) -> list[Column]: ...

    @abstractmethod
    def unique_keys(self, table: str) -> list[list[str]]: ...

    def placeholder(self, number: int) -> str:
        return self.placeholder_format.format(number)

    def diagnose_other(self, error: Any) -> Diagnosis:
        """For an error whose code is not in `causes`."""
        return errors.OTHER

    def server_zone(self) -> ZoneInfo | None:
        """The server's own time zone, if it can be identified."""
        return None

    def columns_in(self, statement: Statement) -> list[Column]:
        """The columns of the tables that the statement names."""
        found: list[Column] = []
        for table in comparisons.tables(statement):
            with suppress(StepError):  # not every such name is a table's
                found += self.describe_briefly(table)
        return found

    def describe_briefly(self, table: str) -> list[Column]:
        """As `describe`, but without the sizes and keys that only writing needs."""
        return self.describe(table)

    def escape(self, sql: str) -> str:
        """Keeps the library from taking any of this text for a placeholder."""
        return sql

    def error_text(self, error: Any) -> str:
        return " ".join(str(error).split())

    def cursor(self) -> Any:
        return self.raw.cursor()

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        if self.cancelled:
            raise StepError(errors.STOPPED.message)
        cursor = cursor or self.cursor()
        if sql:
            cursor.execute(sql, values)
        return cursor

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[reading.Convert | None]]]:
        """A read-only cursor on the query's rows, and each column's own converter, if it needs one."""
        self.start(self.begin_reading)
        with closing(self.run(self.render(statement), values)) as cursor:
            yield cursor, [None] * len(cursor.description or ())

    def fetch(self, cursor: Any, count: int) -> Sequence[Sequence[Any]]:
        return cursor.fetchmany(count)  # type: ignore[no-any-return]

    def change(self, statement: Statement, values: list[Any]) -> int:
        self.start(self.begin_writing)
        return int(self.run(self.render(statement), values).rowcount)

    def begin(self) -> None:  # noqa: B027 (most databases need nothing)
        """Called at the start of each step's work."""

    def start(self, sql: str) -> None:
        """Starts a transaction with that statement, unless steps share one."""
        if not self.is_shared:
            self.run(sql)

    def let_go(self) -> None:
        """Ends a transaction in which only the catalogue was read, unless steps share it."""
        if not self.is_shared:
            self.raw.rollback()

    def commit(self) -> None:
        self.raw.commit()

    def render(self, statement: Statement) -> str:
        return statement.render(self.placeholder, self.escape)

    def prepare_target(self, table: str, key: list[str]) -> None:
        """Checks that the table can be written by this key, and learns what else writing it needs."""
        if key and self.needs_unique_key and set(key) not in map(set, self.unique_keys(table)):
            raise StepError(
                f"The table “{table}” has no primary key or unique index on {', '.join(key)}, so its rows can't be "
                "matched by that key. Choose its primary key, or have such an index added."
            )

    def insert_rows(self, table: str, rows: Batch, key: list[str]) -> None:
        """One statement for all the rows: `executemany` gives up the GIL for each, while it holds the table's lock."""
        names = list(rows.fields)
        target = self.escape(f"{self.quote_table(table)} ({', '.join(map(self.quote, names))})")
        upsert = self.escape(self.on_conflict(names, key)) if key else ""
        source, values = self.source_of(table, rows)
        self.run(f"INSERT{self.strictly if key else ''} INTO {target} {source} {upsert}", values)

    def source_of(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """The SQL that gives the rows to an INSERT, and its values."""
        return f"VALUES {self._placeholders(len(rows.fields), len(rows))}", row_by_row(rows)

    def on_conflict(self, names: list[str], key: list[str]) -> str:
        changes = ", ".join(f"{self.quote(name)} = excluded.{self.quote(name)}" for name in names if name not in key)
        return f"ON CONFLICT ({', '.join(map(self.quote, key))}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"

    def update_rows(self, table: str, rows: Batch, key: list[str]) -> int:
        """One statement that updates the row with each of the keys, adds none, and returns how many it found."""
        given = {name: f"given.column{number}" for number, name in enumerate(rows.fields, 1)}
        changes = ", ".join(f"{self.quote(name)} = {given[name]}" for name in columns_to_set(rows, key))
        same = " AND ".join(f"target.{self.quote(name)} = {given[name]}" for name in key)
        source, values = self.source_of_update(table, rows)
        update = f"UPDATE{self.strictly} {self.quote_table(table)} AS target"
        return int(self.run(f"{update} SET {changes} FROM ({source}) AS given WHERE {same}", values).rowcount)

    def source_of_update(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """As `source_of`, for columns called column1, column2 and so on."""
        return self.source_of(table, rows)

    def insert(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        return self._all_or_none(lambda: self.insert_rows(table, rows, key))

    def update(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        return self._all_or_none(lambda: errors.NO_ROW if self.update_rows(table, rows, key) < len(rows) else None)

    def diagnose(self, error: Any) -> Diagnosis:
        if isinstance(error, UnicodeError):
            return errors.BAD_TEXT
        found = (cause for code in self.error_codes(error) for cause, codes in self.causes.items() if code in codes)
        return next(found, None) or self.diagnose_other(error)

    def failure(self, error: Exception, cause: Diagnosis) -> StepError:
        if cause is errors.LOCKED:
            cause = errors.locked(self.settings.lock_wait)
        at_fault = self.settings.code if cause.of_connection else ""
        kind = RecordError if cause.of_record and self.is_shared else StepError  # a loop may set its record aside
        return kind(cause.message, detail=self._detail(cause, error), connection=at_fault)

    def _writer(self, kind: type[TableWriter], table: str, key: Sequence[str]) -> TableWriter:
        self.target = {column.name: column for column in self.describe(table)}
        writer = kind(self, table, self.target, key)
        self.prepare_target(table, [column.name for column in writer.key])
        return writer

    def _all_or_none(self, write: Callable[[], WriteFault | None]) -> WriteFault | None:
        save, undo, release = self.savepoint
        self.run(save)
        try:
            if fault := write():
                self.run(undo)
        except self.errors as error:
            if not (cause := self.diagnose(error)).of_record:
                raise
            fault = WriteFault(cause, self._detail(cause, error))
            try:
                self.run(undo)
            except self.errors:
                raise error from None  # it took the whole transaction with it
        self.run(release)
        return fault

    def _require_query(self, statement: Statement) -> None:
        if ";" in statement.words:
            raise StepError("A query is one statement. Remove what follows the semicolon.")
        if not _QUERIES.intersection(statement.words[:1]) or self.not_in_queries.intersection(statement.words):
            raise StepError(
                "A query only reads, so it must be a plain SELECT. To change data, use Run SQL (sql_execute)."
            )

    def _bound(self, statement: Statement, binds: Mapping[str, Any]) -> tuple[Statement, list[Any]]:
        statement, values = binding.bind_values(statement, binds, self.dialect)
        statement = binding.guard_comparisons(statement, values, self.dialect, self.columns_in)
        return statement, list(map(self.coercer.bind, values))

    def _placeholders(self, columns: int, rows: int) -> str:
        if "{}" not in self.placeholder_format:
            return ",".join([f"({','.join([self.placeholder_format] * columns)})"] * rows)
        numbered = map(self.placeholder, count(1))
        return ",".join(f"({','.join([next(numbered) for _ in range(columns)])})" for _ in range(rows))

    def _batches(
        self, cursor: Any, fields: list[str], converters: list[reading.Convert | None], control: Control
    ) -> Iterator[Batch]:
        for rows in BatchFiller(partial(self.fetch, cursor), self.longest_fetch):
            control.check()
            yield reading.table(fields, rows, converters, self.zone)

    def _commit(self, control: Control) -> None:
        with self._committing(control):
            self.commit()

    @contextmanager
    def _committing(self, control: Control) -> Iterator[None]:
        control.before_write()
        try:
            yield
        except self.errors as error:
            if self.diagnose(error) is not errors.LOST:
                raise
            unknown = f"{errors.LOST.message} It is not known whether the changes were saved."
            raise UnknownOutcome.of(self.failure(error, Diagnosis(unknown, of_connection=True))) from None

    @contextmanager
    def _transaction(self, control: Control) -> Iterator[None]:
        """Lets a halt cancel what runs in the block, and undoes whatever the block doesn't commit."""
        if self.is_shared:
            with self._translating_errors():
                yield
            return
        over, starting = Event(), Lock()
        canceller = Thread(target=self._cancel_until, args=[over], daemon=True)

        def cancel() -> None:
            with starting:
                if not (self.cancelled or over.is_set()):
                    self.cancelled = True
                    canceller.start()

        try:
            with self._translating_errors(), control.cancelling(cancel):
                self.begin()
                yield
        except StepError:
            control.check()
            raise
        finally:
            with starting:
                over.set()
            if self.cancelled:
                canceller.join()
                self.cancelled = False
            with suppress(*self.errors):
                self.raw.rollback()

    def _cancel_until(self, over: Event) -> None:
        """Repeats, because a cancellation that arrives just before its statement does nothing."""
        while not over.is_set():
            with suppress(OSError, *self.errors):
                self.cancel()
            over.wait(0.25)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise self.failure(error, self.diagnose(error)) from None

    def _detail(self, cause: Diagnosis, error: Exception) -> str:
        said = "" if isinstance(error, UnicodeError) else self.error_text(error)
        said = self.settings.redactor().redact_sentence(said)[:1000].rstrip(".")
        return "" if said in cause.message else f"{cause.message} {errors.quoting(said).message}"


def driver_for(url: str) -> type[Driver]:
    return resolve_name(f"{__package__}.{addresses.backend_of(url).driver}")  # type: ignore[no-any-return]


@contextmanager
def connect(settings: DatabaseConnection) -> Iterator[Driver]:
    with closing(driver_for(settings.url)(settings)) as driver:
        driver.connect()
        yield driver


def test(settings: DatabaseConnection) -> Tested:
    with connect(settings) as driver:
        found = f"Connected to {driver.product()}, and found {counted(len(driver.tables()), 'table')}."
        if not driver.clock:
            return Tested(found)
        own = driver.server_zone()
        learnt = {"time_zone": own.key} if own and not settings.time_zone else {}
        return Tested(f"{found} {driver.clock.describe(driver.zone_name, own)}", learnt)


def columns_to_set(rows: Batch, key: list[str]) -> list[str]:
    """The columns that an UPDATE sets. It needs one, even when records hold nothing but their key."""
    return [name for name in rows.fields if name not in key] or key[:1]


def row_by_row(rows: Batch) -> list[Any]:
    width = len(rows.fields)
    values: list[Any] = [None] * (width * len(rows))
    for position, name in enumerate(rows.fields):
        values[position::width] = rows.column(name)
    return values
