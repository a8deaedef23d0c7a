from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Router, Schema
from pydantic import Field, StringConstraints

from console.accounts.roles import Ability
from console.api import changes
from console.api.base import Needs
from console.audit.gate import ApprovalNeeded
from console.common.validation import Document
from console.integrations.deployments import runtime_named
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations.configuration import applying, exporting

router = Router(tags=["Configuration"], auth=Needs(Ability.VIEW))

Path = Annotated[str, StringConstraints(min_length=1, max_length=1000)]


class ConfigurationOut(Schema):
    files: dict[str, str] = Field(description="Each file's YAML, by its path.")
    notes: list[str] = Field(description="Says what is left out.")


class Applying(Document):
    files: dict[Path, str] = Field(max_length=applying.MAX_FILES, description="Each file's YAML, by its path.")
    dry_run: bool = False
    accept_losses: bool = Field(False, description="Agrees to lose rows, columns, skips and drafts, as the files ask.")


class FileDifferenceOut(Schema):
    file: str
    action: Literal["add", "change"]
    lines: list[str]


class AppliedOut(Schema):
    differences: list[FileDifferenceOut]
    unchanged: int
    needs_approval: bool


@router.get("/configuration", response=ConfigurationOut)
def export_configuration(request: Request, runtime: str = DEFAULT_RUNTIME) -> Any:
    """Integrations, calendars, tables, alert rules and connections, as far as the caller may see them. No secrets."""
    return exporting.export(runtime_named(runtime), by=request.user)._asdict()


@router.post("/configuration/apply", auth=Needs(Ability.BUILD, max_bytes=applying.MAX_BYTES), response=AppliedOut)
def apply_configuration(request: Request, body: Applying, runtime: str = DEFAULT_RUNTIME) -> Any | HttpResponse:
    """Applies the files that differ, all or none. What has no file stays. If any needs approval, all are one change."""
    place, by, accepted = runtime_named(runtime), request.user, body.accept_losses
    plan = applying.plan(body.files, place, by=by, accepted=accepted)
    differences = [{"file": path, **vars(each)} for path, each in plan.differences.items()]
    reply = {"differences": differences, "unchanged": plan.unchanged, "needs_approval": False}
    if plan.documents and body.dry_run:
        reply["needs_approval"] = applying.rehearse(plan.documents, place, by=by, accepted=accepted)
    elif plan.documents:
        try:
            applying.apply(plan.documents, place, by=by, accepted=accepted)
        except ApprovalNeeded as needed:
            return changes.proposed(request, needed, reply | {"needs_approval": True})
    return reply
