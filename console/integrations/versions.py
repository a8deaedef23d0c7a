"""The pages that list, show and compare versions."""

import difflib
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from console import yamlfiles
from console.accounts.access import requires
from console.accounts.roles import Ability
from console.integrations import deployments, drafts
from console.integrations.activation import version_numbered
from console.integrations.models import Integration, Version
from console.pages import Request, number_in
from console.paging import page_of

CONTEXT_LINES = 4


class Line(NamedTuple):
    change: str  # added, removed, same or gap
    text: str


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
    return render(
        request, "integrations/version.html", {"version": version, "text": yamlfiles.dump(version.definition)}
    )


@requires(Ability.VIEW)
def compare(request: Request, code: str) -> HttpResponse:
    deployment = deployments.requested(request, code)
    integration = deployment.integration
    old, new = (request.GET.get(side, "") for side in ("old", "new"))
    context = {
        "deployment": deployment,
        "sides": [("old", "From", old), ("new", "To", new)],
        "numbers": [
            str(number) for number in integration.versions.order_by("-number").values_list("number", flat=True)
        ],
        "lines": list(differences(_document(integration, old), _document(integration, new))),
    }
    return render(request, "integrations/compare.html", context)


def differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Line]:
    before, after = (yamlfiles.dump(document).splitlines() for document in (old, new))
    for number, group in enumerate(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT_LINES)):
        if number:
            yield Line("gap", "…")
        for change, start, end, new_start, new_end in group:
            yield from (Line("same" if change == "equal" else "removed", text) for text in before[start:end])
            if change != "equal":
                yield from (Line("added", text) for text in after[new_start:new_end])


def _document(integration: Integration, choice: str) -> Any:
    number = number_in(choice)
    return integration.draft if number is None else version_numbered(integration, number).definition
