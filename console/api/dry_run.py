from typing import Any

from ninja import Router, Schema

from console.accounts.roles import Ability
from console.api.base import Needs
from console.common import exactjson
from console.common.errors import Invalid
from console.common.validation import Document
from console.flows.records.values import as_json
from console.integrations import deployments
from console.integrations.designer import dry_run
from console.integrations.designer.draft import Draft
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from schedules.revisions import clock_of

router = Router(tags=["Integrations"], auth=Needs(Ability.BUILD))


class TryIn(Document):
    step: str | None = None  # the last one, if not given


class TriedStep(Schema):
    id: str
    name: str
    status: str
    message: str
    fields: list[str]
    records: list[dict[str, Any]]


class TriedOut(Schema):
    succeeded: bool
    reason: str
    steps: list[TriedStep]


@router.post("/integrations/{code}/try", response=TriedOut)
def try_draft(request: Request, code: str, body: TryIn = TryIn(), runtime: str = DEFAULT_RUNTIME) -> TriedOut:
    """Runs the draft as far as a step, on the first records only. It writes, sends and remembers nothing."""
    draft = Draft(deployments.find(code, runtime), request.user)
    if not draft.nodes:
        raise Invalid.at("steps", "There are no steps to try. Add one first.")
    tried = dry_run.try_until(draft, body.step or draft.document["steps"][-1]["id"], clock_of(draft.deployment))
    steps = [
        TriedStep(
            id=report.id,
            name=report.label,
            status=report.status,
            message=report.detail or report.message,
            fields=sample.fields if (sample := tried.samples.get(report.id)) else [],
            records=exactjson.decode(as_json(sample.records)) if sample else [],
        )
        for report in tried.steps
    ]
    return TriedOut(succeeded=not tried.failure, reason=tried.failure, steps=steps)
