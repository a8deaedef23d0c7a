"""Writes batches of records to one table, and finds the records that it won't take."""

from collections.abc import Iterable, Sequence
from itertools import chain, count, groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from console.flows.batches import Batch, Origins, Table
from console.flows.database import Column, Refused
from console.flows.errors import StepError
from console.flows.values import shown
from console.wording import no_such

if TYPE_CHECKING:
    from console.connections.sql.driver import Driver


class Writer:
    def __init__(self, driver: "Driver", table: str, key: Sequence[str]) -> None:
        self.driver, self.table = driver, table
        self.columns = {column.name: column for column in driver.columns(table)}
        self.key = [self._column(name) for name in key]
        driver.check_target(table, [column.name for column in self.key])

    def __call__(self, batch: Batch) -> list[Refused]:
        refused: list[Refused] = []
        start = 0
        for group in _tables(batch):
            refused += self._write(group, range(start, start + len(group)))
            start += len(group)
        return sorted(refused)

    def _write(self, records: Table, positions: Sequence[int]) -> list[Refused]:
        columns = self._columns_for(records.fields)
        refused: dict[int, Refused] = {}
        values = []
        for given, column in zip(records.columns.values(), columns, strict=True):
            fitted, faults = self.driver.fitter.fit_all(given, column)
            if column in self.key and not all(fitted):
                empty = [index for index, value in enumerate(fitted) if value is None]
                faults = dict.fromkeys(empty, "is missing, and it is part of the key") | faults
            for index, fault in faults.items():
                cause = f"The value for “{column.name}” {fault}."
                detail = cause if given[index] is None else f"{cause} It is {shown(given[index])}."
                refused.setdefault(index, Refused(positions[index], cause, detail))
            values.append(fitted)
        if missing := [column.name for column in self.key if column not in columns]:
            cause = f"It has no field “{missing[0]}”, which is part of the key."
            return [Refused(position, cause, cause) for position in positions]
        names = [column.name for column in columns]
        rows = Table(dict(zip(names, values, strict=True)), Origins(positions))
        ready = rows.where([index not in refused for index in range(len(rows))]) if refused else rows
        size = max(self.driver.most_binds // len(columns), 1)
        return [*refused.values(), *chain.from_iterable(map(self._send, ready.pieces(size)))]

    def _send(self, rows: Batch) -> list[Refused]:
        """Halves a batch that is refused until the records at fault stand alone. The others go in their order.

        Its fields are the columns' names, and its records are numbered by their positions.
        """
        key = [column.name for column in self.key]
        latest = _latest(rows, key) if key and not self.driver.upserts_in_order else rows
        if not (fault := self.driver.insert(self.table, latest, key)):
            return []
        if len(rows) == 1:
            return [Refused(rows.origins.numbers[0], *fault)]
        half = len(rows) // 2
        return self._send(rows.slice(0, half)) + self._send(rows.slice(half, len(rows)))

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


class Checker(Writer):
    def _send(self, rows: Batch) -> list[Refused]:
        return []


def _latest(rows: Batch, key: list[str]) -> Batch:
    """Of the rows that have one key, only the last."""
    last = dict(zip(rows.tuples(key), count(), strict=False))
    return rows if len(last) == len(rows) else rows.take(list(last.values()))


def _tables(batch: Batch) -> list[Table]:
    """Stretches of records with the same fields, since a field that a record lacks must leave its column alone."""
    if isinstance(batch, Table):
        return [batch] if batch else []
    groups = [list(group) for _, group in groupby(batch.records(), frozenset)]
    return [Table({field: list(map(itemgetter(field), group)) for field in group[0]}) for group in groups]
