from collections import Counter
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from console.accounts.roles import Ability
from console.integrations.models import Integration
from console.pages.shared.access import requires
from console.pages.shared.charts import ChartColumn, chart
from console.pages.shared.responses import Request
from console.pages.shared.statuses import tone
from runs.dashboard import attention, trends
from runs.dashboard.counting import BANDS
from runs.dashboard.trends import Bucket, Span
from runs.models import Run, Status
from runs.upcoming import listing

SHOWN = 6
SPANS: dict[Span, str] = {"day": "24 hours", "week": "7 days", "month": "30 days"}
STACKED = [Status.FAILED, Status.INTERRUPTED, Status.ABORTED, Status.SUCCEEDED, Status.SKIPPED]


@requires(Ability.OWN_ACCOUNT)
def home(request: Request) -> HttpResponse:
    if not request.user.may(Ability.VIEW):
        return redirect("preferences")
    if not Integration.objects.exists():
        return redirect("integrations")
    span: Span = next((span for span in SPANS if span == request.GET.get("span")), "day")
    slices = trends.over(span, request.user.zone)
    totals = sum((piece.numbers for piece in slices), Counter())
    running = Run.objects.filter(status=Status.RUNNING)
    context = {
        "attention": attention.current(request.GET.get("show", "")),
        "running": running.order_by("id")[:SHOWN],
        "running_total": running.count(),
        "coming": listing.coming_up(SHOWN),
        "span": span,
        "spans": SPANS,
        "slices": slices,
        "chart": chart([_column(piece, span) for piece in slices], "{:,.0f}".format),
        "totals": [(status, totals[status]) for status in STACKED if totals[status]],
        "lateness": _lateness(totals),
    }
    return render(request, "dashboard/home.html", context)


def _column(piece: Bucket, span: Span) -> ChartColumn:
    start = timezone.localtime(piece.start)
    numbers = ", ".join(f"{piece.numbers[status]:,} {status}" for status in STACKED if piece.numbers[status])
    title = f"{start:%a %H:%M}" if span == "day" else f"{start:%a %d %b}"
    return ChartColumn(
        f"{title}: {numbers or 'nothing'}", [(tone(status), piece.numbers[status]) for status in STACKED]
    )


def _lateness(totals: Counter[str]) -> list[dict[str, Any]]:
    started = sum(totals[kind] for kind, _, _ in BANDS)
    return [
        {"name": name, "number": totals[kind], "share": f"{totals[kind] / started * 100:.1f}", "is_late": most > 60}
        for kind, most, name in (BANDS if started else [])
    ]
