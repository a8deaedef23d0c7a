"""What a run wrote or sent, or may have, which is what running it again could double."""

from collections.abc import Mapping
from typing import NamedTuple

from console.common.errors import Invalid
from console.flows.failed_records.routes import RoutedStep, Routes
from console.flows.program import Program
from console.flows.step import step_name
from console.integrations.programs import programs_of
from runs import repeats
from runs.deliveries.models import Delivery
from runs.history import doubts
from runs.models import Run, Status


class StepWrite(NamedTuple):
    step: str
    records: int | None
    is_certain: bool


def of(runs: list[Run]) -> list[tuple[Run, list[StepWrite]]]:
    """Those of the runs that have any, with their writes."""
    begun = [(run, run.version) for run in runs if run.started_at and run.version]
    programs = programs_of(version for _, version in begun)
    return [(run, writes) for run, version in begun if (writes := _writes(run, programs[version.pk]))]


def are_logged(runs: list[Run]) -> bool:
    """Whether the delivery log still has what each of them sent. A success clears it."""
    originals = set(map(repeats.original_of, runs))
    entries = Delivery.objects.filter(
        deployment__in={run.deployment_id or 0 for run in runs}, original_id__in=originals
    )
    return set(entries.values_list("original_id", flat=True).distinct()) == originals


def _writes(run: Run, program: Program | Invalid) -> list[StepWrite]:
    reports = {report["id"]: report for report in run.steps}
    certain = [StepWrite(step_name(report), report["records"], True) for report in run.steps if report["wrote"]]
    if isinstance(program, Invalid):  # so there is no telling which steps write
        unsure = [step_name(report) for report in run.steps if not report["wrote"] and report["status"] != "skipped"]
    else:
        routes = Routes(program)
        silent = [step for step in routes.steps if step.writes and not reports.get(step.id, {}).get("wrote")]
        unsure = [program.labels[step.id] for step in silent if _may_have_written(run, step, routes, reports)]
    return certain + [StepWrite(name, None, False) for name in unsure]


def _may_have_written(run: Run, step: RoutedStep, routes: Routes, reports: Mapping[str, doubts.Report]) -> bool:
    """A step reports a write once it is confirmed, and a request can arrive without its answer coming back."""
    if run.status == Status.RUNNING:
        return True  # the stored reports lag behind the run
    report = reports.get(step.id, {})
    if step.type == "run_integration":
        return {run.status, report.get("status")} == {"succeeded"}  # only success queues the other run
    if report.get("log") or doubts.of(step, routes, reports, run.status).records != 0:
        return True
    return bool(report.get("set_aside")) and not doubts.is_logged(step, report)
