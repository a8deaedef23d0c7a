"""Runs and “Did everything run?” as exports, for pages and the API alike."""

from collections.abc import Iterator
from typing import Any

from console.accounts.models import User
from console.audit_reading.exports import Export, Format, export, in_order
from runs.history.filters import Filters
from runs.reports.outcomes import ReportLine
from runs.reports.report import Report

# Named as in the API. No column holds a record's values, whoever exports: a file travels beyond its maker's roles.
RENAMED = {
    "integration": "integration_code",
    "version": "version__number",
    "runtime": "runtime_code",
    "run_as": "run_as_name",
}
RUN_COLUMNS = [
    *("id", "integration", "integration_name", "version", "runtime", "trigger", "status", "cause", "reason"),
    *("due_at", "last_due_at", "covers", "created_at", "started_at", "finished_at", "run_as", "submitted_by"),
    *(
        "aborted_by",
        "parent",
        "attempt",
        "parameters_before",
        "parameters_after",
        "steps",
        "business_date",
        "deadline_at",
    ),
]
STEP_FIELDS = ["id", "status", "records", "set_aside", "message"]


def of_runs(filters: Filters, format: Format, *, by: User) -> Export:
    return export("runs", RUN_COLUMNS, _runs(filters), format=format, about=filters.asked(), by=by)


def of_report(report: Report, format: Format, *, by: User) -> Export:
    about = {"integration": report.integration, "since": report.since, "until": report.until, "notes": report.notes}
    return export("due-times", ReportLine._fields, report.lines(), format=format, about=about, by=by)


def _runs(filters: Filters) -> Iterator[list[Any]]:
    for *cells, steps, business_date, deadline_at in in_order(
        filters.runs(), [RENAMED.get(column, column) for column in RUN_COLUMNS]
    ):
        yield [*cells, [{name: step[name] for name in STEP_FIELDS} for step in steps], business_date, deadline_at]
