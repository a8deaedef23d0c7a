from collections import Counter
from heapq import nsmallest

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import Ability
from console.audit import chain
from console.common.validation import parse
from console.db.paging import TruncatedList
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.period_fields import EndField, StartField
from console.pages.shared.responses import Request, export_download
from runs.operations import evidence_pack
from runs.reports import changes
from runs.reports.changes import Basis, ChangesReport
from runs.reports.period import ReportPeriod

MAX_SHOWN = 500
FIRST = {Basis.NOT_APPROVED: 0, Basis.EMERGENCY: 1}


class PeriodForm(Form):
    since = StartField()
    until = EndField()

    def report(self) -> ChangesReport:
        return ChangesReport(parse(ReportPeriod, self.require_valid()), timezone.get_current_timezone())


@requires(Ability.AUDIT)
def index(request: Request) -> HttpResponse:
    form = PeriodForm(request.GET)
    context = {"form": form, "head": chain.head()}
    if form.is_valid():
        with form.showing_refusals():
            lines = list((report := form.report()).lines())
            shown = nsmallest(MAX_SHOWN, lines, key=lambda line: (FIRST.get(line.basis, len(FIRST)), line.entry))
            counts = dict(Counter(line.basis.value for line in lines))
            context |= {"report": report, "lines": TruncatedList(shown, len(lines)), "counts": counts}
    return render(request, "reports/changes.html", context)


@requires(Ability.AUDIT)
def export(request: Request) -> StreamingHttpResponse:
    return requested.export(request, changes.exported, PeriodForm(request.GET).report())


@requires(Ability.AUDIT)
def evidence(request: Request) -> StreamingHttpResponse:
    return export_download(evidence_pack.exported(PeriodForm(request.GET).report(), by=request.user))
