from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from console.accounts.roles import Ability
from console.common.errors import NotFound
from console.flows.fields import Kind
from console.integrations import deployments
from console.integrations.designer import arranging, problems
from console.integrations.designer.draft import Draft
from console.integrations.designer.references import users_of
from console.pages.designer import parameters_form, results
from console.pages.designer.controls.base import Posted
from console.pages.designer.page import Links, opened, panel_at, show
from console.pages.designer.query_form import QueryForm
from console.pages.designer.step_form import StepForm
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, done, posted


@requires(Ability.BUILD)
def design(request: Request, code: str) -> HttpResponse:
    """Shows the draft as it now is, whichever edition the page had."""
    draft, at = Draft(deployments.requested(request, code), request.user), request.GET.get("at", "")
    at = at if at == "parameters" or any(place.path == at for place in draft.places) else ""
    return show(request, draft, panel_at(draft, at), focus="panel-title" if at else "")


@requires(Ability.BUILD)
@require_POST
def save(request: Request, code: str) -> HttpResponse:
    """Every change in the open form comes here, and so does every button in it, with the form as it stands."""
    draft = opened(request, code)
    form = Posted(request.POST, request.GET.get("do", ""), request.GET.get("of", ""))
    panel = panel_at(draft, form.text("at"))
    panel.save(form)
    if form.do == "try":
        result = results.tried(draft, draft.at(form.of))
        return show(request, draft, panel, result=result, focus="tried")
    if isinstance(panel, StepForm) and form.do in ("map", "key"):
        place = panel.table_fit.add_map() if form.do == "map" else panel.table_fit.use_key()
        return show(request, draft, StepForm(draft, place), focus="panel-title")
    return show(request, draft, panel, focus=form.focus)


@requires(Ability.BUILD)
def add(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    if request.method == "POST":
        place = arranging.add(draft, request.GET.get("to", ""), request.POST.get("step", ""))
        return HttpResponseClientRedirect(Links(draft.deployment).to(place.path))
    groups = [(group, list(steps)) for group, steps in groupby(arranging.new_steps(), lambda each: each.group)]
    return render(request, "designer/add.html", {"groups": groups})


@requires(Ability.BUILD)
@require_POST
def move(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    place = arranging.move(draft, draft.at(request.GET.get("step", "")), request.GET.get("to", ""))
    return show(request, draft, panel_at(draft, ""), focus=f"card-{place.path}")


@requires(Ability.BUILD)
@require_POST
def duplicate(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    place = arranging.duplicate(draft, draft.at(request.GET.get("step", "")))
    return show(request, draft, panel_at(draft, place.path), focus="panel-title")


@requires(Ability.BUILD)
def remove(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    place = draft.at(request.GET.get("step", ""))
    if request.method == "POST":
        arranging.remove(draft, place)
        return done(request, f"Removed “{place.id}”.", Links(draft.deployment).to(""))
    context = {"name": place.id, "inside": list(place.inside()), "successor": arranging.successor(place)}
    return render(request, "designer/remove.html", context | {"users": arranging.dependents(draft, place)})


@requires(Ability.BUILD)
def remove_parameter(request: Request, code: str) -> HttpResponse:
    draft, name = opened(request, code), request.GET.get("parameter", "")
    if name not in draft.parameters:
        raise NotFound("That parameter is no longer there. Reload the page.")
    if request.method == "POST":
        parameters_form.remove(draft, name)
        return done(request, f"Removed “{name}”.", Links(draft.deployment).to("parameters"))
    return render(
        request, "designer/remove.html", {"name": name, "users": users_of(Kind.PARAMETER, name, draft.places)}
    )


@requires(Ability.BUILD)
def query(request: Request, code: str) -> HttpResponse:
    draft = opened(request, code)
    place, links = draft.at(request.GET.get("step", "")), Links(draft.deployment)
    form = QueryForm(draft, place, posted(request), request.GET.get("table"))
    if form.is_valid():
        return done(request, "Built the query.", links.to(form.save().path))
    return render(request, "designer/query.html", {"form": form, "links": links, "place": place, "draft": draft})


@requires(Ability.BUILD)
def activate(request: Request, code: str) -> HttpResponse:
    """Leads on to the usual dialog, unless there are problems to fix first."""
    draft = opened(request, code)
    barring = problems.by_step(draft)
    faults = problems.with_misfits(draft, barring)
    if draft.places and not faults:
        return redirect(draft.deployment.url("activate"))
    steps = [(place, faults[place.path]) for place in draft.places if place.path in faults]
    context = {"steps": steps, "general_faults": faults.get("", []), "links": Links(draft.deployment), "draft": draft}
    return render(request, "designer/problems.html", context | {"may_go_on": faults and not barring})
