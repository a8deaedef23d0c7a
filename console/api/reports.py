from datetime import date, datetime
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone
from msgspec.structs import asdict
from ninja import Query, Router, Schema
from pydantic import BaseModel

from console.accounts.roles import Ability
from console.api.base import Listing, Needs
from console.audit_reading import role_history
from console.audit_reading.exports import Format, of_roles
from console.db.paging import Page
from console.pages.shared.responses import Request, export_download
from runs.operations import evidence_pack
from runs.reports import changes, exports, record_counts
from runs.reports.outcomes import Outcome
from runs.reports.period import ReportPeriod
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
    deadline_at: datetime | None
    succeeded_at: datetime | None
    deadlines_met: int
    deadlines_missed: int
    released_by: str
    release_reason: str


class ReportOut(BaseModel):
    since: datetime
    until: datetime
    notes: list[str]
    totals: list[ScheduleTotal]
    flagged: list[LineOut]
    exceptions: list[LineOut]
    missed_deadlines: list[LineOut]
    releases: list[LineOut]
    unlisted: int


class RecordCountsOut(BaseModel):
    integration: str
    integration_name: str
    runtime: str
    step: str
    step_name: str
    runs: int
    figures: dict[str, int]


class Day(Schema):
    on: date | None = None

    def of(self, request: Request) -> date:
        return self.on or timezone.localdate(timezone=request.user.zone)


@router.get("/reports/due-times", response=ReportOut)
def did_everything_run(request: Request, question: Query[Question]) -> dict[str, Any]:
    """Totals, and the due times that were not simply on time, missed a deadline or were released.

    The export has every one."""
    report = Report(question, request.user.zone)
    summary = report.summary()
    names = "flagged", "exceptions", "missed_deadlines", "releases"
    lists = {name: list(map(asdict, getattr(summary, name))) for name in names}
    return vars(report) | vars(summary) | lists


@router.get("/reports/due-times/export")
def export_due_times(request: Request, question: Query[Question], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(exports.of_report(Report(question, request.user.zone), format, by=request.user))


@router.get("/reports/records", response=Listing[RecordCountsOut])
def where_did_the_records_go(request: Request, question: Query[Question]) -> Page[dict[str, Any]]:
    """Counts for each step that writes, with no values."""
    lines = record_counts.of(Report(question, request.user.zone))
    return Page([line._asdict() for line in lines])


@router.get("/reports/records/export")
def export_record_counts(request: Request, question: Query[Question], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(record_counts.exported(Report(question, request.user.zone), format, by=request.user))


@router.get("/reports/roles", response=Listing[role_history.RoleAssignment])
def list_roles_held(request: Request, day: Query[Day]) -> Page[role_history.RoleAssignment]:
    """Who had which role on that day in your time zone, or today. A day that is yet to come is refused."""
    return Page(role_history.on(day.of(request), request.user.zone))


@router.get("/reports/roles/export")
def export_roles_held(request: Request, day: Query[Day], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(of_roles(day.of(request), format, by=request.user))


@router.get("/reports/changes", response=Listing[dict[str, Any]])
def what_changed_in_production(request: Request, period: Query[ReportPeriod]) -> Page[dict[str, Any]]:
    """Oldest first. `basis` is `approved`, `emergency`, `immediate` or `not_approved`."""
    return Page([line._asdict() for line in changes.ChangesReport(period, request.user.zone).lines()])


@router.get("/reports/changes/export")
def export_changes(request: Request, period: Query[ReportPeriod], format: Format = "csv") -> StreamingHttpResponse:
    return export_download(changes.exported(changes.ChangesReport(period, request.user.zone), format, by=request.user))


@router.get("/reports/evidence")
def download_evidence(request: Request, period: Query[ReportPeriod]) -> StreamingHttpResponse:
    """A zip file with the period's reports and audit trail, the verification and the head hash."""
    return export_download(evidence_pack.exported(changes.ChangesReport(period, request.user.zone), by=request.user))
