"""What all databases have in common. It gives `console.flows.sql.database.Database`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, tzinfo
from itertools import count
from pkgutil import resolve_name
from threading import Event, Thread
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from console.common.wording import counted
from console.connectors.base import Tested
from console.connectors.database import addresses, binding, comparisons, errors, reading
from console.connectors.database.clocks import Clock
from console.connectors.database.coercion import Fitter
from console.connectors.database.declaration import DatabaseConnection
from console.connectors.database.errors import Diagnosis, WriteFault
from console.connectors.database.writing import Checker, TableWriter
from console.flows import sqltext
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.records.batches import BATCH_SIZE, Batch
from console.flows.sql.database import Column, Lag, QueryResult, Write
from console.flows.sqltext import Statement

CONNECT_SECONDS = 10

_QUERIES = {"select", "with", "values", "table"}


class Driver(ABC):
    dialect: ClassVar[str]
    fitter_class: ClassVar[type[Fitter]] = Fitter
    most_binds = 30_000
    upserts_in_order = True  # whether one statement may hold a key twice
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

    def use_zone(self, name: str) -> None:
        self.zone_name = name
        self.zone: tzinfo = UTC if name == "UTC" else ZoneInfo(name)
        self.fitter = self.fitter_class(self.zone)

    # What steps call

    @contextmanager
    def query(self, sql: str, binds: Mapping[str, Any], control: Control) -> Iterator[QueryResult]:
        statement = sqltext.read(sql, self.dialect)
        self._require_query(statement)
        with self._transaction(control), self.streaming(*self._bound(statement, binds)) as (cursor, first):
            fields = [column[0] for column in cursor.description or ()]
            if twice := [name for name, times in Counter(fields).items() if times > 1]:
                raise StepError(f"The query gives two columns called “{twice[0]}”. Name one of them with AS.")
            yield QueryResult(fields, self._batches(cursor, fields, first, control))

    def execute(self, sql: str, binds: Mapping[str, Any], control: Control) -> int:
        statement = sqltext.read(sql, self.dialect)
        with self._transaction(control):
            statement, values = self._bound(statement, binds)
            control.before_write()  # some statements commit by themselves
            changed = self.change(statement, values)
            self._commit(control)
        return max(changed, 0)

    @contextmanager
    def writing(self, table: str, key: Sequence[str], control: Control) -> Iterator[Write]:
        with self._transaction(control):
            self.run(self.begin_writing)
            yield TableWriter(self, table, key)
            self._commit(control)

    def checking(self, table: str, key: Sequence[str]) -> Write:
        with self._explaining():
            return Checker(self, table, key)

    def lags(self, sql: str) -> Mapping[str, Lag]:
        return {}

    def tables(self) -> list[str]:
        with self._explaining():
            return sorted(self.list_tables(), key=lambda name: ("." in name, name.casefold()))

    def columns(self, table: str) -> list[Column]:
        with self._explaining():
            return self.describe(table)

    @abstractmethod
    def quote(self, name: str) -> str: ...

    @abstractmethod
    def quote_table(self, table: str) -> str: ...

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
    def cause(self, error: Any) -> Diagnosis: ...

    @abstractmethod
    def list_tables(self) -> list[str]: ...

    @abstractmethod
    def describe(self, table: str) -> list[Column]: ...

    @abstractmethod
    def unique_keys(self, table: str) -> list[list[str]]: ...

    @abstractmethod
    def mark(self, number: int) -> str:
        """What stands for a statement's nth value."""

    def server_zone(self) -> ZoneInfo | None:
        """The zone that the server keeps, if that can be told."""
        return None

    def columns_in(self, statement: Statement) -> list[Column]:
        """Those of the tables that the statement names."""
        found: list[Column] = []
        for table in comparisons.tables(statement):
            with suppress(StepError):  # not every such name is a table's
                found += self.outline(table)
        return found

    def outline(self, table: str) -> list[Column]:
        """As `describe`, but without the sizes and keys that only writing needs."""
        return self.describe(table)

    def escape(self, sql: str) -> str:
        """Keeps the library from taking any of this text for a mark."""
        return sql

    def said(self, error: Any) -> str:
        return " ".join(str(error).split())

    def cursor(self) -> Any:
        return self.raw.cursor()

    def run(self, sql: str, values: Sequence[Any] = (), cursor: Any = None) -> Any:
        if self.cancelled:
            raise StepError(errors.STOPPED.words)
        cursor = cursor or self.cursor()
        if sql:
            cursor.execute(sql, values)
        return cursor

    @contextmanager
    def streaming(self, statement: Statement, values: list[Any]) -> Iterator[tuple[Any, list[reading.Convert | None]]]:
        """A read-only cursor on the query's rows, and what each of its columns needs done first."""
        self.run(self.begin_reading)
        cursor = self.run(self.render(statement), values)
        try:
            yield cursor, [None] * len(cursor.description or ())
        finally:
            cursor.close()

    def fetch(self, cursor: Any) -> Sequence[Sequence[Any]]:
        return cursor.fetchmany(BATCH_SIZE)  # type: ignore[no-any-return]

    def change(self, statement: Statement, values: list[Any]) -> int:
        self.run(self.begin_writing)
        return int(self.run(self.render(statement), values).rowcount)

    def commit(self) -> None:
        self.raw.commit()

    def render(self, statement: Statement) -> str:
        return statement.render(self.mark, self.escape)

    def check_target(self, table: str, key: list[str]) -> None:
        if key and set(key) not in map(set, self.unique_keys(table)):
            raise StepError(
                f"The table “{table}” has no primary key or unique index on {', '.join(key)}, so its rows can't be "
                "matched by that key. Choose its primary key, or have such an index added."
            )

    def insertion(self, table: str, rows: Batch, key: list[str]) -> tuple[str, Sequence[Any]]:
        """One statement for all the rows: `executemany` gives up the GIL for each, while it holds the table's lock."""
        names = list(rows.fields)
        target = self.escape(f"{self.quote_table(table)} ({', '.join(map(self.quote, names))})")
        upsert = self.escape(self.on_conflict(names, key)) if key else ""
        source, values = self.source_of(table, rows)
        return f"INSERT INTO {target} {source} {upsert}", values

    def source_of(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """The SQL that gives the rows to an INSERT, and its values."""
        return f"VALUES {self._marks(len(rows.fields), len(rows))}", row_by_row(rows)

    def on_conflict(self, names: list[str], key: list[str]) -> str:
        changes = ", ".join(f"{self.quote(name)} = excluded.{self.quote(name)}" for name in names if name not in key)
        return f"ON CONFLICT ({', '.join(map(self.quote, key))}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"

    def updating(self, table: str, rows: Batch, key: list[str]) -> tuple[str, Sequence[Any]]:
        """One statement that updates the row with each of the keys, and adds none."""
        given = {name: f"given.column{number}" for number, name in enumerate(rows.fields, 1)}
        changes = ", ".join(f"{self.quote(name)} = {given[name]}" for name in changing(rows, key))
        same = " AND ".join(f"target.{self.quote(name)} = {given[name]}" for name in key)
        source, values = self.source_of_update(table, rows)
        return f"UPDATE {self.quote_table(table)} AS target SET {changes} FROM ({source}) AS given WHERE {same}", values

    def source_of_update(self, table: str, rows: Batch) -> tuple[str, Sequence[Any]]:
        """As `source_of`, for columns called column1, column2 and so on."""
        return self.source_of(table, rows)

    def insert(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        """Writes all the rows, or none of them."""
        return self._all_or_none(lambda: self.insert_rows(table, rows, key))

    def update(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        """Updates a row for each of these, or none."""
        return self._all_or_none(lambda: errors.NO_ROW if self.update_rows(table, rows, key) < len(rows) else None)

    def insert_rows(self, table: str, rows: Batch, key: list[str]) -> None:
        self.run(*self.insertion(table, rows, key))

    def update_rows(self, table: str, rows: Batch, key: list[str]) -> int:
        return int(self.run(*self.updating(table, rows, key)).rowcount)

    def failure(self, error: Exception, cause: Diagnosis) -> StepError:
        at_fault = self.settings.code if cause.of_connection else ""
        return StepError(cause.words, detail=self._detail(cause, error), connection=at_fault)

    # What those are built on

    def _all_or_none(self, write: Callable[[], WriteFault | None]) -> WriteFault | None:
        save, undo, release = self.savepoint
        self.run(save)
        try:
            if fault := write():
                self.run(undo)
        except self.errors as error:
            if not (cause := self._cause(error)).of_record:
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
        statement, values = binding.with_values(statement, binds, self.dialect)
        statement = binding.compared_rightly(statement, values, self.dialect, self.columns_in)
        return statement, list(map(self.fitter.bind, values))

    def _marks(self, columns: int, rows: int) -> str:
        if self.mark(1) == self.mark(2):
            return ",".join([f"({','.join([self.mark(1)] * columns)})"] * rows)
        marks = map(self.mark, count(1))
        return ",".join(f"({','.join([next(marks) for _ in range(columns)])})" for _ in range(rows))

    def _batches(
        self, cursor: Any, fields: list[str], first: list[reading.Convert | None], control: Control
    ) -> Iterator[Batch]:
        while rows := self.fetch(cursor):
            control.check()
            yield reading.table(fields, rows, first, self.zone)

    def _commit(self, control: Control) -> None:
        control.before_write()
        try:
            self.commit()
        except self.errors as error:
            if self._cause(error) is not errors.LOST:
                raise
            unknown = f"{errors.LOST.words} It is not known whether the changes were saved."
            raise self.failure(error, Diagnosis(unknown, of_connection=True)) from None

    @contextmanager
    def _transaction(self, control: Control) -> Iterator[None]:
        """Lets a halt cancel what runs in the block, and undoes whatever the block doesn't commit."""
        over = Event()
        canceller = Thread(target=self._cancel_until, args=[over], daemon=True)

        def cancel() -> None:
            if not self.cancelled:
                canceller.start()
                self.cancelled = True

        try:
            with self._explaining(), control.cancelling(cancel):
                yield
        except StepError:
            control.check()
            raise
        finally:
            over.set()
            if self.cancelled:
                canceller.join()
                self.cancelled = False
            with suppress(*self.errors):
                self.raw.rollback()

    def _cancel_until(self, over: Event) -> None:
        """Again and again, because a cancellation that arrives just before its statement does nothing."""
        while not over.is_set():
            with suppress(OSError, *self.errors):
                self.cancel()
            over.wait(0.25)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise self.failure(error, self._cause(error)) from None

    def _cause(self, error: Exception) -> Diagnosis:
        return errors.BAD_TEXT if isinstance(error, UnicodeError) else self.cause(error)

    def _detail(self, cause: Diagnosis, error: Exception) -> str:
        said = "" if isinstance(error, UnicodeError) else self.said(error)
        said = self.settings.redactor().redact_sentence(said)[:1000].rstrip(".")
        return "" if said in cause.words else f"{cause.words} {errors.quoting(said).words}"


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
        return Tested(f"{found} {driver.clock.beside(driver.zone_name, own)}", learnt)


def changing(rows: Batch, key: list[str]) -> list[str]:
    """The columns that an UPDATE sets. It needs one, even when records hold nothing but their key."""
    return [name for name in rows.fields if name not in key] or key[:1]


def row_by_row(rows: Batch) -> list[Any]:
    width = len(rows.fields)
    values: list[Any] = [None] * (width * len(rows))
    for position, name in enumerate(rows.fields):
        values[position::width] = rows.column(name)
    return values
