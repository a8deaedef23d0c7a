"""Fills in a step's fields with what is picked in a dialog."""

from itertools import takewhile

from django.http import HttpResponse

from console.accounts.roles import Ability
from console.common.errors import existing
from console.flows.fields import FormField, Kind
from console.flows.web.outlines import OutlineLine
from console.integrations.designer import previews
from console.integrations.designer.draft import Draft
from console.integrations.designer.file_names import in_folder
from console.integrations.designer.step_tree import StepNode
from console.pages.designer.page import Links, opened
from console.pages.shared.access import requires
from console.pages.shared.pickers import PickedList, pick_files, pick_list
from console.pages.shared.responses import Request, done
from schedules.gallery.base import literal
from schedules.revisions import clock_of


@requires(Ability.BUILD)
def pick(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = draft.at(request.GET.get("step", ""))
    fields = (each for each in node.model.form() if each.picker and request.GET.get("field", each.name) == each.name)
    field = existing(next(fields, None), "That step has nothing to pick.")
    return {"files": _files, "folder": _folder, "list": _list}[field.picker](request, draft, node, field)


def _files(request: Request, draft: Draft, node: StepNode, field: FormField) -> HttpResponse:
    def use(pattern: str) -> HttpResponse:
        node.step[field.name] = pattern
        return _saved(request, draft, node, f"The step takes {pattern}.")

    return pick_files(request, draft.usable.get(node.given(Kind.CONNECTION)), node.step.get(field.name, ""), use)


def _folder(request: Request, draft: Draft, node: StepNode, field: FormField) -> HttpResponse:
    """The field is a folder, or the path of a file, whose name stays."""
    had, is_file = node.step.get(field.name, ""), field.name == "path"

    def use(picked: str) -> HttpResponse:
        folder = literal(picked.strip("/"))
        node.step[field.name] = in_folder(node.step, folder) if is_file else folder
        return _saved(request, draft, node, f"Files go to {picked.strip('/') or 'the top folder'}.")

    before = takewhile(lambda each: each.name != field.name, node.model.form())
    *_, destination = (each.name for each in before if each.kind is Kind.CONNECTION)
    connection = draft.usable.get(node.step.get(destination, ""))
    return pick_files(request, connection, had if is_file else f"{had}/", use, wants_folder=True)


def _list(request: Request, draft: Draft, node: StepNode, field: FormField) -> HttpResponse:
    def call() -> list[OutlineLine]:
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
