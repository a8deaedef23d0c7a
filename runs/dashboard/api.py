from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from console.accounts.roles import Ability
from console.api import Needs
from console.pages import Request
from runs.dashboard import attention, trends

router = Router(tags=["Runs"])


class ConcernOut(Schema):
    integration: str = Field(alias="deployment.integration.code")
    runtime: str = Field(alias="deployment.runtime.code")
    since: datetime | None
    text: str


class ConcernsOut(Schema):
    kind: str
    total: int
    first: list[ConcernOut]


class SliceOut(Schema):
    start: datetime
    numbers: dict[str, int]


class DashboardOut(Schema):
    attention: list[ConcernsOut]
    trend: list[SliceOut]


@router.get("/dashboard", auth=Needs(Ability.VIEW), response=DashboardOut)
def get_dashboard(request: Request, span: trends.Span = "day") -> dict[str, Any]:
    """What needs attention, and how many runs ended each way, or started how late, in each hour or day."""
    return {"attention": attention.concerns(), "trend": trends.over(span, request.user.zone)}
