"""Where a run's records went, worked out from its steps' reports. For each step that writes, the figures add up:

read + added + offered again = filtered out + unchanged + already delivered + set aside + not sent + delivered
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from console.common.errors import Invalid
from console.flows.failed_records.routes import RoutedStep, Routes
from console.flows.program import Program
from console.integrations.programs import programs_of
from runs.models import Run

CAME = {"read": "Read", "added": "Added by expanding", "offered_again": "From Failed records"}
WENT = {
    "filtered_out": "Filtered out",
    "combined": "Combined into totals",
    "unchanged": "Unchanged",
    "already_delivered": "Already delivered",
    "set_aside": "Set aside",
    "not_sent": "Not sent",
    "delivered": "Delivered",
}
ALWAYS_SHOWN = {"read", "filtered_out", "unchanged", "already_delivered", "set_aside", "delivered"}

Figures = Counter[str]
Report = Mapping[str, Any]


class Destinations:
    """A version's steps that write records, each with the steps that those come through."""

    def __init__(self, program: Program | Invalid) -> None:
        self._ways: dict[str, list[RoutedStep]] = {}
        if not isinstance(program, Invalid):
            routes = Routes(program)
            self._ways = {step.id: way for step in routes.steps if step.writes and (way := _way_to(step, routes))}

    def __bool__(self) -> bool:
        return bool(self._ways)

    def figures(self, steps: Sequence[Report]) -> dict[str, Figures]:
        """By the id of the step that writes."""
        reports = {report["id"]: report for report in steps}
        return {id: _figures(way, reports) for id, way in self._ways.items()} if reports else {}


def of(run: Run) -> dict[str, Figures]:
    if run.is_live or not run.version:
        return {}
    return Destinations(programs_of([run.version])[run.version.pk]).figures(run.steps)


def in_full(figures: Figures) -> dict[str, int]:
    return {name: figures[name] for name in CAME | WENT}


def columns(rows: Sequence[Figures]) -> dict[str, str]:
    """The figures to show, with their headings."""
    return {name: label for name, label in (CAME | WENT).items() if name in ALWAYS_SHOWN or any(r[name] for r in rows)}


def _way_to(step: RoutedStep, routes: Routes) -> list[RoutedStep]:
    """In order. It starts after any earlier write, whose replies are other records, and whose rejects are too."""
    way = [step]
    for earlier in routes[step.id].upstream:
        if earlier.writes or way[-1].main_source.endswith(".rejected"):
            break
        way.append(earlier)
    return way[::-1] if step.main_source or len(way) > 1 else []


def _figures(way: Sequence[RoutedStep], reports: Mapping[str, Report]) -> Figures:
    figures: Figures = Counter()
    going = 0
    for step, report in _reported(way, reports):
        aside = report.get("set_aside", 0) + report.get("held_back", 0)
        already, offered, passed = (report.get(name) or 0 for name in ("already_delivered", "offered_again", "records"))
        figures.update(set_aside=aside, already_delivered=already, offered_again=offered)
        gone = going + offered - aside - already - passed
        if gone < 0:
            figures["read" if step is way[0] else "added"] -= gone
        else:
            figures[_loss_at(step, report)] += gone
        going = passed
    figures["delivered"] = going
    return figures


def _reported(way: Sequence[RoutedStep], reports: Mapping[str, Report]) -> Iterator[tuple[RoutedStep, Report]]:
    """A run that was interrupted has no reports of its later steps."""
    return ((step, reports.get(step.id, {"status": "skipped"})) for step in way)


def _loss_at(step: RoutedStep, report: Report) -> str:
    if report["status"] != "succeeded":
        return "not_sent"
    if step.keeps_memory:
        return "unchanged"
    return "combined" if step.takes == "all" and not step.writes else "filtered_out"
