from collections import Counter
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from console.accounts.roles import Ability
from console.common.validation import parse
from console.common.wording import counted
from console.integrations.models import Integration
from console.pages.shared.access import requires
from console.pages.shared.charts import ChartColumn, chart
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from console.pages.shared.statuses import tone
from runs.dashboard import attention, trends
from runs.dashboard.counting import BANDS
from runs.dashboard.trends import Span, TimeBucket
from runs.models import Run, Status
from runs.upcoming import listing

SHOWN = 6
SPANS: dict[Span, str] = {"day": "24 hours", "week": "7 days", "month": "30 days"}
STACKED = [Status.FAILED, Status.INTERRUPTED, Status.ABORTED, Status.SUCCEEDED, Status.SKIPPED]


class AcknowledgeForm(Form):
    note = forms.CharField(
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
        help_text="What was done, or why nothing need be. Everyone sees it, and the audit trail keeps it.",
    )


@requires(Ability.INTERVENE)
def acknowledge(request: Request) -> HttpResponse:
    """The address names a kind and perhaps a subject. The form names the occurrence that the person was shown."""
    form = AcknowledgeForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            asked = parse(attention.Acknowledging, form.cleaned_data | {"id": request.POST.get("id", "")})
            count = len(attention.acknowledge(asked, by=request.user))
            return done(request, f"Acknowledged {counted(count, 'item')}.")
    now = attention.current()
    group = next((group for group in now.groups if group.kind == request.GET.get("kind")), None)
    if not group:
        id = ""
    elif subject := request.GET.get("subject"):
        own = [concern.id for concern in group.concerns if str(concern.subject.key) == subject]
        id = next((each for each in own if each == request.GET.get("id")), own[0] if own else "")
    else:
        id = group.id
    chosen = now.named(id)
    barred = "" if chosen else "That no longer needs attention: it has cleared, or was acknowledged."
    title = f"Acknowledge {len(chosen):,} items" if chosen[1:] else "Acknowledge"
    details = "dashboard/acknowledge.html"
    return form_dialog(request, form, title, button="Acknowledge", details=details, id=id, chosen=chosen, barred=barred)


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


def _column(piece: TimeBucket, span: Span) -> ChartColumn:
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
