from collections.abc import Callable
from functools import partial
from typing import Annotated

from ninja import Router, Schema
from pydantic import Field

from console.accounts.roles import Ability
from console.api import Needs
from console.integrations import deployments
from console.integrations.models import DEFAULT_RUNTIME, Deployment
from console.pages import Request
from console.validation import Code, Document
from runs.control import scheduling
from runs.control.outcomes import MOST_AT_ONCE, each
from runs.control.several import starting

router = Router(tags=["Running"], auth=Needs(Ability.OPERATE))


class Chosen(Document):
    integrations: Annotated[list[Code], Field(min_length=1, max_length=MOST_AT_ONCE)]


class ChosenToStart(Chosen, starting.Starts):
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
    return _each(body, runtime, partial(starting.start, request=body, by=request.user))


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
