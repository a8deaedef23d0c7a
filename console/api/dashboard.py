from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Needs
from console.pages.shared.responses import Request
from runs.dashboard import attention, trends

router = Router(tags=["Runs"])


class ConcernOut(Schema):
    id: str
    integration: str | None = Field(validation_alias="subject.integration")
    name: str = Field(validation_alias="subject.name")
    runtime: str | None = Field(validation_alias="subject.runtime")
    since: datetime | None
    text: str
    url: str
    fix_url: str | None


class ConcernsOut(Schema):
    id: str
    kind: str
    total: int
    first: list[ConcernOut]


class AcknowledgementOut(Schema):
    id: str = Field(validation_alias="item")
    kind: str
    name: str
    text: str
    by: str
    at: datetime
    note: str


class SliceOut(Schema):
    start: datetime
    numbers: dict[str, int]


class DashboardOut(Schema):
    attention: list[ConcernsOut]
    acknowledged: list[AcknowledgementOut]
    unchecked: int
    trend: list[SliceOut]


@router.get("/dashboard", auth=Needs(Ability.VIEW), response=DashboardOut)
def get_dashboard(request: Request, span: trends.Span = "day", show: str = "") -> dict[str, Any]:
    """What needs attention, and how many runs ended each way, or started how late, in each hour or day.

    Each list has its first 5. `show` names a kind, or `acknowledged`, that is to have up to 1,000.
    """
    now = attention.current(show)
    trend = trends.over(span, request.user.zone)
    return {"attention": now.groups, "acknowledged": now.acknowledged, "unchecked": now.unchecked, "trend": trend}


@router.post("/dashboard/acknowledge", auth=Needs(Ability.INTERVENE), response={204: None})
def acknowledge(request: Request, body: attention.Acknowledging) -> None:
    """The reply is 409 if it has cleared or happened again since it had that id."""
    attention.acknowledge(body, by=request.user)
