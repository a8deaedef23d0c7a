"""Picks out the rows that may not be plain records. It works on whole columns, to be quick."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import compress, count
from operator import not_

from console.flows.formats.tables.cells import AnnotatedRow, Row, filled, text_at
from console.flows.formats.tables.header import Header
from console.flows.formats.tables.totals import TOTAL_WORDS
from console.flows.records.batches import Column

ORDINARY = 100  # a sign that this many records have shown, and nothing else has, means nothing in this table


class Screen:
    def __init__(self, header: Header, usual: Sequence[int], *, empty: str | None, for_totals: bool) -> None:
        """`usual` are the columns that records always fill."""
        self._names, self._empty, self._inner = header.names, empty, usual[1:-1][:1]
        self._span = max(header.names) + 1
        self._first, self._last = (usual[0], usual[-1]) if usual else (min(header.names),) * 2
        self._heading = {column: text_at(header.cells, column).lower() for column in list(header.names)[:2]}
        self._signs: dict[str, Callable[[Sequence[Row], Sequence[Column]], Collection[int]]] = {}
        if empty is not None:
            self._signs["short"] = self._short
        if for_totals:
            self._signs |= {"total": self._mentioning_totals, "gap": self._gapped}
        if for_totals and (self._first == self._last or self._first != min(header.names)):  # as "lacking" won't show
            self._signs["nameless"] = lambda rows, columns: _gaps(columns[min(header.names)])
        if len(self._names) > 1:
            self._signs |= {"lacking": self._lacking} if self._first != self._last else {"alone": self._alone}
        self._shown: dict[str, Collection[int]] = {}
        self._widths: set[int] = set()
        self._labels: dict[int, str] = {}  # the first columns, each as one text
        self._false_alarms: Counter[str] = Counter()
        self._proven: set[str] = set()

    def doubtful(self, rows: Sequence[Row], columns: Sequence[Column]) -> set[int]:
        self._widths = set(map(len, rows))
        self._labels = {column: _joined(columns[column]).lower() for column in self._heading}
        self._shown = {sign: find(rows, columns) for sign, find in self._signs.items()}
        found = set[int]().union(*self._shown.values())
        if max(self._widths, default=0) > len(columns):
            found.update(at for at, row in enumerate(rows) if len(row) > len(columns))
        if self._empty is None and AnnotatedRow in map(type, rows):
            found.update(at for at, row in enumerate(rows) if isinstance(row, AnnotatedRow))
        for column, cells in enumerate(columns):
            if column not in self._names and cells.count(self._empty) < len(rows):
                found.update(at for at, cell in enumerate(cells) if cell != self._empty)
        return found.union(self._headings(rows), (at for at in _gaps(columns[self._first]) if not filled(rows[at])))

    def learn(self, blank: Collection[int], non_records: Collection[int]) -> None:
        """Takes which doubtful rows were not records, and drops the signs that only raise false alarms."""
        for sign, positions in self._shown.items():
            self._false_alarms[sign] += len(set(positions).difference(blank))
            if not set(positions).isdisjoint(non_records):
                self._proven.add(sign)
            elif self._false_alarms[sign] >= ORDINARY and sign not in self._proven:
                del self._signs[sign]
                self._signs |= {"alone": self._alone} if sign == "lacking" else {}

    def _short(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        if min(self._widths, default=0) >= self._span:
            return ()
        return [at for at, row in enumerate(rows) if len(row) < self._span]

    def _lacking(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        ends = (columns[self._first], columns[self._last])
        return {at for cells in ends if not all(cells) for at in _gaps(cells)}

    def _gapped(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        """A subtotal may have only its group's name before its sums."""
        return [at for column in self._inner if not all(columns[column]) for at in _gaps(columns[column])]

    def _alone(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        return [at for at, row in enumerate(rows) if len(row) - row.count(self._empty) < 2]

    def _mentioning_totals(self, rows: Sequence[Row], columns: Sequence[Column]) -> Collection[int]:
        return {
            at
            for text in self._labels.values()
            for word in TOTAL_WORDS
            if word[0] in text and all(map(text.__contains__, word)) and word in text  # letters are quicker to find
            for at, cell in enumerate(text.split("\0")[: len(rows)])
            if word in cell
        }

    def _headings(self, rows: Sequence[Row]) -> Collection[int]:
        """Where the header may stand again, since a file was appended to another."""
        names = set(filter(None, self._heading.values()))
        text = f"\0{self._labels[max(self._labels)]}\0"
        if not any(f"\0{name}\0" in text for name in names):
            return ()
        return [at for at, cell in enumerate(text[1:].split("\0")[: len(rows)]) if cell in names]


def _gaps(cells: Column) -> Collection[int]:
    """The positions of the empty cells."""
    with suppress(TypeError):  # not all are text
        return () if all(map(str.strip, cells)) else list(compress(count(), map(not_, map(str.strip, cells))))
    return set(range(len(cells))).difference(filled(cells))


def _joined(cells: Column) -> str:
    with suppress(TypeError):
        return "\0".join(cells)
    return "\0".join([cell if type(cell) is str else "" for cell in cells])
