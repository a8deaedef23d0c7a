from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from django.http import HttpResponse
from django.utils import timezone
from ninja import Body, Query, Router, Schema
from pydantic import AfterValidator, Field, SkipValidation

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.common import exactjson
from console.common.times import Instant
from console.common.validation import Document
from console.db.paging import Page
from console.integrations import deployments
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations.schedules import editing
from runs.upcoming import outlook
from runs.upcoming.outlook import Outlook
from schedules import history, revisions
from schedules.documents import definition_in, document_of
from schedules.proposals import ProposedSchedule
from schedules.recurrence.days import FIRST_YEAR, LAST_YEAR
from schedules.recurrence.definition import Definition
from schedules.recurrence.fields import within
from schedules.recurrence.preview import preview
from schedules.recurrence.rules import boomi
from schedules.timetables import business_days_for

router = Router(tags=["Schedules"], auth=Needs(Ability.VIEW))

MAX_TIMES = 1000

if TYPE_CHECKING:
    Sent = Any
else:
    # Shown in the API's schema, but read by `definition_in`, so that a fault has the same field in every call.
    Sent = SkipValidation[Definition]


def _in_known_years(time: datetime) -> datetime:
    if not FIRST_YEAR <= time.year <= LAST_YEAR:
        raise ValueError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")
    return time


class PreviewIn(Document):
    schedule: Sent
    now: Annotated[Instant, AfterValidator(_in_known_years)] | None = None
    count: Annotated[int, within(1, MAX_TIMES)] = 10


class PreviewOut(Schema):
    description: str
    times: list[str]
    notes: list[str]
    marks: list[str | None] = Field(description="For each time, why a clock change or a closed day has shifted it.")


class SkipOut(Schema):
    due_at: datetime
    to: list[datetime] = Field(description="Where its run will be. Empty if the skip will be lost.")


class ChangesOut(Schema):
    added: list[datetime]
    dropped: list[datetime]
    more_added: bool
    more_dropped: bool
    skips: list[SkipOut]
    warnings: list[str] = Field(description="Of dependencies that pair a run with an earlier day's.")


class RulesOut(Schema):
    rules: list[dict[str, str]]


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


@router.put("/integrations/{code}/schedule", auth=Needs(Ability.OPERATE), response=dict[str, Any])
def save_schedule(
    request: Request,
    response: HttpResponse,
    code: str,
    body: Body[Sent],
    seen: IfMatch,
    runtime: str = DEFAULT_RUNTIME,
    start: bool = False,
    drop_skips: bool = False,
) -> dict[str, Any]:
    """A started schedule stays started. `state`, `run_as` and `pause` are passed over: start and pause set those.

    With `start`, it is saved and started, or neither. A skip follows its run, and losing one takes `drop_skips`.
    The reply has `warnings` if a dependency pairs a run with an earlier day's.
    """
    deployment, definition = deployments.find(code, runtime), definition_in(body)
    warnings = ProposedSchedule(deployment, definition).warnings if definition.awaited_integrations else []
    saved = editing.save(deployment, definition, by=request.user, seen=seen, start=start, accepted=drop_skips)
    document = document_of(saved) | ({"warnings": warnings} if warnings else {})
    return tagged(response, editing.snapshot(deployment, saved), document)


@router.get("/integrations/{code}/schedule", response=dict[str, Any])
def get_schedule(request: Request, response: HttpResponse, code: str, runtime: str = DEFAULT_RUNTIME) -> dict[str, Any]:
    """What PUT takes, with `state`, `run_as` and, while it is paused, `pause`."""
    deployment = deployments.find(code, runtime)
    schedule = revisions.required(revisions.schedule_of(deployment))
    return tagged(response, editing.snapshot(deployment, schedule), document_of(schedule))


@router.delete("/integrations/{code}/schedule", auth=Needs(Ability.OPERATE), response={204: None})
def delete_schedule(
    request: Request, code: str, seen: IfMatch, runtime: str = DEFAULT_RUNTIME, leave_waiting: bool = False
) -> None:
    """If other schedules wait for it, that takes `leave_waiting`."""
    editing.delete(deployments.find(code, runtime), by=request.user, seen=seen, accepted=leave_waiting)


@router.post("/integrations/{code}/schedule/changes", response=ChangesOut)
def compare_schedule(
    request: Request,
    code: str,
    body: Body[Sent],
    runtime: str = DEFAULT_RUNTIME,
    limit: Annotated[int, Field(ge=1, le=MAX_TIMES)] = 100,
) -> dict[str, Any]:
    """The runs that a PUT of this would add and drop, looking up to 10,000 runs or 3 years ahead. It saves nothing."""
    proposal = ProposedSchedule(deployments.find(code, runtime), definition_in(body))
    return proposal.changes(limit)._asdict() | {"skips": proposal.skips, "warnings": proposal.warnings}


@router.post("/preview", response=PreviewOut)
def preview_schedule(request: Request, body: PreviewIn, runtime: str = DEFAULT_RUNTIME) -> dict[str, Any]:
    """The times at or after `now` if the schedule were started at `now`, each with its zone's offset."""
    definition = definition_in(body.schedule)
    place = deployments.runtime_named(runtime)
    business_days = business_days_for(definition)
    now = body.now or timezone.now()
    found = preview(definition, now, body.count, runtime_zone=place.zone, business_days=business_days)
    times, marks = [time.isoformat() for time in found.times], [mark and mark.text for mark in found.marks]
    return {"description": found.description, "times": times, "notes": found.notes, "marks": marks}


@router.post("/rules/from-boomi", response=RulesOut)
def read_boomi(request: Request, body: Body[Any]) -> dict[str, Any]:
    """Takes a ProcessSchedules object, or its text as a string. Use the rules with the Atom's time zone."""
    text = body if isinstance(body, str) else exactjson.encode(body).decode()
    return {"rules": [rule.model_dump() for rule in boomi.rules_from(text)]}


@router.get("/integrations/{code}/schedule/outlook", tags=["Running"], response=OutlookOut)
def get_outlook(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> Outlook:
    """Whether, and when, the schedule will next run."""
    schedule = revisions.required(revisions.schedule_of(deployments.find(code, runtime)))
    return outlook.of_all([schedule])[schedule.pk]


@router.get("/integrations/{code}/schedule/history", tags=["Running"], response=Listing[ScheduleChangeOut])
def list_schedule_changes(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[history.ScheduleChange]:
    """Newest first."""
    return history.page(deployments.find(code, runtime), **paging.dict())
