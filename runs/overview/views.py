"""The Integrations page, and the overview of one integration."""

from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.integrations import deployments, parameters
from console.pages import Request
from console.paging import page_of
from runs.history.filters import Filters
from runs.history.visibility import shown_to
from runs.overview import recent
from schedules import revisions


@requires(Ability.VIEW)
def integrations(request: Request) -> HttpResponse:
    found = deployments.searched(request.GET.get("q", "").strip()).annotate(sort_name=Lower("name"))
    page = page_of(found.only("name"), "sort_name", "id", cursor=request.GET.get("cursor"), limit=25)
    place = {integration.pk: position for position, integration in enumerate(page.items)}
    listed = deployments.brief().filter(integration__in=place).select_related("schedule__revision", "schedule__run_as")
    rows = sorted(listed, key=lambda deployment: (place[deployment.integration_id], deployment.pk))
    outcomes = recent.outcomes(rows)
    return render(request, "runs/integrations.html", {"page": page, "rows": [(row, outcomes[row.pk]) for row in rows]})


@requires(Ability.VIEW)
def integration(request: Request, code: str) -> HttpResponse:
    deployment = deployments.requested(request, code)
    values = parameters.current(deployment)
    runs = Filters(integration=code, runtime=deployment.runtime.code).runs().order_by("-id")[:8]
    context = {
        "deployment": deployment,
        "schedule": revisions.schedule_of(deployment),
        "parameters": [(parameter, values[parameter.name]) for parameter in parameters.declared(deployment)],
        "rows": shown_to(request.user, list(runs)),
    }
    return render(request, "runs/integration.html", context)
