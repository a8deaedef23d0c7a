"""Undo and Redo, which open whatever they changed."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.flows.fields import Kind
from console.integrations import comparing, drafts
from console.integrations.designer import undoing
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_tree import Data, StepNode
from console.pages.designer.page import opened, panel_at, show
from console.pages.shared.access import requires
from console.pages.shared.responses import Request


@requires(Ability.BUILD)
@require_POST
def undo(request: Request, code: str, forward: bool = False) -> HttpResponse:
    before = opened(request, code)
    seen = [drafts.snapshot(before.integration).version]
    saved = undoing.step(before.integration, forward=forward, by=request.user, seen=seen)
    before.deployment.integration = saved or before.integration
    draft = Draft(before.deployment, request.user)
    old, new = (before, draft) if forward else (draft, before)
    what = next((change.sentence for change in comparing.changes(old.document, new.document)), "")
    said = f"{'Redone' if forward else 'Undone'}: {what}".removesuffix(": ")
    said = said if saved else f"Nothing to {'redo' if forward else 'undo'}"
    return show(request, draft, panel_at(draft, _place(before, draft, request.GET.get("at", ""))), said=said)


def _place(before: Draft, after: Draft, was_open: str) -> str:
    """What was open stays so if it changed, or if no other step or parameter did."""
    changed = [node.path for node in after.nodes if _own(before.by_id.get(node.id)) != _own(node)]
    if before.document["parameters"] != after.document["parameters"]:
        changed.append("parameters")
    ids = [node.id for node in before.nodes if node.path == was_open and node.id in after.by_id]
    still_open = after.by_id[ids[0]].path if ids else was_open if was_open == "parameters" else ""
    return still_open if still_open in changed or not changed else changed[0]


def _own(node: StepNode | None) -> list[tuple[str, Data]]:
    """A step's fields, without the steps inside it."""
    if node is None:
        return []
    inner = {field.name for field in node.fields(Kind.STEPS)}
    return [(name, value) for name, value in node.step.items() if name not in inner]
