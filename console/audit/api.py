from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema

from console.accounts.roles import Ability
from console.api import Listing, Needs, Paging
from console.audit.models import Entry
from console.pages import Request
from console.paging import Page, page_of

router = Router(tags=["Audit"])


class EntryOut(Schema):
    id: int
    at: datetime
    actor: str
    address: str
    action: str
    target: str
    changes: dict[str, Any]


@router.get("/audit", auth=Needs(Ability.AUDIT), response=Listing[EntryOut])
def list_audit_entries(request: Request, paging: Query[Paging]) -> Page[Entry]:
    return page_of(Entry.objects.all(), "-id", **paging.dict())
