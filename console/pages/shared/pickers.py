"""The dialogs in which a file, or the list in a reply, is picked. The form that opens one applies the choice."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from django.http import HttpResponse
from django.shortcuts import render

from console.common.errors import Forbidden, Invalid
from console.connections import browsing
from console.connections.models import Connection
from console.flows.web.outlines import FoundList, OutlineLine, likeliest
from console.pages.shared.grids import grid_of
from console.pages.shared.responses import Request

MAX_COLUMNS = 30
SEARCHED_FROM = 12  # names


class PickedList(NamedTuple):
    records: str
    paging: dict[str, Any] | None
    is_sure: bool
    fields: list[str]


def pick_files(
    request: Request,
    connection: Connection | None,
    pattern: str,
    use: Callable[[str], HttpResponse],
    *,
    wants_folder: bool = False,
) -> HttpResponse:
    """Opens in the folder of the form's `pattern`. `use` gets a pattern, or a folder with a / in front."""
    if request.POST.get("picked"):
        return use(request.POST["picked"])
    if request.method == "POST":
        raise Invalid("Click a file first.")
    if not connection:
        barred = f"First choose the connection that the files {'go to' if wants_folder else 'are in'}."
        return render(request, "pickers/files.html", {"barred": barred, "wants_folder": wants_folder})
    asked = {name: request.GET.get(name, "") for name in ("search", "file")}
    path = request.GET.get("folder", _folder_of(pattern))
    names = [name for name in path.split("/") if name]
    context: dict[str, Any] = {
        "connection": connection,
        "path": path,
        "wants_folder": wants_folder,
        "crumbs": [("/".join(names[: depth + 1]), name) for depth, name in enumerate(names)],
        **asked,
    }
    try:
        folder = context["folder"] = browsing.browse(connection, by=request.user, folder=path, **asked)
        context["offers_search"] = asked["search"] or len(folder.folders) + len(folder.files) >= SEARCHED_FROM
    except Invalid as refusal:
        context["fault"] = refusal.detail
    return render(request, "pickers/files.html", context)


def pick_list(
    request: Request, call: Callable[[], list[OutlineLine]], use: Callable[[PickedList], HttpResponse]
) -> HttpResponse:
    """The open dialog posts for the call, so that following a link makes none.

    Each list carries all that choosing it sets, so the service is called only once.
    """
    if request.method != "POST":
        return render(request, "pickers/list.html")
    if request.GET.get("do") != "try":
        return use(_picked_list(request.POST.get("picked", "")))
    try:
        lines = call()
    except (Invalid, Forbidden) as refusal:
        return render(request, "pickers/reply.html", {"fault": refusal.detail})
    best = likeliest(lines)
    shown = [(line, line.found and _offer(line.found, is_best=line.found is best)) for line in lines]
    return render(request, "pickers/reply.html", {"lines": shown})


def _folder_of(pattern: str) -> str:
    """As far as it has no wildcard or expression."""
    fixed = re.split(r"[*?[{]", pattern.strip(), maxsplit=1)[0]
    return fixed.replace("\\", "/").rpartition("/")[0]


def _offer(found: FoundList, *, is_best: bool) -> dict[str, Any]:
    fields = found.fields[:MAX_COLUMNS]
    picked = PickedList(found.records, found.proposal.paging, found.proposal.is_sure, found.fields[:500])
    grid = grid_of("The first records", fields, found.sample)
    return {"value": json.dumps(picked), "is_best": is_best, "grid": grid}


def _picked_list(text: str) -> PickedList:
    try:
        return msgspec.json.decode(text, type=PickedList)
    except (msgspec.DecodeError, RecursionError):
        raise Invalid("Click a list first.") from None
