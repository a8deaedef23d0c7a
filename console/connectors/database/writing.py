"""Writes batches of records to one table, and finds the records that it won't take."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, count, groupby, starmap
from operator import itemgetter
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

from console.common.wording import no_such
from console.connectors.database import errors
from console.connectors.database.coercion import Coercer
from console.connectors.database.errors import WriteFault
from console.connectors.database.lookahead import Lookahead
from console.connectors.database.rows import Insertion
from console.flows.errors import StepError
from console.flows.records.batches import Batch, ColumnBatch, Origins, coalesced
from console.flows.records.decimal_marks import is_in_doubt, mark_needed, respelt
from console.flows.records.store import records_of
from console.flows.records.values import Record, canonical, shown, types_in
from console.flows.sql.database import Column, RefusedRecord

# Databases check an upsert's record as a new row before they look for its key.
_OF_NEW_ROWS = {errors.REQUIRED, errors.RULE, errors.GENERATED}
_NUMBERS = ("integer", "decimal", "float")
_IN_TWO_WAYS = (
    "could be read in two ways. Say what numbers look like in the step that reads the file, or convert it in a Map step"
)
_LATIN_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")


class RowWriter(Protocol):
    """What a `TableWriter` needs of a driver. `insert` and `update` write all the rows, or none."""

    coercer: Coercer
    max_binds: int
    rows_at_once: int
    upserts_in_order: bool

    def quote_table(self, table: str) -> str: ...

    def insertion(self, target: str, rows: Batch, key: list[str]) -> Insertion: ...

    def insert(self, rows: Batch, send: Callable[[], None]) -> WriteFault | None: ...

    def update(self, table: str, rows: Batch, key: list[str]) -> WriteFault | None: ...


class _Prepared(NamedTuple):
    refused: list[RefusedRecord]  # for values that don't fit their columns
    pieces: list[tuple[Batch, Insertion | None]]  # the rows of each statement, and the statement if it has been built


class TableWriter:
    def __init__(self, driver: RowWriter, table: str, columns: dict[str, Column], key: Sequence[str]) -> None:
        self.driver, self.table, self.columns = driver, table, columns
        self.key = [self._column(name) for name in key]
        self._updating = False  # whether the last rows could only be updated, as the next are then likely to be
        self._target = driver.quote_table(table)
        self._lookahead = Lookahead(self._prepare_with_statements)

    def __call__(self, batch: Batch) -> list[RefusedRecord]:
        refused, pieces = self._lookahead.take(batch) or self._prepare(batch)
        return sorted(chain(refused, *starmap(self._send, pieces)))

    def ahead(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        return self._lookahead.over(coalesced(batches, self.driver.rows_at_once))

    def keys(self, batch: Batch) -> Sequence[Hashable]:
        keys: list[Hashable] = []
        for records in _by_fields(batch):
            given = dict(zip(self._columns_for(records.fields), records.fields, strict=True))
            parts = [
                _normalised(self._coerced(records, given[column], column)[0], column)
                if column in given
                else [None] * len(records)
                for column in self.key
            ]
            keys += parts[0] if len(parts) == 1 else [None if None in key else key for key in zip(*parts, strict=True)]
        return keys

    def fitted(self, batch: Batch) -> list[Record]:
        found: list[Record] = []
        for records in _by_fields(batch):
            held = {}
            for (field, given), column in zip(records.columns.items(), self._columns_for(records.fields), strict=True):
                fitted, faults = self._coerced(records, field, column)
                held[column.name] = [given[at] if at in faults else value for at, value in enumerate(fitted)]
            found += ColumnBatch(held).records()
        return found

    def _coerced(self, records: ColumnBatch, field: str, column: Column) -> tuple[Sequence[Any], dict[int, str]]:
        """Text for a column of numbers is read by its field's decimal mark."""
        values, coerce = records.columns[field], self.driver.coercer.coerce
        is_coarse = column.kind == "integer" or (column.scale is not None and column.scale < 3)
        mark = column.kind in _NUMBERS and mark_needed(records_of(records), field, values, is_coarse=is_coarse)
        if not mark:
            return coerce(values, column)
        doubts = {at: _IN_TWO_WAYS for at, value in enumerate(values) if is_in_doubt(value, mark)}
        fitted, faults = coerce(
            [None if at in doubts else respelt(each, mark) for at, each in enumerate(values)], column
        )
        return fitted, faults | doubts

    def _prepare(self, batch: Batch) -> _Prepared:
        prepared, start = _Prepared([], []), 0
        for group in _by_fields(batch):
            refused, pieces = self._fit(group, range(start, start := start + len(group)))
            prepared.refused.extend(refused)
            prepared.pieces.extend((rows, None) for rows in pieces)
        return prepared

    def _prepare_with_statements(self, batch: Batch) -> _Prepared:
        refused, pieces = self._prepare(batch)
        return _Prepared(refused, [(rows, self._insertion(rows)) for rows, _ in pieces])

    def _fit(self, records: ColumnBatch, positions: Sequence[int]) -> tuple[Iterable[RefusedRecord], Iterable[Batch]]:
        """The records whose values don't fit, and the others as the rows of each statement."""
        columns = self._columns_for(records.fields)
        refused: dict[int, RefusedRecord] = {}
        values = []
        for (field, given), column in zip(records.columns.items(), columns, strict=True):
            fitted, faults = self._coerced(records, field, column)
            if column in self.key and not all(fitted):
                empty = [index for index, value in enumerate(fitted) if value is None]
                faults = dict.fromkeys(empty, "is missing, and it is part of the key") | faults
            for index, fault in faults.items():
                cause = f"The value for “{column.name}” {fault}."
                detail = cause if given[index] is None else f"{cause} It is {shown(given[index])}."
                refused.setdefault(index, RefusedRecord(positions[index], cause, detail))
            values.append(fitted)
        if missing := [column.name for column in self.key if column not in columns]:
            cause = f"It has no field “{missing[0]}”, which is part of the key."
            return [RefusedRecord(position, cause, cause) for position in positions], ()
        names = [column.name for column in columns]
        rows = ColumnBatch(dict(zip(names, values, strict=True)), Origins(positions))
        ready = rows.where([index not in refused for index in range(len(rows))]) if refused else rows
        size = max(self.driver.max_binds // len(columns), 1)
        return refused.values(), ready.pieces(size)

    def _send(self, rows: Batch, insertion: Insertion | None = None) -> list[RefusedRecord]:
        """Halves a batch that is refused until the records at fault stand alone. The others go in their order.

        Its fields are the columns' names, and its records are numbered by their positions.
        """
        if not (fault := self._put(rows, insertion)):
            return []
        if len(rows) == 1:
            return [RefusedRecord(rows.origins.numbers[0], fault.cause.message, fault.detail)]
        half = len(rows) // 2
        return self._send(rows.slice(0, half)) + self._send(rows.slice(half, len(rows)))

    def _put(self, rows: Batch, insertion: Insertion | None) -> WriteFault | None:
        """Records that would not do as new rows, say for lack of a required column, may still update old ones."""
        driver, key = self.driver, [column.name for column in self.key]
        if self._updating and not driver.update(self.table, _last_by_key(rows, key), key):
            return None
        fault = driver.insert(rows, lambda: self._lookahead.during(insertion or self._insertion(rows)))
        self._updating = False
        if not (key and fault and fault.cause in _OF_NEW_ROWS):
            return fault
        second = driver.update(self.table, _last_by_key(rows, key), key)
        self._updating = not second
        return fault if second is errors.NO_ROW else second

    def _insertion(self, rows: Batch) -> Insertion:
        key = [column.name for column in self.key]
        takes_each_once = key and not self.driver.upserts_in_order
        return self.driver.insertion(self._target, _last_by_key(rows, key) if takes_each_once else rows, key)

    def _columns_for(self, fields: Iterable[str]) -> list[Column]:
        columns = [self._column(field) for field in fields]
        if not columns:
            raise StepError("A record has no fields, so there is nothing to write.")
        if twice := [column.name for column in columns if columns.count(column) > 1]:
            raise StepError(f"Two fields would go to the column “{twice[0]}”. Leave one out with a Map step.")
        return columns

    def _column(self, field: str) -> Column:
        if field in self.columns:
            return self.columns[field]
        alike = [column for name, column in self.columns.items() if name.casefold() == field.strip().casefold()]
        if len(alike) != 1:
            hint = " A Map step can rename the field, or leave it out."
            raise StepError(no_such(f"column in “{self.table}”", field, self.columns) + hint)
        return alike[0]


class DryRunWriter(TableWriter):
    """Sends nothing, and so refuses only the records whose values don't fit their columns."""

    def _send(self, rows: Batch, insertion: Insertion | None = None) -> list[RefusedRecord]:
        return []


def _normalised(fitted: Sequence[Any], column: Column) -> Sequence[Any]:
    """Normalises a key column's values, so that those which its collation holds equal are equal."""
    if column.kind != "text":
        plain = types_in(fitted) <= {int, str}
        return fitted if plain else [_hashable(value) for value in fitted]
    if "padding" in column.ignores:
        fitted = [text and text.rstrip(" ") for text in fitted]
    if "accents" in column.ignores and not "".join(filter(None, fitted)).isascii():
        fitted = [text and _LATIN_ACCENTS.sub("", normalize("NFD", text)) for text in fitted]
    return [text and text.lower() for text in fitted] if "case" in column.ignores else fitted


def _hashable(value: Any) -> Hashable:
    value = canonical(Decimal(repr(value)) if type(value) is float else value)
    return repr(value) if type(value) is list else value


def _last_by_key(rows: Batch, key: list[str]) -> Batch:
    last = dict(zip(rows.tuples(key), count(), strict=False))
    return rows if len(last) == len(rows) else rows.take(list(last.values()))


def _by_fields(batch: Batch) -> list[ColumnBatch]:
    """Stretches of records with the same fields, since a field that a record lacks must leave its column alone."""
    if isinstance(batch, ColumnBatch):
        return [batch] if batch else []
    groups = [list(group) for _, group in groupby(batch.records(), frozenset)]
    tables = [ColumnBatch({field: list(map(itemgetter(field), group)) for field in group[0]}) for group in groups]
    for table in tables:
        table.known = batch.known
    return tables
