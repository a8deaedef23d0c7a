"""Picks out the rows that may not be plain records. It works on whole columns, so that most rows cost next to nothing."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import compress, count
from operator import not_

from console.flows.batches import Column
from console.flows.formats.header import Header
from console.flows.formats.looks import Row, filled, text_at
from console.flows.formats.marks import Marked
from console.flows.formats.strays import TOTAL_WORDS

ORDINARY = 100  # a sign that this many records have shown, and nothing else has, means nothing in this table


class Screen:
    def __init__(self, header: Header, usual: Sequence[int], *, empty: str | None, for_totals: bool) -> None:
        """`usual` are the columns that records always fill."""
        self._names, self._empty = header.names, empty
        self._span = max(header.names) + 1
        self._first, self._last = (usual[0], usual[-1]) if usual else (min(header.names),) * 2
        name = text_at(header.cells, min(header.names))
        self._spellings = {  # of the header's first cell, where a file was appended to another
            spelling.format(each)
            for each in (name, name.lower(), name.upper())
            for spelling in ("{}", "\ufeff{}", '\ufeff"{}"')
        }
        self._signs: dict[str, Callable[[Sequence[Row], Sequence[Column]], Collection[int]]] = {}
        if empty is not None:
            self._signs["short"] = self._short
        if for_totals:
            self._signs["total"] = self._mentioning_totals
        if len(self._names) > 1:
            self._signs |= {"lacking": self._lacking} if self._first != self._last else {"alone": self._alone}
        self._shown: dict[str, Collection[int]] = {}
        self._innocent: Counter[str] = Counter()
        self._telling: set[str] = set()

    def doubtful(self, rows: Sequence[Row], columns: Sequence[Column]) -> set[int]:
        self._shown = {sign: find(rows, columns) for sign, find in self._signs.items()}
        found = set().union(*self._shown.values(), self._headings(columns[min(self._names)]))
        if max(map(len, rows), default=0) > len(columns):
            found.update(at for at, row in enumerate(rows) if len(row) > len(columns))
        if self._empty is None and Marked in map(type, rows):
            found.update(at for at, row in enumerate(rows) if isinstance(row, Marked))
        for column, cells in enumerate(columns):
            if column not in self._names and cells.count(self._empty) < len(rows):
                found.update(at for at, cell in enumerate(cells) if cell != self._empty)
        return found.union(at for at in _gaps(columns[self._first]) if not filled(rows[at]))

    def learn(self, blank: Collection[int], strays: Collection[int]) -> None:
        """Hears which of the doubtful rows were no records."""
        for sign, positions in self._shown.items():
            self._innocent[sign] += len(set(positions).difference(blank))
            if not set(positions).isdisjoint(strays):
                self._telling.add(sign)
            elif self._innocent[sign] >= ORDINARY and sign not in self._telling:
                del self._signs[sign]
                self._signs |= {"alone": self._alone} if sign == "lacking" else {}

    def _short(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        if min(map(len, rows), default=0) >= self._span:
            return ()
        return [at for at, row in enumerate(rows) if len(row) < self._span]

    def _lacking(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        ends = (columns[self._first], columns[self._last])
        return {at for cells in ends if not all(cells) for at in _gaps(cells)}

    def _alone(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        return [at for at, row in enumerate(rows) if len(row) - row.count(self._empty) < 2]

    def _mentioning_totals(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        found: set[int] = set()
        for column in list(self._names)[:2]:
            text = _joined(columns[column]).lower()
            for word in filter(text.__contains__, TOTAL_WORDS):
                found.update(at for at, cell in enumerate(text.split("\0")[: len(rows)]) if word in cell)
        return found

    def _headings(self, cells: Column) -> Collection[int]:
        return (
            ()
            if self._spellings.isdisjoint(cells)
            else [at for at, cell in enumerate(cells) if cell in self._spellings]
        )


def _gaps(cells: Column) -> Collection[int]:
    """The positions of the empty cells."""
    with suppress(TypeError):  # not all are text
        return () if all(map(str.strip, cells)) else list(compress(count(), map(not_, map(str.strip, cells))))
    return set(range(len(cells))).difference(filled(cells))


def _joined(cells: Column) -> str:
    with suppress(TypeError):
        return "\0".join(cells)
    return "\0".join([cell if type(cell) is str else "" for cell in cells])
