from datetime import date, datetime
from operator import attrgetter, itemgetter
from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import Ability
from console.audit import chain
from console.audit_reading import role_history
from console.audit_reading.exports import of_roles
from console.common.errors import Invalid
from console.common.times import SECOND
from console.common.validation import parse
from console.db.paging import first_of
from console.pages.history.forms import suggested
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.forms import Form, InstantField
from console.pages.shared.period_fields import EndField, StartField
from console.pages.shared.responses import Request
from runs.history import destinations
from runs.reports import exports, record_counts
from runs.reports.outcomes import Outcome
from runs.reports.period import month_of
from runs.reports.report import MAX_LISTED, Question, Report

MAX_TOTALS = 500
MAX_OF_PARTIAL = 100  # rows of a list that can't be shown whole anyway


class QuestionForm(Form):
    integration = forms.CharField(
        required=False, widget=forms.TextInput({"list": "integrations", "placeholder": "Any"})
    )
    since = StartField()
    until = EndField()

    def report(self) -> Report:
        return Report(parse(Question, self.require_valid()), timezone.get_current_timezone())


class DayForm(Form):
    on = InstantField(required=False, label="Date", widget=forms.DateInput({"type": "date"}))

    def clean_on(self) -> datetime | None:
        on: datetime | None = self.cleaned_data["on"]
        try:
            if on:
                role_history.require_known(on.date(), timezone.get_current_timezone())
        except Invalid as refusal:
            raise forms.ValidationError(refusal.detail) from None
        return on

    def day(self) -> date:
        return timezone.localdate(self.require_valid().get("on"))


@requires(Ability.AUDIT)
def due_times(request: Request) -> HttpResponse:
    this_month = month_of(timezone.now(), request.user.zone)
    asked = request.GET.copy()
    if not any([*asked.getlist("since"), *asked.getlist("until")]):
        asked["since"] = _date_text(this_month)
    form = QuestionForm(asked)
    context = {
        "form": form,
        "head": chain.head(),
        "suggested": suggested(),
        "last_month": [_date_text(month_of(this_month - SECOND, request.user.zone)), _date_text(this_month - SECOND)],
    }
    if form.is_valid():
        with form.showing_refusals():
            context |= _report_context(form.report())
    return render(request, "reports/due_times.html", context)


@requires(Ability.AUDIT)
def export_due_times(request: Request) -> StreamingHttpResponse:
    return requested.export(request, exports.of_report, QuestionForm(request.GET).report())


@requires(Ability.AUDIT)
def records(request: Request) -> HttpResponse:
    form = QuestionForm(request.GET)
    context = {"form": form, "head": chain.head(), "suggested": suggested()}
    if form.is_valid():
        with form.showing_refusals():
            lines = record_counts.of(report := form.report())
            columns = destinations.columns([line.figures for line in lines])
            rows = [(line, [line.figures[name] for name in columns]) for line in lines]
            context |= {"report": report, "headings": columns.values(), "lines": first_of(rows, MAX_TOTALS)}
    return render(request, "reports/records.html", context)


@requires(Ability.AUDIT)
def export_records(request: Request) -> StreamingHttpResponse:
    return requested.export(request, record_counts.exported, QuestionForm(request.GET).report())


@requires(Ability.AUDIT)
def roles(request: Request) -> HttpResponse:
    form = DayForm({"on": request.GET.get("on") or str(timezone.localdate())})
    context = {"form": form, "head": chain.head(), "now": timezone.now()}
    if form.is_valid():
        context |= {"day": form.day(), "assignments": role_history.on(form.day(), request.user.zone)}
    return render(request, "reports/roles.html", context)


@requires(Ability.AUDIT)
def export_roles(request: Request) -> StreamingHttpResponse:
    return requested.export(request, of_roles, DayForm(request.GET).day())


def _report_context(report: Report) -> dict[str, Any]:
    summary = report.summary()
    totals = summary.totals
    counts = [total.outcomes for total in totals]
    overall = {outcome: sum(map(itemgetter(outcome), counts)) for outcome in Outcome.values}
    summed = {"due": "due", "flagged": "flagged", "met": "deadlines_met", "missed": "deadlines_missed"}
    overall |= {
        name: sum(map(attrgetter(field), totals)) for name, field in (summed | {"releases": "releases"}).items()
    }
    shown, most = summary.totals, MAX_TOTALS
    if len(shown) > MAX_TOTALS:
        most = MAX_OF_PARTIAL
        shown = sorted(
            shown, key=lambda total: (-total.flagged, -total.deadlines_missed, total.outcomes["on_time"] - total.due)
        )
    if summary.unlisted and len(summary.exceptions) == MAX_LISTED:
        summary.unlisted += len(summary.exceptions[MAX_OF_PARTIAL:])
        del summary.exceptions[MAX_OF_PARTIAL:]
    return {
        "report": report,
        "totals": first_of(shown, most),
        "summary": summary,
        "overall": overall if totals else {},
    }


def _date_text(time: datetime) -> str:
    return f"{time:%Y-%m-%d}"
