"""Where records went in a period: counts only, from the reports that are sealed with each run."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count

from console.accounts.models import User
from console.audit import rewinds
from console.audit_reading.exports import Export, Format, export, in_order
from console.flows.step import step_name
from console.integrations.models import Version
from console.integrations.programs import sources_of
from runs.history.destinations import CAME, WENT, Destinations, Figures
from runs.models import Run
from runs.reports.report import Report


class RecordCounts(NamedTuple):
    integration: str
    integration_name: str
    runtime: str
    step: str
    step_name: str
    runs: int
    figures: Figures


def of(report: Report) -> list[RecordCounts]:
    """For each step that writes, over the runs that were made in the report's period and have ended."""
    runs = Run.objects.filter(rewinds.within(Run, "created_at", report.since, report.until))
    runs = runs.exclude(started_at=None).exclude(finished_at=None)
    if report.integration:
        runs = runs.filter(integration_code__in={subject.integration for subject in report.names})
    used = [version for version, _ in runs.values_list("version").annotate(Count("pk")).order_by()]
    sources = sources_of(Version.objects.filter(pk__in=used).only("digest"))
    writing = {pk: found for pk, source in sources.items() if (found := Destinations(source))}
    totals: dict[tuple[str, str, str], Figures] = defaultdict(lambda: dict.fromkeys([*CAME, *WENT, "runs"], 0))
    names = {}
    step_names: dict[tuple[str, str], str] = {}
    columns = ["id", "version", "integration_code", "integration_name", "runtime_code", "status", "steps"]
    for _, version, code, name, runtime, status, steps in in_order(runs.filter(version__in=writing), columns):
        names[code] = name
        figures = writing[version].figures(steps, status)
        step_names |= {(code, step["id"]): step_name(step) for step in steps if step["id"] in figures}
        for step, own in figures.items():
            total = totals[code, runtime, step]
            total["runs"] += 1
            for figure, count in own.items():
                total[figure] += count
    lines = [
        RecordCounts(code, names[code], runtime, step, step_names.get((code, step), step), figures.pop("runs"), figures)
        for (code, runtime, step), figures in totals.items()
    ]
    return sorted(lines, key=lambda line: (line.integration_name.casefold(), line.integration, line.runtime))


def exported(report: Report, format: Format, *, by: User) -> Export:
    about = {"integration": report.integration, "since": report.since, "until": report.until}
    rows = ([*line[:-1], *line.figures.values()] for line in of(report))
    return export("record-counts", [*RecordCounts._fields[:-1], *CAME, *WENT], rows, format=format, about=about, by=by)
