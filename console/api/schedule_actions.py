"""Starting, stopping, pausing and resuming schedules, one or many; skipping a run; changing the run-as user."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from ninja import Router, Schema
from pydantic import Field

from console.accounts import users
from console.accounts.roles import Ability
from console.api.base import Needs
from console.common.validation import Code, Document
from console.integrations import deployments
from console.integrations.models import Deployment
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations.bulk_actions import MAX_AT_ONCE, each
from runs.operations.schedules import scheduling
from runs.operations.schedules.scheduling import Pause, Resume, Skip, Start
from runs.operations.schedules.transitions import Attempts
from runs.operations.users import handover
from schedules.documents import document_of

router = Router(tags=["Running"], auth=Needs(Ability.OPERATE))
admin = Needs(Ability.ADMINISTER)
ScheduleOut = dict[str, Any]


class Chosen(Document):
    integrations: Annotated[list[Code], Field(min_length=1, max_length=MAX_AT_ONCE)]


class ChosenToStart(Chosen, scheduling.BulkStart):
    pass


class ChosenToPause(Chosen, scheduling.Pause):
    pass


class ChosenToResume(Chosen, scheduling.Resume):
    pass


class RefusedSchedule(Schema):
    integration: str
    detail: str


class SchedulesOut(Schema):
    done: list[str]
    refused: list[RefusedSchedule]


class RunAs(Document):
    run_as: users.Username


@router.post("/integrations/{code}/schedule/start", response=ScheduleOut)
def start_schedule(request: Request, code: str, body: Start = Start(), runtime: str = DEFAULT_RUNTIME) -> ScheduleOut:
    return document_of(scheduling.start(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/stop", response=ScheduleOut)
def stop_schedule(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> ScheduleOut:
    return document_of(scheduling.stop(deployments.find(code, runtime), by=request.user))


@router.post("/integrations/{code}/schedule/pause", response=ScheduleOut)
def pause_schedule(request: Request, code: str, body: Pause = Pause(), runtime: str = DEFAULT_RUNTIME) -> ScheduleOut:
    return document_of(scheduling.pause(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/resume", response=ScheduleOut)
def resume_schedule(
    request: Request, code: str, body: Resume = Resume(), runtime: str = DEFAULT_RUNTIME
) -> ScheduleOut:
    return document_of(scheduling.resume(deployments.find(code, runtime), body, by=request.user))


@router.post("/integrations/{code}/schedule/skip", response={204: None})
def skip_future_run(request: Request, code: str, body: Skip, runtime: str = DEFAULT_RUNTIME) -> None:
    scheduling.skip(deployments.find(code, runtime), body.due_at, by=request.user)


@router.post("/integrations/{code}/schedule/unskip", response={204: None})
def undo_skip(request: Request, code: str, body: Skip, runtime: str = DEFAULT_RUNTIME) -> None:
    scheduling.unskip(deployments.find(code, runtime), body.due_at, by=request.user)


@router.post("/schedules/start", response=SchedulesOut)
def start_schedules(request: Request, body: ChosenToStart, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.start_all, request=body, by=request.user))


@router.post("/schedules/stop", response=SchedulesOut)
def stop_schedules(request: Request, body: Chosen, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.stop_all, by=request.user))


@router.post("/schedules/pause", response=SchedulesOut)
def pause_schedules(request: Request, body: ChosenToPause, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.pause_all, request=body, by=request.user))


@router.post("/schedules/resume", response=SchedulesOut)
def resume_schedules(request: Request, body: ChosenToResume, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.resume_all, request=body, by=request.user))


@router.post("/integrations/{code}/schedule/run-as", auth=admin, tags=["People"], response=ScheduleOut)
def change_run_as(request: Request, code: str, body: RunAs, runtime: str = DEFAULT_RUNTIME) -> dict[str, Any]:
    """Changes the run-as user of a started or paused schedule, which keeps its rhythm."""
    return document_of(handover.change_run_as(deployments.find(code, runtime), body.run_as, by=request.user))


def _each(chosen: Chosen, runtime: str, action: Callable[[list[Deployment]], Attempts]) -> SchedulesOut:
    found = deployments.find_all(chosen.integrations, runtime)
    attempts = action(list(found.values()))
    outcomes = each(
        chosen.integrations, lambda code: attempts.result(found.get(code) or deployments.find(code, runtime))
    )
    refused = [RefusedSchedule(integration=code, detail=detail) for code, detail in outcomes.refused.items()]
    return SchedulesOut(done=list(outcomes.done), refused=refused)
