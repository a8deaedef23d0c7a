from collections.abc import Callable
from functools import partial
from typing import Any

from ninja import Router, Schema, Status

from console.accounts.roles import Ability
from console.api.base import Needs
from console.api.runs import RunOut, run_for
from console.integrations import deployments
from console.integrations.models import DEFAULT_RUNTIME
from console.pages.shared.responses import Request
from runs.history import filters
from runs.models import Run
from runs.operations import resubmission, submission
from runs.operations.bulk_actions import each
from runs.operations.resubmission import ChosenRuns, Resubmission
from runs.operations.schedules import scheduling
from runs.operations.schedules.scheduling import Pause, Resume, Skip, Start
from runs.operations.submission import Submission
from schedules.documents import document_of

router = Router(tags=["Running"], auth=Needs(Ability.OPERATE))
Schedule = dict[str, Any]


class ChosenToResubmit(ChosenRuns, Resubmission):
    pass


class RefusedRun(Schema):
    run: int
    detail: str


class RunsOut(Schema):
    done: list[int]
    refused: list[RefusedRun]


@router.post("/integrations/{code}/schedule/start", response=Schedule)
def start_schedule(request: Request, code: str, body: Start = Start(), runtime: str = DEFAULT_RUNTIME) -> Schedule:
    return document_of(scheduling.start(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/stop", response=Schedule)
def stop_schedule(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> Schedule:
    return document_of(scheduling.stop(deployments.find(code, runtime), by=request.user))


@router.post("/integrations/{code}/schedule/pause", response=Schedule)
def pause_schedule(request: Request, code: str, body: Pause = Pause(), runtime: str = DEFAULT_RUNTIME) -> Schedule:
    return document_of(scheduling.pause(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/resume", response=Schedule)
def resume_schedule(request: Request, code: str, body: Resume = Resume(), runtime: str = DEFAULT_RUNTIME) -> Schedule:
    return document_of(scheduling.resume(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/skip", response={204: None})
def skip_future_run(request: Request, code: str, body: Skip, runtime: str = DEFAULT_RUNTIME) -> Status[None]:
    scheduling.skip(deployments.find(code, runtime), body.due_at, by=request.user)
    return Status(204, None)


@router.post("/integrations/{code}/schedule/unskip", response={204: None})
def undo_skip(request: Request, code: str, body: Skip, runtime: str = DEFAULT_RUNTIME) -> Status[None]:
    scheduling.unskip(deployments.find(code, runtime), body.due_at, by=request.user)
    return Status(204, None)


@router.post("/integrations/{code}/runs", response={201: RunOut})
def submit_now(
    request: Request, code: str, body: Submission = Submission(), runtime: str = DEFAULT_RUNTIME
) -> Status[RunOut]:
    return Status(201, run_for(request.user, submission.submit(deployments.find(code, runtime), body, by=request.user)))


@router.post("/runs/{int:run_id}/abort", auth=Needs(Ability.INTERVENE), response=RunOut)
def abort_run(request: Request, run_id: int) -> RunOut:
    """A run that has begun is still `running` in the reply, and ends within about two seconds."""
    return run_for(request.user, resubmission.abort(filters.numbered(run_id), by=request.user))


@router.post("/runs/{int:run_id}/resubmit", auth=Needs(Ability.INTERVENE), response={201: RunOut})
def resubmit_run(request: Request, run_id: int, body: Resubmission = Resubmission()) -> Status[RunOut]:
    return Status(201, run_for(request.user, resubmission.resubmit(filters.numbered(run_id), body, by=request.user)))


@router.post("/runs/abort", auth=Needs(Ability.INTERVENE), response=RunsOut)
def abort_runs(request: Request, body: ChosenRuns) -> RunsOut:
    return _each(body, partial(resubmission.abort, by=request.user))


@router.post("/runs/resubmit", auth=Needs(Ability.INTERVENE), response=RunsOut)
def resubmit_runs(request: Request, body: ChosenToResubmit) -> RunsOut:
    """`done` lists the new runs."""
    return _each(body, partial(resubmission.resubmit, resubmission=body, by=request.user))


def _each(chosen: ChosenRuns, action: Callable[[Run], Run]) -> RunsOut:
    outcomes = each(sorted(chosen.runs), lambda run_id: action(filters.numbered(run_id)))
    refused = [RefusedRun(run=run_id, detail=detail) for run_id, detail in outcomes.refused.items()]
    return RunsOut(done=[run.pk for run in outcomes.done.values()], refused=refused)
