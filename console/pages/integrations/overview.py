"""The Integrations page, and the overview of one integration."""

from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.db.paging import page_of
from console.integrations import deployments, parameters
from console.integrations.labels import labelling
from console.pages.integrations import charts, recent_runs
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request
from runs.history.filters import Filters
from runs.history.visibility import shown_to
from runs.upcoming import outlook
from schedules.gallery.templates import TEMPLATES


@requires(Ability.VIEW)
def integrations(request: Request) -> HttpResponse:
    found = deployments.searched(request.GET.get("q", "").strip()).annotate(sort_name=Lower("name"))
    found = found.filter(labelling.labelled(request.GET.get("label")))
    listed = deployments.brief().select_related("schedule__revision__calendar")
    listed = listed.prefetch_related("integration__labels")
    if runtime := requested.runtime(request) if request.GET.get("runtime") else None:
        listed = listed.filter(runtime=runtime).exclude(version=None)
        found = found.filter(pk__in=listed.values("integration"))
    page = page_of(found.only("name"), "sort_name", "id", cursor=request.GET.get("cursor"), limit=25)
    place = {integration.pk: position for position, integration in enumerate(page.items)}
    rows = sorted(listed.filter(integration__in=place), key=lambda row: (place[row.integration_id], row.runtime_id))
    # An integration has a row for each runtime that it is active on, and one row if it is active on none.
    active = {row.integration_id for row in rows if row.version}
    rows = [row for row in rows if (row.version if row.integration_id in active else row.runtime.is_default)]
    outcomes = recent_runs.outcomes(rows)
    outlooks = outlook.of_all([row.schedule for row in rows if hasattr(row, "schedule")])
    shown = [(row, outlooks.get(row.pk), outcomes[row.pk]) for row in rows]
    context = {"page": page, "runtime": runtime, "rows": shown, "templates": TEMPLATES}
    return render(request, "integrations/list.html", context)


@requires(Ability.VIEW)
def integration(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    values = parameters.current(deployment)
    runs = Filters(integration=code, runtime=deployment.runtime.code).runs().order_by("-id")
    recent_runs = list(runs[: charts.RUNS])
    charted = [run for run in reversed(recent_runs) if run.started_at and run.finished_at]
    context = {
        "deployment": deployment,
        "outlook": outlook.of(deployment),
        "parameters": [(parameter, values[parameter.name]) for parameter in parameters.declared(deployment)],
        "takes_files": [parameter.is_file for parameter in parameters.declared(deployment)],
        "rows": shown_to(request.user, recent_runs[:8]),
        "charts": {"Duration": charts.durations(charted), "Records": charts.records(charted)} if charted else {},
        "charted": charted,
    }
    return render(request, "integrations/overview.html", context)


@requires(Ability.VIEW)
def parameter(request: Request, code: str, name: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    parameter, changes = parameters.history(deployment, name)
    page = page_of(changes, "-id", cursor=request.GET.get("cursor"))
    context = {
        "deployment": deployment,
        "parameter": parameter,
        "current": parameters.current(deployment)[name],
        "page": page,
        "changes": [(change, parameters.values([parameter], {name: change.value})[name]) for change in page.items],
    }
    return render(request, "integrations/parameter.html", context)
