"""One run's view of the tables. Each stays at the revision that the run first met, whatever is saved meanwhile."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import msgspec

from console.flows.errors import MissingRow, RecordError, StepError
from console.flows.records.batches import Column, ColumnBatch
from console.flows.records.key_index import KeyIndex
from console.flows.records.portions import portions
from console.flows.records.values import as_text, is_empty, shown
from console.flows.tables.layout import Cells, Layout
from console.flows.tables.uses import TableUse

# Among a step's names. No expression can spell it.
TABLES = "open tables"

_decode = msgspec.json.Decoder(Cells).decode


class RevisionFacts(NamedTuple):
    table_id: int
    code: str
    name: str
    number: int
    row_count: int
    layout: Layout


class TableSource(Protocol):
    def table(self, code: str) -> RevisionFacts:
        """The newest revision of the table with that code. Raises StepError."""

    def table_rows(self, revision: RevisionFacts, after: int | None) -> Sequence[tuple[int, str]]:
        """The next of its rows beyond a position, each as its position and its cells in JSON."""


class OpenTable:
    def __init__(self, source: TableSource, revision: RevisionFacts) -> None:
        self._source, self.revision, self.layout = source, revision, revision.layout
        self._columns: dict[str, list[Any]] = {}

    def batches(self) -> Iterator[ColumnBatch]:
        for rows in portions(self._rows()):
            yield ColumnBatch(self.layout.by_name(rows))

    def look_up(self, keys: Column, name: str, otherwise: Column | None) -> Column:
        """One column's value for each key, which is a list if the table's key has several columns."""
        wanted = [key if type(key) is list else [key] for key in keys]
        for size in set(map(len, wanted)) - {0}:
            if fault := TableUse(self.revision.code, name, size).fault(self.revision.name, self.layout):
                raise StepError(fault)
        asked = [at for at, key in enumerate(wanted) if not all(map(is_empty, key))]
        parts = [[part.strip() if type(part) is str else part for part in wanted[at]] for at in asked]
        results: list[Any] = [None] * len(keys) if otherwise is None else list(otherwise)
        if not asked:
            return results
        values = self._column(name)
        for at, key, found in zip(asked, parts, self._index.find(zip(*parts, strict=True)), strict=True):
            if len(found) == 1:
                results[at] = values[found[0]]
            elif found or otherwise is None:
                raise self._unmatched(key, "several rows" if found else "no row", is_missing=not found)
        return results

    def close(self) -> None:
        if "_index" in vars(self):
            self._index.close()

    def missing(self, key: Sequence[Any]) -> MissingRow | None:
        """The row that would have to be added. None can have an empty cell in its key."""
        return None if any(map(is_empty, key)) else MissingRow(self.revision.code, tuple(map(as_text, key)))

    def _unmatched(self, key: Sequence[Any], how_many: str, *, is_missing: bool) -> RecordError:
        start = f"The table “{self.revision.name}” has {how_many} for"
        missing = self.missing(key) if is_missing else None
        return RecordError(f"{start} it.", detail=f"{start} {', '.join(map(shown, key))}.", missing=missing)

    def _rows(self) -> Iterator[Cells]:
        count, after = 0, None
        while count < self.revision.row_count:
            if not (rows := self._source.table_rows(self.revision, after)):
                raise StepError(f"The table “{self.revision.name}” was deleted while it was being read.")
            count, after = count + len(rows), rows[-1][0]
            yield from (_decode(cells) for _, cells in rows)

    @cached_property
    def _all(self) -> list[Cells]:
        return list(self._rows())

    def _column(self, name: str) -> list[Any]:
        if name not in self._columns:
            column = self.layout.find(name)
            assert column, "the use was checked"
            self._columns[name] = column.values(self._all)
        return self._columns[name]

    @cached_property
    def _index(self) -> KeyIndex:
        index = KeyIndex(len(self.layout.key))
        if self._all:
            index.add((column.values(self._all) for column in self.layout.key), range(len(self._all)))
        return index


class OpenTables(dict[str, OpenTable]):
    """By code. Each is opened when it is first asked for."""

    def __init__(self, source: TableSource) -> None:
        super().__init__()
        self._source = source

    def __missing__(self, code: str) -> OpenTable:
        table = self[code] = OpenTable(self._source, self._source.table(code))
        return table

    def close(self) -> None:
        for table in self.values():
            table.close()
