from datetime import datetime
from typing import Any

from django.http import StreamingHttpResponse
from msgspec.structs import asdict
from ninja import Query, Router, Schema
from pydantic import BaseModel

from console.accounts.roles import Ability
from console.api.base import Filtered, Needs, Paging
from console.audit import chain
from console.audit.models import Head
from console.audit_reading import exports, reading
from console.audit_reading.exports import Format
from console.audit_reading.filters import EntryFilters
from console.pages.shared.responses import Request, export_download
from runs.seals import chain_walk
from runs.seals.result import Verification

router = Router(tags=["Audit"], auth=Needs(Ability.AUDIT))


class EntryOut(Schema):
    id: int
    at: datetime
    actor: str
    address: str
    action: str
    target: str
    target_name: str
    changes: dict[str, Any]
    hash: str


class HeadOut(Schema):
    number: int
    hash: str


class FaultOut(BaseModel):
    entry: int | None
    run: int | None
    integration: str | None
    user: str | None
    detail: str


class VerificationOut(BaseModel):
    intact: bool
    detail: str
    entries: int
    head: str
    runs: int
    unsealed_runs: int
    faults: list[FaultOut]
    notes: list[str]


@router.get("/audit", response=Filtered[EntryOut])
def list_audit_entries(request: Request, filters: Query[EntryFilters], paging: Query[Paging]) -> dict[str, Any]:
    """Newest first. Seals are left out unless `action` asks for them."""
    page = paging.page(filters.worth_reading(), "-id")
    named = zip(page.items, reading.targets(page.items), strict=True)
    items = [vars(entry) | {"target_name": name} for entry, name in named]
    return {"items": items, "next": page.next, "notes": [] if items else filters.notes()}


@router.get("/audit/head", response=HeadOut)
def get_audit_head(request: Request) -> Head:
    """The newest entry's hash. Keep it somewhere else, and give it to a later verification."""
    return chain.head()


@router.get("/audit/export")
def export_audit_trail(request: Request, filters: Query[EntryFilters], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(exports.of_trail(filters, format, by=request.user))


@router.get("/audit/verify", response=VerificationOut)
def verify_audit_trail(request: Request, head: str = "") -> dict[str, Any]:
    """Checks every entry and every sealed row, and that users, grants, schedules and the like are as the trail says.

    With `head`, it also checks that the chain still holds that earlier hash.
    """
    verification = chain_walk.verify(Verification.expecting(head))
    return asdict(verification) | {
        "intact": verification.is_intact,
        "detail": verification.summary,
        "entries": verification.number,
        "head": verification.hash,
        "faults": [asdict(fault) for fault in verification.faults],
    }
