"""What helps to fill in a template's form: picking files or a list, and a look at the file that it would write."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from console.accounts.roles import Ability
from console.common.errors import Forbidden, Invalid, existing
from console.connections import grants
from console.flows.web.outlines import OutlineLine
from console.integrations.designer import previews
from console.pages.gallery.forms import TemplateForm
from console.pages.shared.access import requires
from console.pages.shared.grids import grid_of
from console.pages.shared.pickers import PickedList, pick_files, pick_list
from console.pages.shared.responses import Request
from runs.operations.integrations import gallery
from schedules.gallery import templates
from schedules.gallery.base import literal
from schedules.gallery.templates.api_to_database import paging_blanks

MAX_FIELDS = 100  # they travel in a header


@requires(Ability.BUILD)
def pick(request: Request, slug: str) -> HttpResponse:
    """The query holds what the form has so far."""
    blank, source = existing(templates.named(slug).picked_blank(), "That template has nothing to pick.")
    connection = {each.code: each for each in grants.usable(request.user)}.get(request.GET.get(source, ""))

    def call() -> list[OutlineLine]:
        if not connection:
            raise Invalid("First choose the web service, and give the path to call.")
        return previews.reply_to(connection.code, literal(request.GET.get("path", "").strip()), by=request.user)

    def use_list(picked: PickedList) -> HttpResponse:
        return _filling(
            {blank.name: picked.records, **paging_blanks(picked.paging, is_whole=picked.is_sure)}, picked.fields
        )

    if blank.picker == "list":
        return pick_list(request, call, use_list)
    return pick_files(
        request, connection, request.GET.get(blank.name, ""), lambda text: _filling({blank.name: text}, [])
    )


@requires(Ability.BUILD)
@require_POST
def preview(request: Request, slug: str) -> HttpResponse:
    form = TemplateForm(templates.named(slug), request.user, request.POST, chosen=request.POST)
    context: dict[str, Any] = {}
    try:
        if form.is_valid():
            file = context["file"] = gallery.preview_file(form.filled(), by=request.user)
            context["grid"] = grid_of("The first rows", file.fields, file.records)
    except (Invalid, Forbidden) as refusal:
        context["fault"] = refusal.detail
    return render(request, "gallery/file_preview.html", context)


def _filling(blanks: dict[str, Any], fields: list[str]) -> HttpResponse:
    """`picking.js` puts them into the form, where nothing else that was typed is disturbed."""
    names = [name for name in fields if len(name) <= 60][:MAX_FIELDS]
    return trigger_client_event(HttpResponse(status=204), "picked", {"blanks": blanks, "fields": names})
