"""Failed records: the list, for all integrations or for one, and the page of one item."""

from datetime import datetime
from typing import Any

from django.db.models import Count, Max
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.db.paging import first_of, page_of
from console.flows.records.values import Record
from console.pages.failed_records.forms import FiltersForm
from console.pages.history.forms import suggested
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, streamed_download
from runs.failed_records import listing, workbook
from runs.failed_records.listing import VisibleItem
from runs.failed_records.models import Happening, ItemState
from runs.history import tables
from runs.models import LIVE, Run
from runs.operations import failed_records

FIELDS_IN_LIST = 4


@requires(Ability.VIEW)
def listed(request: Request) -> HttpResponse:
    context = _results(request, FiltersForm(request.GET)) | {"suggested": suggested()}
    return render(request, "failed_records/list.html", context)


@requires(Ability.VIEW)
def of_integration(request: Request, code: str) -> HttpResponse:
    deployment, asked = requested.deployment(request, code), request.GET.copy()
    asked["integration"], asked["runtime"] = deployment.integration.code, deployment.runtime.code
    form = FiltersForm(asked)
    form.fields["integration"].widget = form.fields["runtime"].widget
    return render(request, "failed_records/tab.html", _results(request, form) | {"deployment": deployment})


def _results(request: Request, form: FiltersForm) -> dict[str, Any]:
    if not request.user.may(Ability.SEE_VALUES):
        del form.fields["q"]
    with form.showing_refusals():
        if form.is_valid():
            (filters := form.filters()).require_known()
    if form.errors:
        return {"form": form}
    items = filters.items(request.user)
    page = page_of(items, "-id", cursor=request.GET.get("cursor"), source=listing.with_related())
    retries = {item.retry_id for item in page.items if item.retry_id}
    live = set(Run.objects.filter(pk__in=retries, status__in=LIVE).values_list("pk", flat=True))
    by_state = items.values_list("state").annotate(Count("pk"), Max("pk"))
    counts = {state: count for state, count, _ in by_state}
    items_shown = listing.shown_to(request.user, page.items)
    lacks = tables.lacked_by_items(items_shown, request.user)
    query = QueryDict(mutable=True)
    query.update({name: value for name, value in form.cleaned_data.items() if value})
    return {
        "form": form,
        "filters": filters,
        "query": query,
        "page": page,
        "rows": [
            (
                shown,
                first_of(list((shown.record or {}).items()), FIELDS_IN_LIST),
                shown.item.retry_id in live,
                lacks.get(shown.item.pk),
            )
            for shown in items_shown
        ],
        "causes": first_of(listing.by_cause(items) if counts else [], 10),
        "total": sum(counts.values()),
        "unknown": ItemState.UNKNOWN in counts,
        "all_are_unknown": list(counts) == [ItemState.UNKNOWN],
        "open": ItemState.OPEN in counts,
        "newest": max((newest for *_, newest in by_state), default=None),
    }


@requires(Ability.SEE_VALUES)
def download(request: Request) -> StreamingHttpResponse:
    chunks = workbook.download(FiltersForm(request.GET).filters(), by=request.user)
    return streamed_download(chunks, "failed-records.xlsx", workbook.MEDIA_TYPE, bom=False)


@requires(Ability.VIEW)
def item(request: Request, item_id: int) -> HttpResponse:
    item = listing.numbered(item_id)
    [shown] = listing.shown_to(request.user, [item])
    is_being_retried = Run.objects.filter(pk=item.retry_id or 0, status__in=LIVE).exists()
    [(_, obstacle)] = failed_records.with_obstacles(item.deployment, [item])
    context = {
        "item": item,
        "shown": shown,
        "place": item.where,
        "is_being_retried": is_being_retried,
        "obstacle": obstacle,
        "lack": tables.lacked_by_items([shown], request.user).get(item.pk),
        "which": f"?item={item.pk}",
        "open": item.state == ItemState.OPEN and not obstacle,
        "unknown": item.state == ItemState.UNKNOWN,
        "values": _values(shown.record or {}, shown.original or {}),
        "history": _history(shown),
    }
    return render(request, "failed_records/item.html", context)


def _values(record: Record, original: Record) -> list[tuple[str, Any, Any, bool]]:
    """Each field, with its value now and at first, and whether those differ."""
    return [
        (name, record.get(name), original.get(name), bool(original) and record.get(name) != original.get(name))
        for name in record | original
    ]


def _history(shown: VisibleItem) -> list[dict[str, Any]]:
    return [
        entry
        | {"at": datetime.fromisoformat(entry["at"]), "what": Happening(entry["what"]).label}
        | {"before": list((entry["before"] or {}).items()), "step": shown.step_names.get(entry["step"], entry["step"])}
        for entry in reversed(shown.history)
    ]
