from datetime import datetime
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from console.accounts.models import User
from console.accounts.roles import Ability
from console.api.base import Filtered, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.api.runs import RunOut, fields_of
from console.pages.shared.responses import Request, streamed_download
from runs.failed_records import listing, sightings, workbook
from runs.failed_records.listing import ItemFilters, VisibleItem
from runs.failed_records.models import FailedRecord, Happening, ItemState
from runs.history import visibility
from runs.operations import failed_records
from runs.operations.failed_records import Correction, Decision, RetryRequest

router = Router(tags=["Failed records"], auth=Needs(Ability.VIEW))


class HappeningOut(BaseModel):
    at: datetime
    what: Happening
    by: str | None
    run: int | None
    step: str | None
    text: str | None
    before: dict[str, Any] | None


class MissingRowOut(BaseModel):
    table: str
    key: list[str]


class FailedRecordOut(BaseModel):
    id: int
    integration: str
    runtime: str
    step: str
    step_name: str
    run: int = Field(description="In which it last failed.")
    state: ItemState
    cause: str
    group: str
    record: dict[str, Any] | None = Field(description="Null if you may not see it, or if it was erased with age.")
    original: dict[str, Any] | None = Field(description="As it was before it was corrected.")
    missing: MissingRowOut | None = Field(description="The row that a table lacked, if you may see the record.")
    file: str | None
    line: int | None
    failures: int
    failed_at: datetime
    offer_at: datetime | None = Field(description="From when runs offer it again by themselves.")
    history: list[HappeningOut]


class FailedRecordGroupOut(BaseModel):
    integration: str
    runtime: str
    step: str
    step_name: str
    cause: str
    group: str
    records: int


class RetriesOut(BaseModel):
    runs: list[RunOut]


class SettledOut(BaseModel):
    ids: list[int]


def _fields_of(shown: VisibleItem) -> dict[str, Any]:
    item, place = shown.item, shown.item.where
    visible = {name: getattr(shown, name) for name in ("step_name", "cause", "record", "original", "history")}
    visible["missing"] = place.missing._asdict() if place.missing and shown.has_values else None
    whose = {"integration": item.deployment.integration.code, "runtime": item.deployment.runtime.code}
    return vars(item) | visible | whose | {"run": item.run_id, "file": place.file or None, "line": place.line or None}


def _tagged(response: HttpResponse, user: User, item: FailedRecord) -> dict[str, Any]:
    sightings.note([item], by=user)
    return tagged(response, failed_records.snapshot(item), _fields_of(listing.shown_to(user, [item])[0]))


@router.get("/failed-records", response=Filtered[FailedRecordOut])
def list_failed_records(request: Request, narrowed: Query[ItemFilters], paging: Query[Paging]) -> dict[str, Any]:
    """Newest first."""
    page = paging.page(narrowed.items(request.user), "-id", source=listing.with_related())
    sightings.note(page.items, by=request.user)
    items = list(map(_fields_of, listing.shown_to(request.user, page.items)))
    return {"items": items, "next": page.next, "notes": narrowed.notes()}


@router.get("/failed-records/causes", response=Filtered[FailedRecordGroupOut])
def list_causes_of_failed_records(request: Request, narrowed: Query[ItemFilters]) -> dict[str, Any]:
    """The commonest first."""
    groups = listing.by_cause(narrowed.items(request.user))
    items = [_fields_of(group.latest) | {"records": group.records} for group in groups]
    return {"items": items, "next": None, "notes": narrowed.notes()}


@router.get("/failed-records/export", auth=Needs(Ability.SEE_VALUES))
def export_failed_records(request: Request, narrowed: Query[ItemFilters]) -> StreamingHttpResponse:
    """As a workbook."""
    chunks = workbook.download(narrowed, by=request.user)
    return streamed_download(chunks, "failed-records.xlsx", workbook.MEDIA_TYPE, bom=False)


@router.post("/failed-records/retry", auth=Needs(Ability.INTERVENE), response=RetriesOut)
def retry_failed_records(request: Request, body: RetryRequest) -> dict[str, Any]:
    """For an unknown outcome, this is “Send again”."""
    runs = failed_records.retry(body, by=request.user)
    return {"runs": list(map(fields_of, visibility.shown_to(request.user, runs)))}


@router.post("/failed-records/confirm", auth=Needs(Ability.INTERVENE), response=SettledOut)
def confirm_failed_records(request: Request, body: Decision) -> dict[str, Any]:
    """Says of unknown outcomes that they arrived."""
    return {"ids": [item.pk for item in failed_records.confirm(body, by=request.user)]}


@router.post("/failed-records/dismiss", auth=Needs(Ability.INTERVENE), response=SettledOut)
def dismiss_failed_records(request: Request, body: Decision) -> dict[str, Any]:
    return {"ids": [item.pk for item in failed_records.dismiss(body, by=request.user)]}


@router.get("/failed-records/{int:item_id}", response=FailedRecordOut)
def get_failed_record(request: Request, response: HttpResponse, item_id: int) -> dict[str, Any]:
    return _tagged(response, request.user, listing.numbered(item_id))


@router.patch("/failed-records/{int:item_id}", auth=Needs(Ability.INTERVENE), response=FailedRecordOut)
def correct_failed_record(
    request: Request, response: HttpResponse, item_id: int, body: Correction, seen: IfMatch
) -> dict[str, Any]:
    item = failed_records.correct(listing.numbered(item_id), body, by=request.user, seen=seen)
    return _tagged(response, request.user, item)
