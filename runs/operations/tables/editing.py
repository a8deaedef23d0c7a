"""Adding, changing and deleting tables. Each change is one operation, one revision and one entry in the trail."""

from collections.abc import Iterator, Sequence
from functools import partial

from django.db import transaction

from console.accounts.granting import Grants
from console.accounts.models import User
from console.accounts.roles import Ability
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Conflict, Invalid, existing
from console.common.losses import Accepted, Loss, Lost
from console.common.validation import parse_code
from console.common.wording import counted, first_few, no_such
from console.db.optimistic_locking import Seen
from console.fields import in_any_case
from console.flows.tables.layout import Layout, TableColumn
from console.tables import changes, checking, files, history, store
from console.tables.changes import Edit, NewVersion
from console.tables.checking import Place
from console.tables.documents import RowsDocument, TableDocument
from console.tables.files import ImportedRows
from console.tables.models import Row, Table, TableRevision
from runs.operations.tables import usage
from runs.operations.tables.revising import RevisionPlan, revise, taken


@proposable
def save(code: str, document: TableDocument, *, by: User, seen: Seen = None, accepted: Accepted = False) -> Table:
    """Adds or replaces a table."""

    def find() -> Table:
        return store.named(code, by) if Table.objects.filter(code=code).exists() else _new(code, by)

    return revise(find, partial(_plan_for, document), by=by, seen=seen, accepted=accepted)


def add(document: TableDocument, sheet: ImportedRows | None = None, *, by: User) -> Table:
    """Under a code that is made from its name, and with the rows of a sheet that has its columns, if there is one."""
    plan = partial(_plan_for, document)
    if sheet:
        fields = list(zip(document.columns, sheet.fields, strict=True))
        rows = [{column.name: record.get(field) for column, field in fields} for record in sheet.records]
        plan = partial(_plan_for, document.model_copy(update={"rows": rows}), place=sheet.place, note=_imported(sheet))
    return revise(lambda: _new(store.free_code(document.name), by), plan, by=by)


@proposable
def edit_rows(code: str, edits: Sequence[Edit], *, by: User, place: Place = checking.numbered) -> Table:
    return revise(
        partial(store.named, code, by), lambda table: RevisionPlan(changes.editing(table, edits, place)), by=by
    )


@proposable
def merge_rows(code: str, document: RowsDocument, *, by: User, seen: Seen = None) -> Table:
    def plan(table: Table) -> RevisionPlan:
        layout = table.layout
        given = [*checking.by_id(layout, document.rows), *checking.by_id(layout, document.delete, "delete")]
        rows, kept = checking.read(layout, given), len(document.rows)
        keys = checking.keys_of(layout, rows)
        return RevisionPlan(changes.merging(table, rows[:kept], keys[:kept], keys[kept:]))

    return revise(partial(store.named, code, by), plan, by=by, seen=seen)


@proposable
def import_rows(
    code: str, sheet: ImportedRows, *, replace: bool, by: User, seen: Seen = None, accepted: Accepted = True
) -> Table:
    """With `replace`, the rows that the sheet lacks are deleted. A column that it lacks stays as it is."""

    def plan(table: Table) -> RevisionPlan:
        layout = table.layout
        given, old = sheet.rows_for(layout), changes.stored(store.current(table))
        known = {row.key: row for row in old}
        rows = [files.laid_over(known[key].cells, row, layout) if key in known else row for key, row in given.items()]
        made = changes.replacing(old, rows, list(given)) if replace else changes.merging(table, rows, list(given))
        _ask_before_deleting(table, made, accepted)
        return RevisionPlan(made, note=_imported(sheet))

    return revise(partial(store.named, code, by), plan, by=by, seen=seen)


@proposable
def restore(code: str, number: int, *, by: User, seen: Seen = None, accepted: Accepted = False) -> Table:
    """Puts back the columns and rows of an earlier revision, as a new one."""

    def plan(table: Table) -> RevisionPlan:
        layout, then = store.revision_numbered(table, number).layout, changes.stored(store.rows_at(table.pk, number))
        made = changes.replacing(changes.stored(store.current(table)), [r.cells for r in then], [r.key for r in then])
        return RevisionPlan(made, layout, note=f"Put back revision {number}")

    return revise(partial(store.named, code, by), plan, by=by, seen=seen, accepted=accepted)


