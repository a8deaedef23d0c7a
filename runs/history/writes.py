"""What a run wrote or sent, or may have, which is what running it again could double."""

from typing import Any, NamedTuple

from console.common.errors import Invalid
from console.flows.program import Program
from console.flows.step import step_name
from console.integrations.programs import programs_of
from runs import repeats
from runs.deliveries.models import Delivery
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
    writing = [*reports] if isinstance(program, Invalid) else [step.id for step, _ in program.outline if step.writes]
    certain = [StepWrite(step_name(report), report["records"], True) for report in run.steps if report["wrote"]]
    unsure = [id for id in writing if not reports.get(id, {}).get("wrote") and _may_have_written(run, reports.get(id))]
    labels = {} if isinstance(program, Invalid) else program.labels
    return certain + [StepWrite(labels.get(id, id), None, False) for id in unsure]


def _may_have_written(run: Run, report: dict[str, Any] | None) -> bool:
    """A step reports a write once it is confirmed, and a request can arrive without its answer coming back."""
    if run.status in (Status.RUNNING, Status.INTERRUPTED) or report is None:
        return run.status != Status.SUCCEEDED  # the stored reports lag behind the run
    if report["type"] == "run_integration":
        return {run.status, report["status"]} == {"succeeded"}  # only success queues the other run
    return report["status"] not in ("succeeded", "skipped") or bool(report.get("set_aside"))
