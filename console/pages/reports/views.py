from collections import Counter
from datetime import datetime
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import Ability
from console.audit import chain
from console.common.times import SECOND
from console.db.paging import first_of
from console.pages.audit.forms import answers
from console.pages.history.forms import FiltersForm, suggested
from console.pages.reports.forms import QuestionForm
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, export_download
from runs.reports import exports
from runs.reports.report import Report, month_of

MAX_TOTALS = 500


@requires(Ability.AUDIT)
def due_times(request: Request) -> HttpResponse:
    this_month = month_of(timezone.now(), request.user.zone)
    asked = request.GET.copy()
    if not any([*asked.getlist("since"), *asked.getlist("until")]):
        asked["since"] = _typed(this_month)
    form = QuestionForm(asked)
    context = {
        "form": form,
        "head": chain.head(),
        "suggested": suggested(),
        "last_month": [_typed(month_of(this_month - SECOND, request.user.zone)), _typed(this_month - SECOND)],
    }
    if form.is_valid():
        with form.showing_refusals():
            context |= _answered(form.report())
    return render(request, "reports/due_times.html", context)


@requires(Ability.AUDIT)
def export_due_times(request: Request) -> StreamingHttpResponse:
    return export_download(
        exports.of_report(QuestionForm(request.GET).report(), requested.export_format(request), by=request.user),
        bom=True,
    )


@requires(Ability.AUDIT)
def export_runs(request: Request) -> StreamingHttpResponse:
    form = FiltersForm(request.GET)
    answers(form)
    return export_download(exports.of_runs(form.filters(), requested.export_format(request), by=request.user), bom=True)


def _answered(report: Report) -> dict[str, Any]:
    summary = report.summary()
    overall: Counter[str] = Counter()
    for total in summary.totals:
        overall.update(total.outcomes, due=total.due, flagged=total.flagged)
    shown = summary.totals
    if len(shown) > MAX_TOTALS:
        shown = sorted(shown, key=lambda total: (-total.flagged, total.outcomes["on_time"] - total.due))
    return {"report": report, "totals": first_of(shown, MAX_TOTALS), "summary": summary, "overall": dict(overall)}


def _typed(time: datetime) -> str:
    return f"{time:%Y-%m-%d}"
