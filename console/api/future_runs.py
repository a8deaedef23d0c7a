from datetime import date, datetime

from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.db.paging import Page
from console.integrations import deployments
from console.integrations.labels import labelling
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.upcoming import listing
from runs.upcoming.listing import FutureRun

router = Router(tags=["Running"], auth=Needs(Ability.VIEW))


class PairOut(Schema):
    integration: str
    match: str
    due_at: datetime | None = Field(None, alias="times.first", description="Null if it is not due.")
    last_due_at: datetime | None = Field(None, alias="times.last")
    times: int = Field(0, alias="times.times")
    is_stopped: bool


class FutureRunOut(Schema):
    due_at: datetime
    integration: str = Field(alias="schedule.deployment.integration.code")
    runtime: str = Field(alias="schedule.deployment.runtime.code")
    skipped_by: str | None
    obstacle: str | None = Field(
        None, alias="obstacle.reason", description="Why it will be skipped. Null if it will run."
    )
    cause: str | None = Field(None, alias="obstacle.cause", description="The cause that history will give.")
    moved: str | None = Field(description="Why a closed day or a clock change has shifted it.")
    business_date: date
    deadline_at: datetime | None
    pairs: list[PairOut] = Field(description="The due times of other integrations that it will wait for.")


@router.get("/integrations/{code}/future-runs", response=Listing[FutureRunOut])
def list_future_runs(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[FutureRun]:
    """Empty unless the schedule is started, or is paused until a set time."""
    return listing.page(listing.listed().filter(pk=deployments.find(code, runtime).pk), **paging.dict())


@router.get("/future-runs", response=Listing[FutureRunOut])
def list_all_future_runs(request: Request, paging: Query[Paging], label: str = "") -> Page[FutureRun]:
    return listing.page(listing.listed().filter(labelling.labelled(label, "deployment__integration")), **paging.dict())
