"""The designer's page: the canvas, and beside it the form of whatever is open."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django_htmx.http import replace_url

from console.common.errors import Invalid
from console.common.validation import parse
from console.flows.definition import Flow
from console.integrations import drafts
from console.integrations.designer import automatic_try, problems, undoing
from console.integrations.designer.draft import Draft
from console.integrations.models import Deployment
from console.pages.designer import cards, table_fit
from console.pages.designer.controls.base import Posted
from console.pages.designer.parameters_form import ParameterListForm
from console.pages.designer.step_form import StepForm
from console.pages.shared import requested
from console.pages.shared.forms import same_lines
from console.pages.shared.responses import Request, number_in


class AboutForm:
    """Shows while no step is open: the integration's name and description, and what becomes of bad records."""

    template = "designer/about.html"
    at = ""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.typed = {name: same_lines(draft.document.get(name, "")) for name in ("name", "description")}
        self.typed["on_error"] = draft.document.get("on_error", "fail")
        self.errors: dict[str, str] = {}
        self.is_saved = True

    def save(self, posted: Posted) -> None:
        before, self.typed = self.typed, {name: posted.text(name, text) for name, text in self.typed.items()}
        try:
            flow = parse(Flow, self.typed)
        except Invalid as error:
            self.errors, self.is_saved = dict(error.problems), False
            return
        if self.typed != before:
            document = self.draft.document
            start = flow.model_copy(update={"code": document["code"]}).document()
            self.draft.document = start | {name: document[name] for name in ("parameters", "steps")}
            self.draft.save()


Panel = StepForm | ParameterListForm | AboutForm


class Links(dict[str, str]):
    """The designer's addresses by name, each ready for a query to be added: `{{ links.add }}at=steps.0`."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment

    def __missing__(self, name: str) -> str:
        address = self.deployment.url("design" if name == "open" else f"design-{name}")
        self[name] = address + ("&" if "?" in address else "?")
        return self[name]

    def to(self, at: str) -> str:
        return self["open"] + urlencode({"at": at}) if at else self.deployment.url("design")


def opened(request: Request, code: str) -> Draft:
    """The draft that a request is about. A POST must name the edition that its page showed (optimistic locking)."""
    edition = number_in(request.POST.get("edition") or request.GET.get("edition", ""))
    if request.method == "POST" and edition is None:
        raise Invalid("This page is out of date. Reload it and try again.")
    return Draft(requested.deployment(request, code), request.user, edition)


def panel_at(draft: Draft, at: str) -> Panel:
    if at == ParameterListForm.at:
        return ParameterListForm(draft)
    return StepForm(draft, draft.at(at)) if at else AboutForm(draft)


def show(request: Request, draft: Draft, panel: Panel, **more: Any) -> HttpResponse:
    faults, links = problems.by_step(draft), Links(draft.deployment)
    preview = None
    if isinstance(panel, StepForm):
        panel.show(faults.get(panel.at, []))
        preview = automatic_try.planned(draft, draft.at(panel.at), faults)
    faults = table_fit.with_warnings(draft, faults)  # the open form has its own notice, with the fix
    context = {
        "deployment": draft.deployment,
        "draft": draft,
        "links": links,
        "panel": panel,
        "preview": preview,
        "can_go": undoing.choices(draft.integration, draft.user),
        "canvas": cards.canvas(draft, faults),
        "general_faults": faults.get("", []),
        "fault_count": sum(map(len, faults.values())),
        "is_active": (version := draft.deployment.version) and drafts.is_same(version.definition, draft.document),
        **more,
    }
    if not request.htmx:
        return render(request, "designer/designer.html", context)
    return replace_url(render(request, "designer/workspace.html", context), links.to(panel.at))
