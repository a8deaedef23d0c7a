"""Pages and dialogs that cause or shape runs."""

from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import render

from console.integrations import access
from console.integrations.models import Deployment
from console.pages.shared.responses import Request


def render_needing_access(
    request: Request, template: str, deployment: Deployment, context: Mapping[str, object]
) -> HttpResponse:
    """Gives the template `barred`, so that it says who would be refused before they fill anything in."""
    barred = access.why_barred(request.user, deployment)
    return render(request, template, {**context, "deployment": deployment, "barred": barred})
