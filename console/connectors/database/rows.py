"""The SQL that inserts and updates a batch of rows, all or none. A database overrides what it spells otherwise."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, ClassVar

from console.connectors.database import errors
from console.connectors.database.errors import WriteFault
from console.connectors.database.session import Session
from console.flows.records.batches import Batch

Insertion = Callable[[], object]  # runs a statement that is ready to be sent


class RowWriting(Session):
    placeholder_format: ClassVar[str]  # for a bound value, with {} for its number
    quotes = ('"', '"')  # around a name
    max_binds = 30_000
    rows_at_once = 3000  # each statement and its savepoint take three round trips
    upserts_in_order = True  # whether one statement may hold a key twice
    strictly = ""  # after INSERT or UPDATE, to fail on a broken rule where the table says to go on
    savepoint = ("SAVEPOINT batch", "ROLLBACK TO SAVEPOINT batch", "RELEASE SAVEPOINT batch")

    def quote(self, name: str) -> str:
        opening, closing = self.quotes
        return opening + name.replace(closing, closing * 2) + closing

    def quote_table(self, table: str) -> str:
        return self.quote(table)

    def placeholder(self, number: int) -> str:
        return self.placeholder_format.format(number)

    def escape(self, sql: str) -> str:
        """Keeps the library from taking any of this text for a placeholder."""
        return sql

    def insertion(self, target: str, rows: Batch, key: list[str]) -> Insertion:
        """Builds the statement for the table of that quoted name, without using the connection.

        It is one for all the rows: `executemany` gives up the GIL for each, while it holds the table's lock.
        """
        names = list(rows.fields)
        into = self.escape(f"{target} ({', '.join(map(self.quote, names))})")
        upsert = self.escape(self.on_conflict(names, key)) if key else ""
        source, values = self.source_of(rows)
        return partial(self.run, f"INSERT{self.strictly if key else ''} INTO {into} {source} {upsert}", values)

    def source_of(self, rows: Batch) -> tuple[str, Sequence[Any]]:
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
        return self.source_of(rows)

    def insert(self, rows: Batch, send: Callable[[], None]) -> WriteFault | None:
        return self._all_or_none(send)

    def update(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None:
        return self._all_or_none(lambda: errors.NO_ROW if self.update_rows(table, rows, key) < len(rows) else None)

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

    def _placeholders(self, columns: int, rows: int) -> str:
        if "{}" not in self.placeholder_format:
            return ",".join([f"({','.join([self.placeholder_format] * columns)})"] * rows)
        numbered = map(self.placeholder, count(1))
        return ",".join(f"({','.join([next(numbered) for _ in range(columns)])})" for _ in range(rows))


def columns_to_set(rows: Batch, key: list[str]) -> list[str]:
    """The columns that an UPDATE sets. It needs one, even when records hold nothing but their key."""
    return [name for name in rows.fields if name not in key] or key[:1]


def row_by_row(rows: Batch) -> list[Any]:
    width = len(rows.fields)
    values: list[Any] = [None] * (width * len(rows))
    for position, name in enumerate(rows.fields):
        values[position::width] = rows.column(name)
    return values
