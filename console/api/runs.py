from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import Any, Literal

from django.http import StreamingHttpResponse
from ninja import Query, Router, Schema
from ninja.decorators import decorate_view
from pydantic import BaseModel, Field

from console.accounts.models import User
from console.accounts.roles import Ability
from console.api import multipart, scopes
from console.api.base import Filtered, Needs, Paging
from console.api.waiting import WaitOut, wait_of
from console.audit_reading.exports import Format
from console.common.validation import parse
from console.integrations import deployments
from console.pages.shared.responses import Request, export_download, upload_download
from console.runtimes import DEFAULT_RUNTIME
from runs.history import destinations, failures, filters, payloads, progress, tables, uploads, written_tables
from runs.history.visibility import VisibleRun, shown_to
from runs.models import Payload, Run, Status, Trigger
from runs.operations import releasing, resubmission, submission
from runs.operations.bulk_actions import each
from runs.operations.resubmission import ChosenRuns, Resubmission
from runs.operations.submission import Submission
from runs.reports import exports

router = Router(tags=["Runs"], auth=Needs(Ability.VIEW))


class StepOut(BaseModel):
    id: str
    name: str = Field(description="Its id, if it has no name.")
    type: str
    status: str
    records: int | None
    set_aside: int
    seconds: float
    message: str


class ProgressOut(BaseModel):
    """Of the current step alone. What is not known is null."""

    step: str
    name: str
    records: int | None = Field(description="How many it has given or written so far.")
    unit: Literal["record", "file"] | None = Field(description="What `done` and `total` count.")
    done: int | None
    total: int | None
    share: float | None = Field(description="From 0 to 1.")
    seconds_left: int | None = Field(description="In this step, at its pace so far.")


class RunOut(WaitOut):
    id: int
    integration: str
    integration_deleted: bool
    version: int | None
    runtime: str
    trigger: Trigger
    status: Status
    cause: str | None
    reason: str | None
    due_at: datetime | None
    last_due_at: datetime | None
    covers: int
    event_time: datetime
    business_date: date | None
    deadline_at: datetime | None
    created_at: datetime
    not_before: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    run_as: str
    submitted_by: str | None
    parent: int | None
    original_id: int
    made_good_by: int | None
    tables: dict[str, int] = Field(description="By code, the revision of each table that it read.")
    attempt: int
    parameters_before: dict[str, Any] | None
    parameters_after: dict[str, Any] | None
    steps: list[StepOut]
    progress: ProgressOut | None = Field(description="While it is running.")


class RunInFull(RunOut):
    destinations: dict[str, dict[str, int]] = Field(description="By each step that writes, where its records went.")


class CauseOut(Schema):
    reason: str
    runs: int
    integrations: list[str]
    latest_run: int
    latest_at: datetime


def fields_of(shown: VisibleRun) -> dict[str, Any]:
    run = shown.run
    current = progress.of_run(run)
    return vars(run) | {
        "integration": run.integration_code,
        "integration_deleted": run.deployment_id is None,
        "version": run.version.number if run.version else None,
        "runtime": run.runtime_code,
        "cause": run.cause or None,
        "reason": shown.reason or None,
        "run_as": run.run_as_name,
        "submitted_by": run.submitted_by or None,
        "parent": run.parent_id,
        "original_id": run.original_id or run.pk,
        "made_good_by": shown.made_good_by,
        "steps": shown.steps,
        "progress": current and current._asdict(),
        "tables": tables.revisions_read(run),
        **wait_of(run, shown.conditions),
    }


def run_for(user: User, run: Run) -> RunOut:
    return RunOut(**fields_of(shown_to(user, [run])[0]))


class ChosenToResubmit(ChosenRuns, Resubmission):
    pass


class RefusedRun(Schema):
    run: int
    detail: str


class RunsOut(Schema):
    done: list[int]
    refused: list[RefusedRun]


@router.get("/runs", response=Filtered[RunOut])
def list_runs(request: Request, narrowed: Query[filters.Filters], paging: Query[Paging]) -> dict[str, Any]:
    """Newest first."""
    page = paging.page(narrowed.runs().filter(scopes.runs_of(request.user)), "-id", source=filters.with_related())
    items = [fields_of(shown) for shown in shown_to(request.user, page.items)]
    notes = [] if scopes.only_submits(request.user) else narrowed.notes()  # they would tell which names exist
    return {"items": items, "next": page.next, "notes": notes}


@router.get("/runs/causes", response=Filtered[CauseOut])
def list_causes_of_failure(request: Request, narrowed: Query[filters.Filters]) -> dict[str, Any]:
    """The newest failed and interrupted runs, grouped by cause, commonest first."""
    return {"items": failures.by_cause(narrowed), "next": None, "notes": narrowed.notes()}


