from datetime import date, datetime
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone
from ninja import Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.filtered import Filtered
from console.audit import chain, exports, reading, role_history
from console.audit.exports import Format
from console.audit.filters import EntryFilters
from console.audit.models import Head
from console.db.paging import Page, page_of
from console.pages.shared.responses import Request, export_download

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


class Day(Schema):
    on: date | None = None

    def of(self, request: Request) -> date:
        return self.on or timezone.localdate(timezone=request.user.zone)


@router.get("/audit", response=Filtered[EntryOut])
def list_audit_entries(request: Request, filters: Query[EntryFilters], paging: Query[Paging]) -> dict[str, Any]:
    """Newest first. Seals are left out unless `action` asks for them."""
    page = page_of(filters.worth_reading(), "-id", **paging.dict())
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


@router.get("/reports/roles", response=Listing[role_history.RoleAssignment])
def list_roles_held(request: Request, day: Query[Day]) -> Page[role_history.RoleAssignment]:
    """Who had which role on that day in your time zone, or today. A day that is yet to come is refused."""
    return Page(role_history.on(day.of(request), request.user.zone), None)


@router.get("/reports/roles/export")
def export_roles_held(request: Request, day: Query[Day], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(exports.of_roles(day.of(request), format, by=request.user))
