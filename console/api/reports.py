from datetime import datetime
from typing import Any

from django.http import StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel

from console.accounts.roles import Ability
from console.api.base import Needs
from console.audit.exports import Format
from console.pages.shared.responses import Request, export_download
from runs.history.filters import Filters
from runs.reports import exports
from runs.reports.outcomes import Outcome
from runs.reports.report import Question, Report, ScheduleTotal

router = Router(tags=["Audit"], auth=Needs(Ability.AUDIT))


class LineOut(BaseModel):
    integration: str
    integration_name: str
    runtime: str
    runtime_name: str
    due_at: datetime
    last_due_at: datetime
    times: int
    outcome: Outcome
    run: int | None
    started_at: datetime | None
    detail: str


class ReportOut(BaseModel):
    since: datetime
    until: datetime
    notes: list[str]
    totals: list[ScheduleTotal]
    flagged: list[LineOut]
    exceptions: list[LineOut]
    unlisted: int


@router.get("/reports/due-times", response=ReportOut)
def did_everything_run(request: Request, question: Query[Question]) -> dict[str, Any]:
    """Totals, and the due times that were not simply on time. The export has every one."""
    report = Report(question, request.user.zone)
    summary = report.summary()
    lists = {name: [line._asdict() for line in getattr(summary, name)] for name in ("flagged", "exceptions")}
    return vars(report) | vars(summary) | lists


@router.get("/reports/due-times/export")
def export_due_times(request: Request, question: Query[Question], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(exports.of_report(Report(question, request.user.zone), format, by=request.user))


@router.get("/runs/export")
def export_runs(request: Request, narrowed: Query[Filters], format: Format = "csv") -> StreamingHttpResponse:
    """Oldest first, with no limit."""
    return export_download(exports.of_runs(narrowed, format, by=request.user))
