"""Works out which rows a request changes. Nothing is written here: `revisions` stores what these give."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import Max, QuerySet

from console.common.errors import StaleEdit
from console.db.slices import sliced
from console.flows.tables.layout import Cells, Layout
from console.tables import checking, positions, store
from console.tables.checking import Place, Typed
from console.tables.models import Row, Table

AT_ONCE = 5000

_encode = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder(Cells).decode


class StoredRow(NamedTuple):
    """As much of a `Row` as a change needs, which is far quicker to read."""

    id: int
    position: int
    key: str
    content: str

    @property
    def cells(self) -> Cells:
        return _decode(self.content)


class NewVersion(NamedTuple):
    previous: StoredRow | None
    position: int
    key: str
    content: str = ""  # none, if the row is deleted

    @property
    def verb(self) -> str:
        return verb_for(self.previous and self.previous.content, self.content)

    @property
    def cells(self) -> Cells:
        return _decode(self.content) if self.content else {}

    @property
    def words(self) -> str:
        return "\n".join(self.cells.values()).casefold()


class Edit(NamedTuple):
    """What someone did to one row in the grid."""

    id: int | None = None  # of the version that they saw. None for a new row
    cells: Typed = {}
    delete: bool = False


def verb_for(before: str | None, after: str) -> str:
    return "deleted" if not after else "added" if not before else "moved" if before == after else "changed"


def stored(rows: QuerySet[Row]) -> list[StoredRow]:
    return list(map(StoredRow._make, rows.order_by("position").values_list(*StoredRow._fields)))


def replacing(
    old: Sequence[StoredRow], rows: Sequence[Cells], keys: Sequence[str], *, in_place: bool = False
) -> list[NewVersion]:
    """Makes these the table's rows, in this order. With `in_place`, each is the old row at its index."""
    by_key = {row.key: row for row in old}
    earlier = list(old) if in_place else [by_key.pop(key, None) for key in keys]
    places = positions.placed([row and row.position for row in earlier])
    changes = map(NewVersion, earlier, places, keys, map(_content, rows))
    return [*_real(changes), *map(_deletion, () if in_place else by_key.values())]


def merging(
    table: Table, rows: Sequence[Cells], keys: Sequence[str], deleted: Collection[str] = ()
) -> list[NewVersion]:
    """Adds each row, or lays its cells over those of the row that has its key."""
    old = {row.key: row for row in _having(table, "key", [*keys, *deleted])}
    changes = _laid_over(table, [old.get(key) for key in keys], rows, keys)
    return [*changes, *(_deletion(old[key]) for key in deleted if key in old)]


def editing(table: Table, edits: Sequence[Edit], place: Place) -> list[NewVersion]:
    """Optimistic locking by the row: edits of different rows never stand in each other's way."""
    layout, ids = table.layout, [edit.id for edit in edits if edit.id]
    old = {row.id: row for row in _having(table, "id", ids)}
    if len(old) < len(ids) or {id for edit in edits for id in edit.cells} - {each.id for each in layout.columns}:
        raise StaleEdit("A row or column has been changed since it was read.")
    earlier = [old.get(edit.id or 0) for edit in edits]
    typed = checking.read(layout, [{} if edit.delete else edit.cells for edit in edits], place)
    kept = [index for index, edit in enumerate(edits) if not edit.delete]
    rows = [(row.cells if (row := earlier[index]) else {}) | typed[index] for index in kept]
    try:
        keys = checking.keys_of(layout, rows, lambda at: place(kept[at]))
    except checking.BadRows as bad:
        raise checking.BadRows([fault._replace(row=kept[fault.row]) for fault in bad.faults], place) from None
    if taken := {row.key for row in _having(table, "key", keys) if row.id not in old}:
        clashes = ((index, row) for index, row, key in zip(kept, rows, keys, strict=True) if key in taken)
        checking.refuse_taken(layout, clashes, place)
    changes = _laid_over(table, [earlier[index] for index in kept], rows, keys)
    return [*changes, *(_deletion(old[edit.id]) for edit in edits if edit.delete and edit.id)]


def converting(old: Sequence[StoredRow], was: Layout, layout: Layout) -> list[NewVersion]:
    """Fits the rows to other columns, or another key. A row that reads the same as before is not stored again."""
    before = [row.cells for row in old]

    def place(index: int) -> str:
        return f"The row “{was.key_text(before[index])}”"

    rows = checking.read(layout, before, place)
    return replacing(old, rows, checking.keys_of(layout, rows, place), in_place=True)


def _laid_over(
    table: Table, earlier: Sequence[StoredRow | None], rows: Sequence[Cells], keys: Sequence[str]
) -> list[NewVersion]:
    """New rows go at the end."""
    last = Row.objects.filter(table=table.pk).aggregate(last=Max("position"))["last"] or 0
    changes = []
    for old, cells, key in zip(earlier, rows, keys, strict=True):
        last += 0 if old else positions.GAP
        changes.append(
            NewVersion(old, old.position if old else last, key, _content(old.cells | cells if old else cells))
        )
    return _real(changes)


def _having(table: Table, field: str, values: list[str] | list[int]) -> list[StoredRow]:
    chunks = sliced(list[object](values), AT_ONCE)
    found = (store.current(table).filter(**{f"{field}__in": some}).values_list(*StoredRow._fields) for some in chunks)
    return [StoredRow._make(row) for rows in found for row in rows]


def _content(cells: Cells) -> str:
    return _encode({id: text for id, text in cells.items() if text}).decode()


def _deletion(row: StoredRow) -> NewVersion:
    return NewVersion(row, row.position, row.key)


def _real(changes: Iterable[NewVersion]) -> list[NewVersion]:
    return [change for change in changes if not change.previous or change.previous[1:] != change[1:]]
