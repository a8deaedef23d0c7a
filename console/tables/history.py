"""Who changed which row, and what it was before."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from console.flows.tables.layout import Layout, TableColumn
from console.tables import store
from console.tables.changes import verb_for
from console.tables.models import Row, Table, TableRevision

ORDER = ("-since", "position", "id")


class CellChange(NamedTuple):
    name: str
    before: str
    after: str


class RowChange(NamedTuple):
    row: Row
    revision: TableRevision
    was: Layout  # in the revision before

    @property
    def verb(self) -> str:
        return verb_for(self.row.previous.content if self.row.previous else None, self.row.content)

    @property
    def key(self) -> str:
        if self.row.content or not self.row.previous:
            return self.revision.layout.key_text(self.row.cells)
        return self.was.key_text(self.row.previous.cells)

    @property
    def cells(self) -> list[CellChange]:
        before, after = self.row.previous.cells if self.row.previous else {}, self.row.cells
        names = {column.id: column.name for column in (*self.was.columns, *self.revision.layout.columns)}
        changed = (id for id in names if before.get(id) != after.get(id))
        return [CellChange(names[id], before.get(id, ""), after.get(id, "")) for id in changed]

    @property
    def before(self) -> dict[str, Any] | None:
        return _record(self.was, self.row.previous)

    @property
    def after(self) -> dict[str, Any] | None:
        return _record(self.revision.layout, self.row)


def changes_of(table: Table, revision: int | None = None, search: str = "") -> QuerySet[Row]:
    """Each version of a row is one change. A search looks in the row as it was, too."""
    rows = Row.objects.filter(table=table.pk).select_related("previous")
    rows = rows.filter(store.holding(search) | store.holding(search, "previous__words"))
    return rows.filter(since=revision) if revision else rows


def described(table: Table, rows: Sequence[Row]) -> list[RowChange]:
    revisions = _with_those_before(table, [row.since for row in rows])
    return [RowChange(row, revisions[row.since], _layout_before(row.since, revisions)) for row in rows]


def column_changes(table: Table, some: Sequence[TableRevision]) -> list[list[str]]:
    """For each revision, what it did to the columns and the key, in words."""
    revisions = _with_those_before(table, [revision.number for revision in some])
    return [list(differences(_layout_before(each.number, revisions), each.layout)) for each in some]


def differences(was: Layout, layout: Layout) -> Iterator[str]:
    if not was.columns:
        yield f"Made with the columns {', '.join(layout.names)}"
        return
    old, new = ({column.id: column for column in each.columns} for each in (was, layout))
    for id in old | new:
        yield from _of_column(old.get(id), new.get(id))
    if [id for id in old if id in new] != [id for id in new if id in old]:
        yield "The columns are in another order"
    if was.key_ids != layout.key_ids:
        yield f"The key is {' and '.join(column.name for column in layout.key)}"


def _of_column(old: TableColumn | None, new: TableColumn | None) -> Iterator[str]:
    if old and new:
        if old.name != new.name:
            yield f"“{old.name}” is renamed “{new.name}”"
        if old.type != new.type:
            yield f"“{new.name}” changes from {old.type_label} to {new.type_label}"
    elif column := old or new:
        yield f"The column “{column.name}” is {'deleted' if old else 'added'}"


def latest_version(table: Table, id: int) -> Row | None:
    """What has become of a row: the version that holds now, or its deletion."""
    versions = Row.objects.filter(table=table.pk)
    row = versions.filter(pk=id).first()
    while row and row.content and row.until:
        row = versions.filter(since=row.until, previous=row.pk).first()
    return row


def _with_those_before(table: Table, numbers: Sequence[int]) -> dict[int, TableRevision]:
    wanted = {*numbers, *(number - 1 for number in numbers)}
    return {revision.number: revision for revision in table.revisions.filter(number__in=wanted)}


def _layout_before(number: int, revisions: dict[int, TableRevision]) -> Layout:
    return revisions[number - 1].layout if number - 1 in revisions else Layout()


def _record(layout: Layout, row: Row | None) -> dict[str, Any] | None:
    return {name: value for name, [value] in layout.by_name([row.cells]).items()} if row and row.content else None
