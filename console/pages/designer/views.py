from itertools import groupby
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from console.accounts.roles import Ability
from console.common.errors import NotFound
from console.flows.fields import Kind
from console.integrations.designer import arranging, automatic_try, problems
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import users_of
from console.integrations.designer.sentences import source_label
from console.pages.designer import parameters_form, results, table_fit
from console.pages.designer.controls.base import Posted
from console.pages.designer.page import Links, opened, panel_at, show
from console.pages.designer.query_form import QueryForm
from console.pages.designer.step_form import StepForm
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted


@requires(Ability.BUILD)
def design(request: Request, code: str) -> HttpResponse:
    """Shows the draft as it now is, whichever edition the page had."""
    draft, at = Draft(requested.deployment(request, code), request.user), request.GET.get("at", "")
    at = at if at == "parameters" or any(node.path == at for node in draft.nodes) else ""
    return show(request, draft, panel_at(draft, at), focus="panel-title" if at else "")


@requires(Ability.BUILD)
@require_POST
def save(request: Request, code: str) -> HttpResponse:
    """Autosaves the open form, which is posted whole on each change, and then acts on any button that was pressed."""
    draft = opened(request, code)
    form = Posted(request.POST, request.GET.get("do", ""), request.GET.get("of", ""))
    panel = panel_at(draft, form.text("at"))
    panel.save(form)
    if form.do == "try":
        result = results.try_step(draft, draft.at(form.of))
        return show(request, draft, panel, result=result, focus="tried")
    if form.do == "answer":
        results.answer(draft, form.of, form.text("answer"))
        return show(request, draft, panel_at(draft, panel.at), focus="panel-title")
    if isinstance(panel, StepForm) and form.do in ("map", "key"):
        node = panel.table_fit.add_map() if form.do == "map" else panel.table_fit.use_key()
        return show(request, draft, StepForm(draft, node), focus="panel-title")
    return show(request, draft, panel, focus=form.focus)


@requires(Ability.BUILD)
@require_POST
def preview(request: Request, code: str) -> HttpResponse:
    """The output of the draft as it now is, whichever edition the page has. Nothing, if it may not run unasked."""
    draft = Draft(requested.deployment(request, code), request.user)
    node = draft.by_id.get(request.GET.get("step", ""))
    if not (node and (planned := automatic_try.planned(draft, node, problems.by_step(draft)))):
        return HttpResponse()
    result = results.try_step(draft, planned.node, is_preview=True)
    context = {"draft": draft, "links": Links(draft.deployment), "at": node.path, "preview": planned, "result": result}
    return render(request, "designer/tried.html", context | {"is_preview": True})


@requires(Ability.BUILD)
def add(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    if request.method == "POST":
        node = arranging.add(draft, request.GET.get("to", ""), request.POST.get("step", ""))
        return HttpResponseClientRedirect(Links(draft.deployment).to(node.path))
    groups = [(group, list(steps)) for group, steps in groupby(arranging.new_steps(), lambda each: each.group)]
    return render(request, "designer/add.html", {"groups": groups})


@requires(Ability.BUILD)
@require_POST
def move(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = arranging.move(draft, draft.at(request.GET.get("step", "")), request.GET.get("to", ""))
    return show(request, draft, panel_at(draft, ""), focus=f"card-{node.path}")


@requires(Ability.BUILD)
@require_POST
def duplicate(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = arranging.duplicate(draft, draft.at(request.GET.get("step", "")))
    return show(request, draft, panel_at(draft, node.path), focus="panel-title")


@requires(Ability.BUILD)
def remove(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node = draft.at(request.GET.get("step", ""))
    if request.method == "POST":
        arranging.remove(draft, node)
        return done(request, f"Removed “{node.name}”.", Links(draft.deployment).to(""))
    context = {"inside": list(node.inside()), "successor": source_label(arranging.successor(node), draft.names)}
    return _confirm_removal(request, node.name, users=arranging.dependents(draft, node), **context)


@requires(Ability.BUILD)
def remove_parameter(request: Request, code: str) -> HttpResponse:
    draft, name = opened(request, code), request.GET.get("parameter", "")
    if name not in draft.parameters:
        raise NotFound("That parameter is no longer there. Reload the page.")
    if request.method == "POST":
        parameters_form.remove(draft, name)
        return done(request, f"Removed “{name}”.", Links(draft.deployment).to("parameters"))
    return _confirm_removal(request, name, users=users_of(Kind.PARAMETER, name, draft.nodes))


def _confirm_removal(request: Request, name: str, **context: Any) -> HttpResponse:
    title, details = f"Remove “{name}”?", "designer/removal_effects.html"
    return form_dialog(request, Form(), title, button="Remove", danger=True, details=details, **context)


@requires(Ability.BUILD)
def query(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    node, links = draft.at(request.GET.get("step", "")), Links(draft.deployment)
    form = QueryForm(draft, node, posted(request), request.GET.get("table"))
    if form.is_valid():
        return done(request, "Built the query.", links.to(form.save().path))
    return render(request, "designer/query.html", {"form": form, "links": links, "node": node, "draft": draft})


@requires(Ability.BUILD)
def activate(request: Request, code: str) -> HttpResponse:
    """Leads on to the usual dialog, unless there are problems to fix first."""
    draft = opened(request, code)
    blocking = problems.by_step(draft)
    faults = table_fit.with_warnings(draft, blocking)
    if draft.nodes and not faults:
        return redirect(draft.deployment.url("activate"))
    steps = [(node, faults[node.path]) for node in draft.nodes if node.path in faults]
    context = {"steps": steps, "general_faults": faults.get("", []), "links": Links(draft.deployment), "draft": draft}
    return render(request, "designer/problems.html", context | {"may_go_on": faults and not blocking})
