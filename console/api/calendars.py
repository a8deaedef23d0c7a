from typing import Any

from django.http import HttpResponse
from ninja import Query, Router

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.db.paging import Page
from console.pages.shared.responses import Request
from runs.operations.schedules import calendar_editing
from schedules.calendars import saving
from schedules.models import Calendar
from schedules.recurrence.calendars.business_days import CalendarDefinition

router = Router(tags=["Calendars"], auth=Needs(Ability.VIEW))


@router.get("/calendars", response=Listing[dict[str, Any]])
def list_calendars(request: Request, paging: Query[Paging]) -> Page[Any]:
    return paging.page(Calendar.objects.select_related("revision"), "code").map(lambda row: row.revision.definition)


@router.put("/calendars/{code}", auth=Needs(Ability.BUILD), response=dict[str, Any])
def save_calendar(
    request: Request,
    response: HttpResponse,
    code: str,
    body: CalendarDefinition,
    seen: IfMatch,
    drop_skips: bool = False,
) -> Any:
    """The schedules that use it follow from now. A `weekend` that is absent or null is the country's."""
    return _tagged(response, calendar_editing.save(code, body, by=request.user, seen=seen, accepted=drop_skips))


@router.get("/calendars/{code}", response=dict[str, Any])
def get_calendar(request: Request, response: HttpResponse, code: str) -> Any:
    """What PUT takes."""
    return _tagged(response, saving.named(code))


@router.delete("/calendars/{code}", auth=Needs(Ability.BUILD), response={204: None})
def delete_calendar(request: Request, code: str, seen: IfMatch) -> None:
    """Refused while a schedule uses it."""
    saving.delete(code, by=request.user, seen=seen)


def _tagged(response: HttpResponse, calendar: Calendar) -> Any:
    return tagged(response, saving.snapshot(calendar), calendar.revision.definition)
