from dataclasses import dataclass
from typing import Any

from ninja import Field, Router, Schema

from console.accounts import users
from console.accounts.roles import Ability
from console.api.base import Needs
from console.api.users import TokenOut
from console.common.validation import Document
from console.integrations import deployments
from console.integrations.models import DEFAULT_RUNTIME
from console.pages.shared.responses import Request
from runs.operations.users import effective_access, handover
from schedules.documents import document_of

router = Router(tags=["People"], auth=Needs(Ability.ADMINISTER))


class RunAs(Document):
    run_as: users.Username


class AllowedOut(Schema):
    ability: Ability
    roles: list[str]


class GrantedOut(Schema):
    code: str = Field(alias="connection.code")
    why: list[str]


@dataclass  # there can be thousands, and a Schema takes far longer to make
class RunnableOut:
    integration: str
    runtime: str


@dataclass
class OwnedOut(RunnableOut):
    state: str
    obstacle: str | None


class ReachOut(Schema):
    abilities: list[AllowedOut]
    connections: list[GrantedOut]
    integrations: list[RunnableOut]
    schedules: list[OwnedOut]
    tokens: list[TokenOut]


@router.get("/users/{username}/reach", response=ReachOut)
def get_reach(request: Request, username: str) -> dict[str, Any]:
    """What the user may do and use, and the schedules that would stop without them."""
    reached = effective_access.of(users.named(username))
    runnable = reached.integrations.values_list("integration__code", "runtime__code")
    owned = reached.schedules.values_list("deployment__integration__code", "deployment__runtime__code", "state", "pk")
    return reached._asdict() | {
        "integrations": [RunnableOut(integration=code, runtime=runtime) for code, runtime in runnable],
        "schedules": [
            OwnedOut(integration=code, runtime=runtime, state=state, obstacle=reached.obstacles.get(pk))
            for code, runtime, state, pk in owned
        ],
    }


@router.post("/integrations/{code}/schedule/run-as", response=dict[str, Any])
def change_run_as(request: Request, code: str, body: RunAs, runtime: str = DEFAULT_RUNTIME) -> dict[str, Any]:
    """Changes the run-as user of a started or paused schedule, which keeps its rhythm."""
    return document_of(handover.change_run_as(deployments.find(code, runtime), body.run_as, by=request.user))
