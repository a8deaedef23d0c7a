from datetime import datetime

from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api import Listing, Needs, Paging
from console.integrations import deployments
from console.integrations.labels import labelling
from console.integrations.models import DEFAULT_RUNTIME
from console.pages import Request
from console.paging import Page
from runs.future import listing
from runs.future.listing import FutureRun

router = Router(tags=["Running"], auth=Needs(Ability.VIEW))


class FutureRunOut(Schema):
    due_at: datetime
    integration: str = Field(alias="schedule.deployment.integration.code")
    runtime: str = Field(alias="schedule.deployment.runtime.code")
    skipped_by: str | None
    obstacle: str | None = Field(None, alias="obstacle.reason", description="Why its run-as user can't run it.")


@router.get("/integrations/{code}/future-runs", response=Listing[FutureRunOut])
def list_future_runs(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[FutureRun]:
    """Empty unless the schedule is started."""
    return listing.page(listing.started().filter(pk=deployments.find(code, runtime).pk), **paging.dict())


@router.get("/future-runs", response=Listing[FutureRunOut])
def list_all_future_runs(request: Request, paging: Query[Paging], label: str = "") -> Page[FutureRun]:
    return listing.page(listing.started().filter(labelling.labelled(label, "deployment__integration")), **paging.dict())
