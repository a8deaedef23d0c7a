from datetime import datetime
from io import BytesIO
from typing import Annotated, Any, Literal

from django.db.models.functions import Lower
from django.http import HttpResponse, StreamingHttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts.granting import Grants
from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.common import exactjson
from console.db.paging import Page
from console.flows.tables.layout import ColumnType
from console.pages.shared.responses import Request, streamed_download
from console.tables import files, history, store
from console.tables.documents import RowsDocument, TableDocument
from console.tables.models import Table, TableRevision
from runs.operations.tables import editing, usage

router = Router(tags=["Tables"], auth=Needs(Ability.SEE_VALUES))

Number = Annotated[int, Field(ge=1, lt=2**31)]

WITH_ROWS = Needs(Ability.KEEP_TABLES, max_bytes=files.MAX_BYTES)


class TableColumnOut(Schema):
    name: str
    type: ColumnType


class TableOut(Schema):
    code: str
    name: str
    columns: list[TableColumnOut]
    key: list[str]
    granted_to: Grants
    revision: int


class TableInFull(TableOut):
    rows: list[dict[str, Any]]


class TableRevisionOut(Schema):
    number: int
    at: datetime
    by: str
    note: str
    row_count: int
    counts: dict[str, int] = Field(description="How many rows it added, changed, moved and deleted.")


class RowChangeOut(Schema):
    id: int
    revision: int
    at: datetime
    by: str
    change: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class TableUseOut(Schema):
    code: str
    name: str
    active: bool
    reads_all: bool
    columns: list[str] = Field(description="Those that it looks up.")


@router.get("/tables", response=Listing[TableOut], auth=Needs(Ability.VIEW))
def list_tables(request: Request, paging: Query[Paging]) -> Page[Any]:
    """Without their rows."""
    tables = store.with_revisions().prefetch_related("granted_users").annotate(order=Lower("code"))
    return paging.page(tables, "order").map(Table.document)


@router.put("/tables/{code}", auth=WITH_ROWS, response=TableInFull)
def save_table(request: Request, code: str, body: TableDocument, seen: IfMatch, break_uses: bool = False) -> Any:
    """Only the rows that differ are stored. `break_uses` agrees to change columns that an active integration uses."""
    table = editing.save(code, body, by=request.user, seen=seen, accepted=break_uses)
    return _in_full(table, table.revision)


@router.get("/tables/{code}", response=TableInFull)
def get_table(request: Request, code: str, revision: Number | None = None) -> Any:
    """What PUT takes, as it is now or as it was at a `revision`."""
    table = store.named(code, request.user)
    return _in_full(table, store.revision_numbered(table, revision))


@router.delete("/tables/{code}", auth=Needs(Ability.KEEP_TABLES), response={204: None})
def delete_table(request: Request, code: str, seen: IfMatch) -> None:
    """With its history. Refused while an active integration uses it."""
    editing.delete(code, by=request.user, seen=seen)


@router.post("/tables/{code}/rows", auth=WITH_ROWS, response=TableOut)
def change_table_rows(request: Request, response: HttpResponse, code: str, body: RowsDocument, seen: IfMatch) -> Any:
    """Adds, changes and deletes some rows, and leaves the others."""
    return _tagged(response, editing.merge_rows(code, body, by=request.user, seen=seen))


@router.post("/tables/{code}/import", auth=WITH_ROWS, response=TableOut)
def import_table_rows(
    request: Request,
    response: HttpResponse,
    code: str,
    seen: IfMatch,
    format: Literal["xlsx", "csv"] = "xlsx",
    replace: bool = False,
    sheet: str = "",
    doubtful: files.DoubtfulRows | None = None,
) -> Any:
    """The body is a workbook or CSV file, whose rows are added or changed. `replace` deletes those that it lacks.

    `doubtful` says what to do with rows that look like totals or notes.
    """
    store.named(code, request.user)
    rows = files.uploaded(BytesIO(request.body), f"{code}.{format}", len(request.body), sheet, doubtful)
    return _tagged(response, editing.import_rows(code, rows, replace=replace, by=request.user, seen=seen))


@router.get("/tables/{code}/export")
def export_table(request: Request, code: str, revision: Number | None = None) -> StreamingHttpResponse:
    """As a workbook."""
    table = store.named(code, request.user)
    chunks = editing.export(table, store.revision_numbered(table, revision), by=request.user)
    return streamed_download(chunks, f"{code}.xlsx", files.MEDIA_TYPE, bom=False)


@router.get("/tables/{code}/uses", response=list[TableUseOut])
def list_table_uses(request: Request, code: str) -> Any:
    return usage.readers(store.named(code, request.user))


@router.get("/tables/{code}/revisions", response=Listing[TableRevisionOut])
def list_table_revisions(request: Request, code: str, paging: Query[Paging]) -> Page[Any]:
    """Newest first."""
    return paging.page(store.named(code, request.user).revisions, "-number")


@router.post("/tables/{code}/revisions/{int:number}/restore", auth=Needs(Ability.KEEP_TABLES), response=TableOut)
def restore_table(
    request: Request, response: HttpResponse, code: str, number: int, seen: IfMatch, break_uses: bool = False
) -> Any:
    """Puts back that revision's columns and rows, as a new revision."""
    return _tagged(response, editing.restore(code, number, by=request.user, seen=seen, accepted=break_uses))


@router.get("/tables/{code}/changes", response=Listing[RowChangeOut])
def list_table_changes(
    request: Request, code: str, paging: Query[Paging], revision: Number | None = None, q: str = ""
) -> Page[Any]:
    """Who changed which row, newest first. `q` finds words in a row, as it was before or after."""
    table = store.named(code, request.user)
    page = paging.page(history.changes_of(table, revision, q), *history.ORDER)
    return Page(history.described(table, page.items), page.next).map(_change)


@router.post("/tables/{code}/changes/{int:change_id}/undo", auth=Needs(Ability.KEEP_TABLES), response=TableOut)
def undo_table_change(request: Request, response: HttpResponse, code: str, change_id: int, seen: IfMatch) -> Any:
    """Puts one row back as it was before that change."""
    return _tagged(response, editing.undo(code, change_id, by=request.user, seen=seen))


def _tagged(response: HttpResponse, table: Table) -> dict[str, Any]:
    return tagged(response, store.snapshot(table), table.document())


def _in_full(table: Table, revision: TableRevision) -> HttpResponse:
    """Encoded here, since checking each row against the reply's schema would take most of the time."""
    rows = [record for batch in store.batches(table, revision) for record in batch.records()]
    content = exactjson.encode(table.document(revision) | {"rows": rows})
    response = HttpResponse(content, content_type="application/json")
    return tagged(response, store.snapshot(table), response)


def _change(change: history.RowChange) -> dict[str, Any]:
    revision = change.revision
    about = {"id": change.row.pk, "revision": revision.number, "at": revision.at, "by": revision.by}
    return about | {"change": change.verb, "before": change.before, "after": change.after}
