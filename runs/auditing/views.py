from collections import Counter
from datetime import datetime
from typing import Any

import msgspec
from django.core import signing
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.audit import chain
from console.audit.exports import requested_format
from console.audit.forms import answers
from console.errors import Invalid
from console.pages import Request, posted
from console.paging import first_of
from console.times import SECOND
from runs.auditing import horizon, tables, verifying
from runs.auditing.findings import Findings
from runs.auditing.forms import HeadForm, QuestionForm
from runs.auditing.report import Report, month_of
from runs.history.forms import FiltersForm
from schedules.models import Revision

STEP_SECONDS = 1.5
MOST_SUGGESTED = 200
MOST_TOTALS = 500


@requires(Ability.AUDIT)
def verify(request: Request) -> HttpResponse:
    """Each reply asks for the next step, so that a long history shows its progress and outlasts no proxy's patience."""
    form = HeadForm(posted(request))
    context: dict[str, Any] = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            findings = _carried(request) or Findings.expecting(form.cleaned_data["head"])
            verifying.verify(findings, STEP_SECONDS)
            carried = signing.dumps(msgspec.json.encode(findings).decode(), salt=__name__, compress=True)
            context |= {"findings": findings, "carried": carried, "pruned_before": horizon.current()}
    return render(request, "audit/verify.html", context)


@requires(Ability.AUDIT)
def due_times(request: Request) -> HttpResponse:
    this_month = month_of(timezone.now(), request.user.zone)
    is_asked = request.GET.get("since") or request.GET.get("until")
    form = QuestionForm(request.GET.dict() | ({} if is_asked else {"since": _typed(this_month)}))
    context = {
        "form": form,
        "head": chain.head(),
        "codes": Revision.objects.values_list("integration_code", flat=True).distinct()[:MOST_SUGGESTED],
        "last_month": [_typed(month_of(this_month - SECOND, request.user.zone)), _typed(this_month - SECOND)],
    }
    if form.is_valid():
        with form.showing_refusals():
            context |= _answered(form.report())
    return render(request, "audit/due_times.html", context)


@requires(Ability.AUDIT)
def export_due_times(request: Request) -> StreamingHttpResponse:
    return tables.of_report(QuestionForm(request.GET).report(), requested_format(request), by=request.user)


@requires(Ability.AUDIT)
def export_runs(request: Request) -> StreamingHttpResponse:
    form = FiltersForm(request.GET)
    answers(form)
    return tables.of_runs(form.filters(), requested_format(request), by=request.user)


def _carried(request: Request) -> Findings | None:
    if not (text := request.POST.get("carried")):
        return None
    try:
        return msgspec.json.decode(signing.loads(text, salt=__name__), type=Findings)
    except signing.BadSignature:
        raise Invalid("This check can't be carried on. Start it again.") from None


def _answered(report: Report) -> dict[str, Any]:
    summary = report.summary()
    overall: Counter[str] = Counter()
    for total in summary.totals:
        overall.update(total.outcomes, due=total.due, flagged=total.flagged)
    shown = summary.totals
    if len(shown) > MOST_TOTALS:
        shown = sorted(shown, key=lambda total: (-total.flagged, total.outcomes["on_time"] - total.due))
    return {"report": report, "totals": first_of(shown, MOST_TOTALS), "summary": summary, "overall": dict(overall)}


def _typed(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%S}"
