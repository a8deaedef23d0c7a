"""A table's rows as a grid. The page posts only the cells that were changed, and gets them back if any is refused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import msgspec
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.common.errors import Invalid, StaleEdit
from console.common.wording import quoted
from console.db.paging import page_of
from console.flows.tables.layout import Layout, TableColumn
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, done
from console.pages.tables.views import outcome
from console.tables import history, store
from console.tables.changes import Edit
from console.tables.checking import BadRows
from console.tables.models import Row, Table, TableRevision
from runs.operations.tables import editing

ROWS_PER_PAGE = 100
MAX_EDITS = 1000


class PostedRow(msgspec.Struct):
    id: Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)] | None = None
    cells: dict[str, str] = {}
    delete: bool = False


_decode = msgspec.json.Decoder(Annotated[list[PostedRow], msgspec.Meta(max_length=MAX_EDITS)]).decode


class EditableCell(NamedTuple):
    column: TableColumn
    text: str
    stored: str
    fault: str


@dataclass
class EditableRow:
    """A row of the grid: what is stored, and what has been typed over it."""

    layout: Layout
    row: Row | None = None
    typed: dict[str, str] = field(default_factory=dict)
    delete: bool = False
    faults: dict[str, str] = field(default_factory=dict)  # by column id

    @property
    def key(self) -> str:
        return self.layout.key_text((self.row.cells if self.row else {}) | self.typed).strip(", ")

    @property
    def label(self) -> str:
        return self.key or "new row"

    @property
    def cells(self) -> list[EditableCell]:
        stored = self.row.cells if self.row else {}
        texts = stored | self.typed
        return [
            EditableCell(column, texts.get(column.id, ""), stored.get(column.id, ""), self.faults.get(column.id, ""))
            for column in self.layout.columns
        ]


@requires(Ability.SEE_VALUES)
def show(request: Request, code: str, number: int | None = None) -> HttpResponse:
    """With a number, as it was at that revision."""
    table = store.named(code, request.user)
    revision = store.revision_numbered(table, number)
    is_editable = number is None and request.user.may(Ability.KEEP_TABLES)
    context = _context(request, table, revision) | {"is_editable": is_editable, "is_past": number is not None}
    return render(request, "tables/rows.html", context)


@requires(Ability.KEEP_TABLES)
@require_POST
def save(request: Request, code: str) -> HttpResponse:
    table = store.named(code, request.user)
    lines, conflicts = _read(request, table)
    refusal = ""
    if not conflicts:
        edits = [Edit(line.row.pk if line.row else None, line.typed, line.delete) for line in lines]
        try:
            return done(request, outcome(table, editing.edit_rows(code, edits, by=request.user, place=_other)))
        except BadRows as bad:
            refusal = "Correct the marked cells, and save again."
            for index, column, message in bad.faults:
                lines[index].faults[column.id] = message
        except StaleEdit:
            refusal = "The table was changed at the same moment. Save again."
        except Invalid as invalid:
            refusal = invalid.detail
    context = _context(request, table, table.revision, lines)
    context |= {"is_editable": True, "is_unsaved": True, "refusal": refusal, "conflicts": conflicts}
    return render(request, "tables/grid.html", context)


def _other(_index: int) -> str:
    return "Another row"


def _context(
    request: Request, table: Table, revision: TableRevision, edited: Sequence[EditableRow] = ()
) -> dict[str, Any]:
    search = request.GET.get("q", "").strip()
    rows = store.rows_at(table.pk, revision.number).filter(store.holding(search))
    page = page_of(rows.defer("words"), "position", cursor=request.GET.get("cursor"), limit=ROWS_PER_PAGE)
    by_id = {line.row.pk: line for line in edited if line.row}
    lines = [by_id.pop(row.pk, EditableRow(revision.layout, row)) for row in page.items]
    return {
        "table": table,
        "revision": revision,
        "page": page,
        "found": (rows.count() if page.next or request.GET.get("cursor") else len(lines)) if search else None,
        "lines": [*lines, *by_id.values(), *(line for line in edited if not line.row)],
        "blank": EditableRow(revision.layout),
        "most_edits": MAX_EDITS,
    }


def _read(request: Request, table: Table) -> tuple[list[EditableRow], list[str]]:
    """What was typed, laid over the rows as they are now, and what others have done to those rows meanwhile."""
    try:
        posted = _decode(request.POST.get("edits", ""))
    except msgspec.DecodeError:
        raise Invalid(f"At most {MAX_EDITS:,} rows can be saved at once here. For more, use Import.") from None
    rows = Row.objects.filter(table=table.pk).exclude(content="").in_bulk([each.id for each in posted if each.id])
    if request.POST.get("table") != str(table.pk) or len(rows) < sum(bool(each.id) for each in posted):
        raise Invalid("This page is out of date. Reload it and try again.")
    lines, conflicts = [], []
    ids = {column.id for column in table.layout.columns}
    for each in posted:
        line = EditableRow(table.layout, rows.get(each.id or 0), each.cells, each.delete)
        if line.row and line.row.until:
            conflicts.append(_rebase(table, line, line.row))
        conflicts += _without_columns(line, ids)
        if line.row or not line.delete:
            lines.append(line)
    return lines, conflicts


def _rebase(table: Table, line: EditableRow, seen: Row) -> str:
    """Lays what was typed over the row's newest version, and says how that differs."""
    latest = history.latest_version(table, seen.pk) or seen
    who, key = store.revision_numbered(table, latest.since).by, quoted(table.layout.key_text(seen.cells))
    if not latest.content:
        kept = {column.id: seen.cells.get(column.id, "") for column in table.layout.columns}
        line.row, line.typed = None, kept | line.typed
        return f"{who} deleted the row {key}.{'' if line.delete else ' Saving adds it again.'}"
    line.row = latest
    said = [
        f"{column.name} is now {quoted(now) if now else 'empty'}"
        + (", which saving replaces with what you typed" if line.typed.get(column.id, now) != now else "")
        for column in table.layout.columns
        if (now := latest.cells.get(column.id, "")) != seen.cells.get(column.id, "")
    ]
    return f"{who} changed the row {key}{': ' if said else ''}{'; '.join(said)}."


def _without_columns(line: EditableRow, ids: set[str]) -> Iterator[str]:
    for id in line.typed.keys() - ids:
        yield f"The column in which you typed {quoted(line.typed.pop(id))} has been deleted."
