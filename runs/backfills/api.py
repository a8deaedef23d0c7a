from datetime import datetime

from ninja import Query, Router, Schema, Status

from console.accounts.roles import Ability
from console.api import Needs
from console.integrations import deployments
from console.integrations.models import DEFAULT_RUNTIME
from console.pages import Request
from console.times import Instant
from runs.backfills import backfilling
from runs.backfills.backfilling import Period
from runs.models import Backfill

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
        return backfilling.progress(backfill)


@router.get("/integrations/{code}/backfills/preview", response=PlanOut)
def preview_backfill(
    request: Request, code: str, span: Query[Span], runtime: str = DEFAULT_RUNTIME
) -> backfilling.Plan:
    return backfilling.plan(deployments.find(code, runtime), Period(since=span.since, until=span.until))


@router.post("/integrations/{code}/backfills", response={201: BackfillOut})
def start_backfill(request: Request, code: str, body: Period, runtime: str = DEFAULT_RUNTIME) -> Status[Backfill]:
    return Status(201, backfilling.start(deployments.find(code, runtime), body, by=request.user))


@router.get("/backfills/{int:backfill_id}", auth=Needs(Ability.VIEW), response=BackfillOut)
def get_backfill(request: Request, backfill_id: int) -> Backfill:
    return backfilling.numbered(backfill_id)


@router.post("/backfills/{int:backfill_id}/abort", response=BackfillOut)
def abort_backfill(request: Request, backfill_id: int) -> Backfill:
    backfill = backfilling.numbered(backfill_id)
    backfilling.abort(backfill, by=request.user)
    return backfill
