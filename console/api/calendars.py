from typing import Any

from django.http import HttpResponse
from ninja import Query, Router

from console.accounts.roles import Ability
from console.api import etags
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch
from console.db.paging import page_of
from console.pages.shared.responses import Request
from runs.operations.schedules import calendar_editing
from schedules.calendars import saving
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import CalendarDefinition

router = Router(tags=["Calendars"], auth=Needs(Ability.VIEW))


@router.get("/calendars", response=Listing[dict[str, Any]])
def list_calendars(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    page = page_of(Calendar.objects.select_related("revision"), "code", **paging.dict())
    return {"items": [calendar.revision.definition for calendar in page.items], "next": page.next}


@router.put("/calendars/{code}", auth=Needs(Ability.BUILD), response=dict[str, Any])
def save_calendar(
    request: Request,
    response: HttpResponse,
    code: str,
    body: CalendarDefinition,
    if_match: IfMatch,
    drop_skips: bool = False,
) -> Any:
    """The schedules that use it follow from now. A `weekend` that is absent or null is the country's."""
    return _tagged(
        response, calendar_editing.save(code, body, by=request.user, seen=etags.seen(if_match), accepted=drop_skips)
    )


@router.get("/calendars/{code}", response=dict[str, Any])
def get_calendar(request: Request, response: HttpResponse, code: str) -> Any:
    """What PUT takes."""
    return _tagged(response, saving.named(code))


@router.delete("/calendars/{code}", auth=Needs(Ability.BUILD), response={204: None})
def delete_calendar(request: Request, code: str, if_match: IfMatch) -> None:
    """Refused while a schedule uses it."""
    saving.delete(code, by=request.user, seen=etags.seen(if_match))


def _tagged(response: HttpResponse, calendar: Calendar) -> Any:
    etags.tag(response, saving.snapshot(calendar))
    return calendar.revision.definition
