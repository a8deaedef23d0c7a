from ninja import Field, Query, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.db.paging import Page
from console.integrations import deployments
from console.integrations.models import Fingerprint
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations import memory_reset
from runs.operations.memory_reset import Reset, Taken

router = Router(tags=["Running"])


class TakenOut(Schema):
    step: str
    kind: str
    count: int = Field(alias="number")


class FileOut(Schema):
    step: str = Field(alias="taken_by")
    file: str = Field(alias="key")


class Forgotten(Schema):
    forgotten: int


@router.get("/integrations/{code}/memory", auth=Needs(Ability.VIEW), response=Listing[TakenOut])
def list_what_was_taken(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> Page[Taken]:
    return Page(memory_reset.by_step(deployments.find(code, runtime)))


@router.get("/integrations/{code}/memory/files", auth=Needs(Ability.SEE_VALUES), response=Listing[FileOut])
def list_files_taken(
    request: Request, code: str, paging: Query[Paging], runtime: str = DEFAULT_RUNTIME
) -> Page[Fingerprint]:
    return paging.page(memory_reset.files(deployments.find(code, runtime), by=request.user), "step", "key")


@router.post("/integrations/{code}/memory/reset", auth=Needs(Ability.INTERVENE), response=Forgotten)
def reset_memory(request: Request, code: str, body: Reset = Reset(), runtime: str = DEFAULT_RUNTIME) -> Forgotten:
    return Forgotten(forgotten=memory_reset.reset(deployments.find(code, runtime), body, by=request.user))
