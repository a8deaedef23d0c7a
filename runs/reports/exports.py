"""Runs and “Did everything run?” as exports, for pages and the API alike."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import Raw
from msgspec.structs import astuple

from console.accounts.models import User
from console.audit_reading.exports import CHUNK, Columns, Export, Format, columns_in_order, export_columns
from console.db import columns as by_column
from console.db.id_lists import id_list
from console.integrations.models import Version
from runs.history.filters import Filters
from runs.reports.outcomes import ReportLine
from runs.reports.report import Report

# Named as in the API. No column holds a record's values, whoever exports: a file travels beyond its maker's roles.
RENAMED = {
    "integration": "integration_code",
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


class _Step(msgspec.Struct, gc=False):
    """What is exported of a step's report."""

    id: Raw
    status: Raw
    records: Raw
    set_aside: Raw
    message: Raw


_read_steps = msgspec.json.Decoder(list[_Step]).decode


def of_runs(filters: Filters, format: Format, *, by: User) -> Export:
    return export_columns("runs", RUN_COLUMNS, _runs(filters, format), format=format, about=filters.asked(), by=by)


def of_report(report: Report, format: Format, *, by: User) -> Export:
    about = {"integration": report.integration, "since": report.since, "until": report.until, "notes": report.notes}
    return export_columns("due-times", ReportLine.__struct_fields__, _lines(report), format=format, about=about, by=by)


def _lines(report: Report) -> Iterator[Columns]:
    rows = map(astuple, report.lines())
    while columns := list(zip(*islice(rows, CHUNK), strict=True)):
        yield columns


def _runs(filters: Filters, format: Format) -> Iterator[Columns]:
    """What is stored as JSON goes out as it stands."""
    numbers: dict[int | None, int | None] = {None: None}  # of versions. A join would double PostgreSQL's work.
    for chunk in columns_in_order(filters.runs(), [RENAMED.get(column, column) for column in RUN_COLUMNS]):
        columns = dict(zip(RUN_COLUMNS, chunk, strict=True))
        if new := set(columns["version"]).difference(numbers):
            versions = Version.objects.filter(pk__in=id_list(new))
            numbers.update(zip(*by_column.read(versions, ["id", "number"]), strict=True))
        columns["version"] = list(map(numbers.get, columns["version"]))
        steps = map(_read_steps, columns["steps"])
        if format == "csv":
            columns["steps"] = list(map(bytes.decode, map(msgspec.json.encode, steps)))
        else:
            columns["steps"] = list(steps)
            for name in ("parameters_before", "parameters_after"):
                columns[name] = [text and Raw(text) for text in columns[name]]
        yield list(columns.values())
