"""Fills in a step's fields with what is picked in a dialog."""

from django.http import HttpResponse

from console.accounts.roles import Ability
from console.common.errors import existing
from console.flows.fields import FormField, Kind
from console.flows.web.outlines import Line
from console.integrations.designer import previews
from console.integrations.designer.draft import Draft
from console.integrations.designer.step_tree import StepNode
from console.pages.designer.page import Links, opened
from console.pages.shared.access import requires
from console.pages.shared.pickers import PickedList, pick_files, pick_list
from console.pages.shared.responses import Request, done
from schedules.revisions import clock_of


@requires(Ability.BUILD)
def pick(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = draft.at(request.GET.get("step", ""))
    field = existing(next((each for each in node.model.form() if each.picker), None), "That step has nothing to pick.")
    return (_files if field.picker == "files" else _list)(request, draft, node, field)


def _files(request: Request, draft: Draft, node: StepNode, field: FormField) -> HttpResponse:
    def use(pattern: str) -> HttpResponse:
        node.step[field.name] = pattern
        return _saved(request, draft, node, f"The step takes {pattern}.")

    return pick_files(request, draft.usable.get(node.given(Kind.CONNECTION)), node.step.get(field.name, ""), use)


def _list(request: Request, draft: Draft, node: StepNode, field: FormField) -> HttpResponse:
    def call() -> list[Line]:
        return previews.reply_to_step(draft, node, clock_of(draft.deployment))

    def use(picked: PickedList) -> HttpResponse:
        node.step[field.name] = picked.records
        if picked.paging:
            had = node.step.get("paging") or {}  # its size and limits stay, if it is of that kind
            node.step["paging"] = (had if had.get("kind") == picked.paging.get("kind") else {}) | picked.paging
        return _saved(request, draft, node, "The step reads that list.")

    return pick_list(request, call, use)


def _saved(request: Request, draft: Draft, node: StepNode, message: str) -> HttpResponse:
    draft.save()
    return done(request, message, Links(draft.deployment).to(node.path))
