from datetime import datetime

from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.db.paging import Page
from console.integrations import deployments
from console.integrations.labels import labelling
from console.integrations.models import DEFAULT_RUNTIME
from console.pages.shared.responses import Request
from runs.upcoming import listing, outlook
from runs.upcoming.listing import FutureRun
from runs.upcoming.outlook import Outlook
from schedules import history, revisions

router = Router(tags=["Running"], auth=Needs(Ability.VIEW))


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


class OutlookOut(Schema):
    state: str = Field(alias="schedule.state")
    next_run: datetime | None = Field(description="The first due time that nothing is in the way of.")
    blocked: str | None = Field(None, alias="blocked.reason", description="Why its run-as user can't run it.")


class ChangedFieldOut(Schema):
    label: str
    before: str | None
    after: str | None


class ScheduleChangeOut(Schema):
    at: datetime = Field(alias="revision.at")
    by: str = Field(alias="revision.by", description="Empty if Tickwell made it.")
    what: str
    lines: list[ChangedFieldOut]


@router.get("/integrations/{code}/schedule/outlook", response=OutlookOut)
def get_outlook(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> Outlook:
    """Whether, and when, the schedule will next run."""
    schedule = revisions.required(revisions.schedule_of(deployments.find(code, runtime)))
    return outlook.of_all([schedule])[schedule.pk]


@router.get("/integrations/{code}/schedule/history", response=Listing[ScheduleChangeOut])
def list_schedule_changes(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[history.ScheduleChange]:
    """Newest first."""
    return history.page(deployments.find(code, runtime), **paging.dict())


@router.get("/integrations/{code}/future-runs", response=Listing[FutureRunOut])
def list_future_runs(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[FutureRun]:
    """Empty unless the schedule is started, or is paused until a set time."""
    return listing.page(listing.listed().filter(pk=deployments.find(code, runtime).pk), **paging.dict())


@router.get("/future-runs", response=Listing[FutureRunOut])
def list_all_future_runs(request: Request, paging: Query[Paging], label: str = "") -> Page[FutureRun]:
    return listing.page(listing.listed().filter(labelling.labelled(label, "deployment__integration")), **paging.dict())
