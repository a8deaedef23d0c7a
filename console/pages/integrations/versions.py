"""The pages that list, show, compare, export and restore versions."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from console.accounts.roles import Ability
from console.common import yamlfiles
from console.common.errors import StaleEdit
from console.db.paging import page_of
from console.integrations import comparing, deployments, drafts
from console.integrations.activation import version_numbered
from console.integrations.designer.sentences import DisplayNames, describe
from console.integrations.designer.step_tree import walk
from console.integrations.models import Integration, Version
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, number_in, yaml_download
from runs.operations import definition_exports


@requires(Ability.VIEW)
def index(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    integration = deployment.integration
    latest, saved = integration.versions.order_by("number").last(), drafts.saved_as(integration)
    active = deployment.version
    context = {
        "deployment": deployment,
        "page": page_of(integration.versions.defer("definition"), "-number", cursor=request.GET.get("cursor")),
        "behind": None if saved else active or latest,
        "saved": saved,
        "is_abandoned": saved and active and not drafts.is_same(active.definition, integration.draft),
    }
    return render(request, "integrations/versions.html", context)


@requires(Ability.VIEW)
def show(request: Request, version_id: int) -> HttpResponse:
    """Addressed by id, because a version outlives its integration."""
    version = get_object_or_404(Version.objects.select_related("integration"), pk=version_id)
    nodes = list(walk(version.definition["steps"]))
    names = DisplayNames.used_in(nodes)
    steps = [(node, describe(node, names)) for node in nodes]
    context = {"version": version, "steps": steps, "text": yamlfiles.dump(version.definition)}
    return render(request, "integrations/version.html", context)


@requires(Ability.VIEW)
def export(request: Request, version_id: int) -> HttpResponse:
    version = get_object_or_404(Version, pk=version_id)
    return yaml_download(definition_exports.of_version(version, requested.runtime(request), by=request.user))


@requires(Ability.BUILD)
def restore(request: Request, code: str, number: int) -> HttpResponse:
    deployment = requested.deployment(request, code)
    integration = deployment.integration
    version, is_stale = version_numbered(integration, number), False
    if request.method == "POST":
        try:
            drafts.restore(integration, version, by=request.user, seen=request.POST.getlist("seen"))
            return done(request, f"Restored {version} to the draft.", deployment.url("design"))
        except StaleEdit:
            integration, is_stale = deployments.integration(code), True
    context: dict[str, Any] = {
        "details": "integrations/restore_details.html",
        "integration": integration,
        "active": deployment.version,
        "version": version,
        "saved": (saved := drafts.saved_as(integration)),
        "changes": list(comparing.changes(integration.draft, version.definition)),
        "seen": drafts.snapshot(integration).version,
        "is_stale": is_stale,
    }
    return form_dialog(
        request, Form(), f"Restore {version} to the draft?", button="Restore", danger=not saved, **context
    )


@requires(Ability.VIEW)
def compare(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    integration = deployment.integration
    old, new = (request.GET.get(side, "") for side in ("old", "new"))
    documents = _document(integration, old), _document(integration, new)
    context = {
        "deployment": deployment,
        "sides": [("old", "From", old), ("new", "To", new)],
        "numbers": [
            str(number) for number in integration.versions.order_by("-number").values_list("number", flat=True)
        ],
        "changes": list(comparing.changes(*documents)),
    }
    return render(request, "integrations/compare.html", context)


def _document(integration: Integration, choice: str) -> Any:
    number = number_in(choice)
    return integration.draft if number is None else version_numbered(integration, number).definition
