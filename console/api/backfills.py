from datetime import datetime

from ninja import Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Needs
from console.common.times import Instant
from console.integrations import deployments
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.models import Backfill
from runs.operations import backfills
from runs.operations.backfills import Period

router = Router(tags=["Running"], auth=Needs(Ability.INTERVENE))


class Span(Schema):
    since: Instant
    until: Instant


class PlanOut(Schema):
    previous: datetime
    times: list[datetime]


class BackfillOut(Schema):
    """`GET /runs?backfill=ID` lists its runs."""

    id: int
    since: datetime
    until: datetime
    runs: dict[str, int]

    @staticmethod
    def resolve_runs(backfill: Backfill) -> dict[str, int]:
        return backfills.progress(backfill)


@router.get("/integrations/{code}/backfills/preview", response=PlanOut)
def preview_backfill(
    request: Request, code: str, span: Query[Span], runtime: str = DEFAULT_RUNTIME
) -> backfills.BackfillPlan:
    return backfills.plan(deployments.find(code, runtime), Period(since=span.since, until=span.until))


@router.post("/integrations/{code}/backfills", response={201: BackfillOut})
def start_backfill(request: Request, code: str, body: Period, runtime: str = DEFAULT_RUNTIME) -> Backfill:
    return backfills.start(deployments.find(code, runtime), body, by=request.user)


@router.get("/backfills/{int:backfill_id}", auth=Needs(Ability.VIEW), response=BackfillOut)
def get_backfill(request: Request, backfill_id: int) -> Backfill:
    return backfills.numbered(backfill_id)


@router.post("/backfills/{int:backfill_id}/abort", response=BackfillOut)
def abort_backfill(request: Request, backfill_id: int) -> Backfill:
    backfill = backfills.numbered(backfill_id)
    backfills.abort(backfill, by=request.user)
    return backfill
