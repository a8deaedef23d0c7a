from collections.abc import Callable
from functools import partial
from typing import Annotated

from ninja import Router, Schema
from pydantic import Field

from console.accounts.roles import Ability
from console.api.base import Needs
from console.common.validation import Code, Document
from console.integrations import deployments
from console.integrations.models import DEFAULT_RUNTIME, Deployment
from console.pages.shared.responses import Request
from runs.operations.bulk_actions import MAX_AT_ONCE, each
from runs.operations.schedules import scheduling

router = Router(tags=["Running"], auth=Needs(Ability.OPERATE))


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


@router.post("/schedules/start", response=SchedulesOut)
def start_schedules(request: Request, body: ChosenToStart, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.start_in_bulk, request=body, by=request.user))


@router.post("/schedules/stop", response=SchedulesOut)
def stop_schedules(request: Request, body: Chosen, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.stop, by=request.user))


@router.post("/schedules/pause", response=SchedulesOut)
def pause_schedules(request: Request, body: ChosenToPause, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.pause, request=body, by=request.user))


@router.post("/schedules/resume", response=SchedulesOut)
def resume_schedules(request: Request, body: ChosenToResume, runtime: str = DEFAULT_RUNTIME) -> SchedulesOut:
    return _each(body, runtime, partial(scheduling.resume, request=body, by=request.user))


def _each(chosen: Chosen, runtime: str, action: Callable[[Deployment], object]) -> SchedulesOut:
    outcomes = each(chosen.integrations, lambda code: action(deployments.find(code, runtime)))
    refused = [RefusedSchedule(integration=code, detail=detail) for code, detail in outcomes.refused.items()]
    return SchedulesOut(done=list(outcomes.done), refused=refused)