@router.get("/runs/{int:run_id}", response=RunInFull)
def get_run(request: Request, run_id: int) -> dict[str, Any]:
    run = filters.numbered(run_id)
    figures = destinations.of(run)
    return fields_of(shown_to(request.user, [run])[0]) | {"destinations": figures}


@router.get("/runs/{int:run_id}/steps/{step}/{kind}", auth=Needs(Ability.SEE_VALUES))
def get_records(request: Request, run_id: int, step: str, kind: Payload.Kind) -> StreamingHttpResponse:
    """The records that a step set aside, or its traced sample, as JSON Lines."""
    kept = payloads.download(filters.numbered(run_id), step, kind, by=request.user)
    return StreamingHttpResponse(kept.chunks(), content_type="application/x-ndjson")


@router.get("/runs/{int:run_id}/tables/{step}", auth=Needs(Ability.BUILD))
def get_written_table(request: Request, run_id: int, step: str) -> dict[str, Any]:
    """The first rows of the database table that a step wrote to, as it is now: `{table, fields, rows, has_more}`."""
    return written_tables.first_rows(filters.numbered(run_id), step, by=request.user)._asdict()


@router.get("/runs/{int:run_id}/files/{parameter}", auth=Needs(Ability.SEE_VALUES))
def get_uploaded_file(request: Request, run_id: int, parameter: str) -> StreamingHttpResponse:
    """The file that was uploaded for a parameter of the run, for as long as its payloads are kept."""
    return upload_download(uploads.download(filters.numbered(run_id), parameter, by=request.user))


@router.get("/runs/export", auth=Needs(Ability.AUDIT), tags=["Audit"])
def export_runs(request: Request, narrowed: Query[filters.Filters], format: Format = "csv") -> StreamingHttpResponse:
    """Oldest first, with no limit."""
    return export_download(exports.of_runs(narrowed, format, by=request.user))


AS_FORM = multipart.described(Submission.model_json_schema()["properties"], "A file, under its parameter's name.")


@router.post(
    "/integrations/{code}/runs",
    auth=Needs(Ability.OPERATE),
    tags=["Running"],
    response={201: RunOut},
    openapi_extra=AS_FORM,
)
@decorate_view(multipart.also_multipart)
def submit_now(request: Request, code: str, body: Submission = Submission(), runtime: str = DEFAULT_RUNTIME) -> RunOut:
    """An integration with a parameter of the type `file` is submitted as a multipart form."""
    deployment, files = deployments.find(code, runtime), {}
    if request.content_type == multipart.MULTIPART:
        body = parse(Submission, multipart.fields_in(request, Submission.model_fields))
        files = multipart.files_in(request)
    return run_for(request.user, submission.submit(deployment, body, by=request.user, files=files))


@router.post("/runs/{int:run_id}/abort", tags=["Running"], auth=Needs(Ability.INTERVENE), response=RunOut)
def abort_run(request: Request, run_id: int) -> RunOut:
    """A run that has begun is still `running` in the reply, and ends within about two seconds."""
    return run_for(request.user, resubmission.abort(filters.numbered(run_id), by=request.user))


@router.post("/runs/{int:run_id}/resubmit", tags=["Running"], auth=Needs(Ability.INTERVENE), response={201: RunOut})
def resubmit_run(request: Request, run_id: int, body: Resubmission = Resubmission()) -> RunOut:
    return run_for(request.user, resubmission.resubmit(filters.numbered(run_id), body, by=request.user))


@router.post("/runs/{int:run_id}/release", tags=["Running"], auth=Needs(Ability.INTERVENE), response=RunOut)
def release_run(request: Request, run_id: int, body: releasing.Release) -> RunOut:
    """Lets a waiting run go on without the integrations and files that it waits for."""
    return run_for(request.user, releasing.release(filters.numbered(run_id), body, by=request.user))


@router.post("/runs/abort", tags=["Running"], auth=Needs(Ability.INTERVENE), response=RunsOut)
def abort_runs(request: Request, body: ChosenRuns) -> RunsOut:
    return _each(body, partial(resubmission.abort, by=request.user))


@router.post("/runs/resubmit", tags=["Running"], auth=Needs(Ability.INTERVENE), response=RunsOut)
def resubmit_runs(request: Request, body: ChosenToResubmit) -> RunsOut:
    """`done` lists the new runs."""
    return _each(body, partial(resubmission.resubmit, resubmission=body, by=request.user))


def _each(chosen: ChosenRuns, action: Callable[[Run], Run]) -> RunsOut:
    outcomes = each(sorted(chosen.runs), lambda run_id: action(filters.numbered(run_id)))
    refused = [RefusedRun(run=run_id, detail=detail) for run_id, detail in outcomes.refused.items()]
    return RunsOut(done=[run.pk for run in outcomes.done.values()], refused=refused)
