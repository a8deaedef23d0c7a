"""The pages that list, show and compare versions."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from console import yamlfiles
from console.accounts.access import requires
from console.accounts.roles import Ability
from console.connections import grants
from console.integrations import comparing, deployments, drafts
from console.integrations.activation import version_numbered
from console.integrations.designer.places import walk
from console.integrations.designer.sentences import account
from console.integrations.models import Integration, Version
from console.pages import Request, number_in
from console.paging import page_of


@requires(Ability.VIEW)
def index(request: Request, code: str) -> HttpResponse:
    deployment = deployments.requested(request, code)
    integration = deployment.integration
    latest = integration.versions.order_by("number").last()
    context = {
        "deployment": deployment,
        "page": page_of(integration.versions.defer("definition"), "-number", cursor=request.GET.get("cursor")),
        "behind": latest if latest and not drafts.is_same(latest.definition, integration.draft) else None,
    }
    return render(request, "integrations/versions.html", context)


@requires(Ability.VIEW)
def show(request: Request, version_id: int) -> HttpResponse:
    """Addressed by id, because a version outlives its integration."""
    version = get_object_or_404(Version.objects.select_related("integration"), pk=version_id)
    usable = {connection.code: connection for connection in grants.usable(request.user)}
    steps = [(place, account(place, usable)) for place in walk(version.definition["steps"])]
    context = {"version": version, "steps": steps, "text": yamlfiles.dump(version.definition)}
    return render(request, "integrations/version.html", context)


@requires(Ability.VIEW)
def compare(request: Request, code: str) -> HttpResponse:
    deployment = deployments.requested(request, code)
    integration = deployment.integration
    old, new = (request.GET.get(side, "") for side in ("old", "new"))
    documents = _document(integration, old), _document(integration, new)
    context = {
        "deployment": deployment,
        "sides": [("old", "From", old), ("new", "To", new)],
        "numbers": [
            str(number) for number in integration.versions.order_by("-number").values_list("number", flat=True)
        ],
        "sentences": list(comparing.sentences(*documents)),
        "lines": list(comparing.lines(*documents)),
    }
    return render(request, "integrations/compare.html", context)


def _document(integration: Integration, choice: str) -> Any:
    number = number_in(choice)
    return integration.draft if number is None else version_numbered(integration, number).definition
