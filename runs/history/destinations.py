"""Where a run's records went, worked out from its steps' reports. For each step that writes, the figures add up:

read + added + offered again = filtered out + unchanged + already delivered + set aside + not sent
                               + outcome unknown + delivered
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from console.common.errors import Invalid
from console.flows.failed_records.routes import RoutedStep, Routes, StepGraph
from console.integrations.programs import Source, sources_of
from runs.history import doubts
from runs.history.doubts import Report
from runs.models import Run

CAME = {"read": "Read", "added": "Added by expanding", "offered_again": "From Failed records"}
WENT = {
    "filtered_out": "Filtered out",
    "combined": "Combined into totals",
    "unchanged": "Unchanged",
    "already_delivered": "Already delivered",
    "set_aside": "Set aside",
    "not_sent": "Not sent",
    "unknown": "Outcome unknown",
    "delivered": "Delivered",
}
ALWAYS_SHOWN = {"read", "filtered_out", "unchanged", "already_delivered", "set_aside", "delivered"}

Figures = dict[str, int]  # one for each of CAME and WENT


class Destinations:
    """A version's steps that write records, each with the steps that those come through."""

    def __init__(self, source: Source | Invalid) -> None:
        self._ways: dict[str, Way] = {}
        if not isinstance(source, Invalid):
            graph = StepGraph(source.flow.steps)
            if any(step.repeats for step in graph.steps):  # only compiling shows which calls are polls, and not logged
                graph = Routes(source.program)
            ways = (Way(step, graph) for step in graph.steps if step.writes)
            self._ways = {way.end.id: way for way in ways if way.end.main_source or len(way.feeders) > 1}

    def __bool__(self) -> bool:
        return bool(self._ways)

    def figures(self, steps: Sequence[Report], status: str) -> dict[str, Figures]:
        """By the id of the step that writes."""
        reports = {report["id"]: report for report in steps}
        return {id: way.figures(reports, status) for id, way in self._ways.items()} if reports else {}


def of(run: Run) -> dict[str, Figures]:
    if run.is_live or not run.version:
        return {}
    return Destinations(sources_of([run.version])[run.version.pk]).figures(run.steps, run.status)


def columns(rows: Sequence[Figures]) -> dict[str, str]:
    """The figures to show, with their headings."""
    return {name: label for name, label in (CAME | WENT).items() if name in ALWAYS_SHOWN or any(r[name] for r in rows)}


class Way:
    """The steps that one write's records come through. It starts after any earlier write, whose replies are other
    records, and whose rejects are too.
    """

    def __init__(self, end: RoutedStep, graph: StepGraph) -> None:
        self.end, self._graph = end, graph
        self.feeders: dict[str, list[str]] = {}  # by step id, the sources whose records it takes on this way
        self._taken: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by step id: how often each side is taken
        self._taken[end.id][""] = 1
        for step in reversed(graph.steps):
            if step.id in self._taken:
                names = dict.fromkeys(name for side in self._taken[step.id] for name in graph.feeders(step, side))
                self.feeders[step.id] = list(filter(self._is_followed, names))
                for id, _, side in (name.partition(".") for name in self.feeders[step.id]):
                    self._taken[id][side] += 1
        self._transactions = {  # by step id, the one that it is inside
            id: each.id for id in self.feeders for each in reversed(graph.around(id)) if each.is_atomic
        }

    def _is_followed(self, name: str) -> bool:
        return not (name.endswith(".rejected") or self._graph.by_id[name.partition(".")[0]].writes)

    def figures(self, reports: Mapping[str, Report], status: str) -> Figures:
        """Only what is sure not to have arrived stays as not sent."""
        figures = self._as_reported(reports)
        _move(figures, reports.get(self.end.id, {}).get("postponed", 0), "filtered_out", "not_sent")
        if not (figures["not_sent"] or figures["set_aside"]):
            return figures
        doubt = doubts.of(self.end, self._graph, reports, status)
        _move(figures, doubt.listed, "set_aside", "not_sent")
        _move(figures, doubt.unreported, "not_sent", "delivered")
        _move(figures, figures["not_sent"] if doubt.records is None else doubt.records, "not_sent", "unknown")
        return figures

    def _as_reported(self, reports: Mapping[str, Report]) -> Figures:
        def given(id: str, side: str = "") -> int:
            """A run that was interrupted has no reports of its later steps."""
            report = reports.get(id, {})
            return (report.get("sides", {}).get(side) if side else report.get("records")) or 0

        figures = dict.fromkeys(CAME | WENT, 0)
        figures["delivered"] = given(self.end.id)
        for id, feeders in self.feeders.items():
            report, taken = reports.get(id, {"status": "skipped"}), self._taken[id]
            own = report if "" in taken else {}  # what a step rejects is not on the way to its sides
            aside, already = _set_aside(own), own.get("already_delivered", 0)
            offered = 0 if taken.keys() == {"unused"} else report.get("offered_again", 0)
            transaction = self._transactions.get(id, "")
            if transaction and any(each.loops and each.id in feeders for each in self._graph.around(transaction)):
                offered += reports.get(transaction, {}).get("offered_again", 0)
            figures["set_aside"] += aside
            figures["already_delivered"] += already
            figures["offered_again"] += offered
            gone = offered - aside - already
            for name in feeders:
                gone += given(*name.split("."))
            for side, times in taken.items():
                gone -= (count := given(id, side))
                figures["added"] += count * (times - 1)
            if gone < 0:
                figures["added" if feeders else "read"] -= gone
            elif gone:
                figures[_loss_at(self._graph.by_id[id], report, reports.get(transaction))] += gone
        return figures


def _move(figures: Figures, most: int, out_of: str, into: str) -> None:
    moved = min(most, figures[out_of])
    figures[out_of] -= moved
    figures[into] += moved


def _set_aside(report: Report) -> int:
    return int(report.get("set_aside", 0) + report.get("held_back", 0))


def _loss_at(step: RoutedStep, report: Report, transaction: Report | None) -> str:
    if transaction and transaction["status"] != "succeeded":
        return "not_sent"
    if transaction and _set_aside(transaction) and step.type != "filter" and step.takes != "all":
        return "set_aside"
    if report["status"] != "succeeded":
        return "not_sent"
    if step.keeps_memory:
        return "unchanged"
    return "combined" if not step.writes and step.takes == "all" else "filtered_out"
