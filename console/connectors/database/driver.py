"""Connects to a database, and has the work that steps ask of any. To steps, a `Driver` is a `Database`."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, tzinfo
from functools import partial
from pkgutil import resolve_name
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from console.common.wording import counted
from console.connectors.base import Tested
from console.connectors.database import addresses, binding, comparisons, reading
from console.connectors.database.clocks import ServerClock
from console.connectors.database.coercion import Coercer
from console.connectors.database.declaration import DatabaseConnection
from console.connectors.database.rows import RowWriting
from console.connectors.database.writing import DryRunWriter, TableWriter
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.records.batches import Batch
from console.flows.records.portions import BatchFiller
from console.flows.sql import sqltext
from console.flows.sql.database import Column, Lag, QueryResult, Stamp, Write
from console.flows.sql.sqltext import Statement

DML = {"insert", "update", "delete", "merge"}  # other statements may alter a table, or commit by themselves
_QUERIES = {"select", "with", "values", "table"}


class Driver(RowWriting):
    dialect: ClassVar[str]
    coercer_class: ClassVar[type[Coercer]] = Coercer
    longest_fetch = 50  # rows. Where each fetch is a round trip it is more, at the risk of holding more
    needs_unique_key = True  # to upsert. MERGE doesn't: it matches by any columns
    bars_commits = False  # whether a procedure that is called within a transaction is kept from committing it
    not_in_queries: ClassVar[set[str]] = {"into"}  # words with which even a read-only transaction could write
    begin_reading: ClassVar[str] = "SET TRANSACTION READ ONLY"
    begin_writing: ClassVar[str] = ""

    def __init__(self, settings: DatabaseConnection) -> None:
        super().__init__(settings)
        self.use_zone(settings.time_zone or "UTC")
        self.clock: ServerClock | None = None  # the server's, when the connection was opened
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
            if DML.intersection(statement.words[:1]) and ";" not in statement.words:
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

    # What each database does in its own way

    @abstractmethod
    def list_tables(self) -> list[str]: ...

    @abstractmethod
    def describe(self, table: str) -> list[Column]: ...

    @abstractmethod
    def unique_keys(self, table: str) -> list[list[str]]: ...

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

    def render(self, statement: Statement) -> str:
        return statement.render(self.placeholder, self.escape)

    def prepare_target(self, table: str, key: list[str]) -> None:
        """Checks that the table can be written by this key, and learns what else writing it needs."""
        if key and self.needs_unique_key and set(key) not in map(set, self.unique_keys(table)):
            raise StepError(
                f"The table “{table}” has no primary key or unique index on {', '.join(key)}, so its rows can't be "
                "matched by that key. Choose its primary key, or have such an index added."
            )

    def _writer(self, kind: type[TableWriter], table: str, key: Sequence[str]) -> TableWriter:
        self.target = {column.name: column for column in self.describe(table)}
        writer = kind(self, table, self.target, key)
        self.prepare_target(table, [column.name for column in writer.key])
        return writer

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

    def _batches(
        self, cursor: Any, fields: list[str], converters: list[reading.Convert | None], control: Control
    ) -> Iterator[Batch]:
        for rows in BatchFiller(partial(self.fetch, cursor), self.longest_fetch):
            control.check()
            yield reading.table(fields, rows, converters, self.zone)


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