@proposable
def undo(code: str, change_id: int, *, by: User, seen: Seen = None) -> Table:
    """Puts one row back as it was before a change, whatever has become of it since."""

    def plan(table: Table) -> RevisionPlan:
        change = existing(history.changes_of(table).filter(pk=change_id).first(), "There is no such change.")
        latest = history.latest_version(table, change.pk)
        now = latest.pk if latest and latest.content else None
        if change.previous:
            [was] = history.described(table, [change])
            shared = {column.id for column in was.was.columns} & {column.id for column in table.layout.columns}
            edit = Edit(now, {id: change.previous.cells.get(id, "") for id in shared})
        else:
            edit = Edit(now, delete=True)
        made = changes.editing(table, [edit], lambda _: "The row")
        return RevisionPlan(made, note=f"Put a row back as it was before revision {change.since}")

    return revise(partial(store.named, code, by), plan, by=by, seen=seen)


@transaction.atomic
def delete(code: str, *, by: User, seen: Seen = None) -> None:
    store.lock(code)
    table = store.named(code, by)
    store.snapshot(table).require(seen)
    if active := [f"“{reader.name}”" for reader in usage.readers(table) if reader.active]:
        raise Conflict(
            f"The table “{table.name}” can't be deleted while an active integration uses it. "
            f"First deactivate {first_few(active, 5)}."
        )
    trail.record(by, "table.delete", table, before=table.audited())
    Row.objects.filter(table=table).delete()
    table.delete()


def export(table: Table, revision: TableRevision, *, by: User) -> Iterator[bytes]:
    trail.record(by, "table.export", table, after={"revision": revision.number})
    return files.written(table, revision)


def _new(code: str, by: User) -> Table:
    """A grant of the new table would show the values of the runs that read an earlier one with its code."""
    if parse_code(code) != code:
        raise Invalid.at("code", "A code has no spaces.")
    if other := Table.objects.filter(in_any_case("code", code)).first():
        raise taken(other.code)
    earlier = TableRevision.objects.filter(code=code)
    if not by.may(Ability.ADMINISTER) and earlier.exists() and not earlier.filter(by=by.username).exists():
        raise Conflict.at("code", f"A deleted table had the code “{code}”. Choose another, or ask an administrator.")
    return Table(code=code)


def _plan_for(document: TableDocument, table: Table, place: Place = checking.numbered, note: str = "") -> RevisionPlan:
    was = table.layout if table.pk else Layout()
    layout = layout_of(table, was, document)
    old = changes.stored(store.current(table)) if table.pk and (layout != was or document.rows is not None) else []
    if document.rows is None:
        made = changes.converting(old, was, layout)
    else:
        rows = checking.read(layout, checking.by_id(layout, document.rows), place)
        made = changes.replacing(old, rows, checking.keys_of(layout, rows, place))
    table.name = document.name
    return RevisionPlan(made, layout, note, document.granted_to or (None if table.pk else Grants()))


def layout_of(table: Table, was: Layout, document: TableDocument) -> Layout:
    """A column keeps its id, and so its cells, if it keeps its name or says what it was called."""
    renamed = [was.find(column.was) for column in document.columns if column.was]
    columns: dict[str, TableColumn] = {}
    for index, given in enumerate(document.columns):
        old = was.find(given.was or given.name)
        if given.was and (not old or renamed.count(old) > 1):
            raise Invalid.at(
                f"columns.{index}.was", "Two columns can't be the same one." if old else was.lacks(given.was)
            )
        if given.name.casefold() in columns:
            raise Invalid.at(f"columns.{index}.name", f"Two columns are called “{given.name}”.")
        if not old or (not given.was and old in renamed):
            table.columns_made += 1
            old = TableColumn(str(table.columns_made), given.name)
        columns[given.name.casefold()] = TableColumn(old.id, given.name, given.type)
    names = document.key or [document.columns[0].name]
    if unknown := [name for name in names if name.casefold() not in columns]:
        raise Invalid.at("key", no_such("column", unknown[0], (column.name for column in columns.values())))
    return Layout(tuple(columns.values()), tuple(dict.fromkeys(columns[name.casefold()].id for name in names)))


def _ask_before_deleting(table: Table, made: Sequence[NewVersion], accepted: Accepted) -> None:
    if gone := [change.previous for change in made if change.previous and not change.content]:
        count = counted(len(gone), "row")
        named = first_few([table.layout.key_text(row.cells) for row in gone[:10]] + [""] * (len(gone) - 10), 10)
        lost = Lost(f"rows:{len(gone)}:{table.revision.number}", named, "They stay in the table's history.")
        Loss([lost], f"This would delete {count}", f"Delete {count}").raise_unless(accepted)


def _imported(sheet: ImportedRows) -> str:
    return f"Imported from {sheet.name}"
