"""What may have arrived from a step of a run that has ended, beyond what the step counted."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from console.flows.failed_records.routes import RoutedStep, StepGraph
from runs.models import Status

Report = Mapping[str, Any]


class Doubt(NamedTuple):
    records: int | None = 0  # that may have arrived. None if any of them may have
    listed: int = 0  # how many of those the step counted as set aside
    unreported: int = 0  # records that did arrive, though its process died or their reply did not fit


def of(step: RoutedStep, graph: StepGraph, reports: Mapping[str, Report], status: str) -> Doubt:
    if not (report := reports.get(step.id)):  # only an interrupted run can have begun a step without saying so
        return Doubt(None if status == Status.INTERRUPTED else 0)
    if not is_logged(step, report):
        transactions = [reports.get(each.id, {}) for each in graph.around(step.id) if each.is_atomic]
        return Doubt(None if any(map(_is_cut_off, [report, *transactions])) else 0)
    log: Counter[str] = Counter(report.get("log", {}))  # as `runs.deliveries.tallies` left it
    listed = min(log["listed"], log["unanswered"])
    if log["unanswered_whole"] or (log["delivered_whole"] and (report["is_stale"] or not report["wrote"])):
        return Doubt(None, listed)
    counted = (report["records"] or 0) + (0 if report["is_stale"] else report["set_aside"] - listed)
    return Doubt(log["unanswered"], listed, max(log["delivered"] - counted, 0))


def is_logged(step: RoutedStep, report: Report) -> bool:
    """Whether the report tells of all that the step sent. Those of release 0.1.0 don't."""
    return bool(step.target) and not step.is_atomic and "is_stale" in report


def _is_cut_off(report: Report) -> bool:
    if "is_stale" in report:
        return bool(report["is_stale"] or report["in_doubt"])
    return report.get("status", "skipped") not in ("succeeded", "skipped")
