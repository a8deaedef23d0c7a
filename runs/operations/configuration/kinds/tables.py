from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

from console.accounts.granting import Grants
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common import yamlfiles
from console.common.losses import Loss
from console.common.validation import parse
from console.common.wording import counted, first_few
from console.flows.tables.layout import Cells, Layout
from console.integrations.models import Deployment
from console.tables import changes, checking, store
from console.tables.documents import TableDocument
from console.tables.models import Table
from runs.operations import stoppages
from runs.operations.configuration.kinds.base import (
    ApplyStage,
    ApplyStep,
    Data,
    FileDifference,
    FileKind,
    capped,
    code_of,
    lines,
)
from runs.operations.configuration.kinds.connections import granted
from runs.operations.tables import editing


class Tables(FileKind):
    folder = "tables"
    max_bytes = 20_000_000

    def exported(self) -> Iterator[tuple[str, str]]:
        for table in store.with_revisions().prefetch_related("granted_users").order_by("code"):
            if self.by and not (self.by.may(Ability.SEE_VALUES) and table.is_granted(self.by)):
                self.notes.append(f"The table {table.code} is left out, since {self.by} may not see it.")
                continue
            heading = yamlfiles.dump(_heading(table))
            rows = store.rows_at(table.pk, table.revision.number).order_by("position")
            text = heading + yamlfiles.dump_rows("rows", [_named(table.layout, row.cells) for row in rows])
            if len(text.encode()) > self.max_bytes:
                self.notes.append(
                    f"The rows of the table {table.code} are left out, since they are too many for a file."
                )
                text = heading
            yield table.code, text

    def difference(self, document: Data) -> FileDifference | None:
        assert self.by
        code = code_of(document)
        table = store.named(code, self.by) if Table.objects.filter(code=code).exists() else None
        wanted, was = _read(document, table), table.layout if table else Layout()
        layout = editing.layout_of(Table(columns_made=table.columns_made if table else 0), was, wanted)
        rows = checking.read(layout, checking.by_id(layout, wanted.rows or []))
        keys = checking.keys_of(layout, rows)
        if not table:
            return FileDifference("add", [counted(len(rows), "row")])
        if dropped := [each.name for each in was.columns if each.id not in {kept.id for kept in layout.columns}]:
            named = f"{counted(len(dropped), 'column')}: {first_few(dropped, 10)}"
            self.require_accepted(f"This would delete {named}. To rename a column, give its old name as `was`.")
        after = {"name": wanted.name, **_shape(layout)}
        after |= {"granted_to": granted(_with_user(wanted.granted_to, self.by))} if wanted.granted_to else {}
        found = lines(_heading(table), _heading(table) | after)
        if wanted.rows is not None:
            old = changes.stored(store.rows_at(table.pk, table.revision.number))
            found += self._rows(changes.replacing(old, rows, keys), was, layout)
        return FileDifference("change", found) if found or layout != was else None

    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        return (
            ApplyStep(ApplyStage.RESOURCES, path, partial(self._save, each, by)) for path, each in documents.items()
        )

    def _rows(self, made: list[changes.NewVersion], was: Layout, layout: Layout) -> list[str]:
        """People add rows in the console, and a file from before that must not quietly take them out."""
        gone = [was.key_text(each.previous.cells) for each in made if each.previous and not each.content]
        if gone:
            self.require_accepted(f"This would delete {counted(len(gone), 'row')}: {first_few(gone, 10)}.")
        kept = [f"row {layout.key_text(each.cells)}: {each.verb}" for each in made if each.content]
        return capped([f"row {key}: deleted" for key in gone] + kept)

    def _save(self, document: Data, by: User) -> None:
        table = store.with_revisions().filter(code=code_of(document)).first()
        if table:
            self.difference(document)  # which refuses to lose a row that was added since the plan was made
        save = partial(editing.save, code_of(document), _read(document, table), by=by)
        with stoppages.refused_unless(self.accepted) if table else nullcontext():
            try:
                save(accepted=self.accepted)
            except Loss as loss:  # a version that this apply replaces is not harmed: the new one is checked instead
                elsewhere = Deployment.objects.exclude(version=None).exclude(runtime=self.runtime)
                replaced = self.activated - set(elsewhere.values_list("integration__code", flat=True))
                save(accepted=[key for key in loss.keys if key.partition(":")[0] in replaced])


def _read(document: Data, table: Table | None) -> TableDocument:
    """A column that says what it `was` called may have been renamed already."""
    wanted, layout = parse(TableDocument, document), table.layout if table else Layout()
    columns = [
        each.model_copy(update={"was": None}) if each.was and (not table or layout.find(each.name)) else each
        for each in wanted.columns
    ]
    return wanted.model_copy(update={"columns": columns})


def _with_user(grants: Grants, by: User) -> Grants:
    """Whoever saves a table keeps the use of it."""
    has_use = by.may(Ability.ADMINISTER) or set(by.roles) & set(grants.roles)
    return grants if has_use else Grants(roles=grants.roles, users=[*grants.users, by.username])


def _heading(table: Table) -> Data:
    return {"code": table.code, "name": table.name, **_shape(table.layout), "granted_to": table.granted_to()}


def _shape(layout: Layout) -> Data:
    columns = [{"name": column.name, "type": column.type} for column in layout.columns]
    return {"columns": columns, "key": [column.name for column in layout.key]}


def _named(layout: Layout, cells: Cells) -> dict[str, str]:
    return {column.name: cells[column.id] for column in layout.columns if column.id in cells}
