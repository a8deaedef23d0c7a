"""A flow that has been checked and compiled, ready to run any number of times, on any number of threads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from console.common.errors import Invalid, Problem
from console.flows.checks.survey import Survey
from console.flows.definition import Flow
from console.flows.execution.dataflow import Dataflow
from console.flows.execution.defaults import Defaults, partial_feeders
from console.flows.execution.interpreter import Interpreter
from console.flows.expressions.watermarks import OWN_NAMES, Handover
from console.flows.failed_records.routes import Routes
from console.flows.fields import Kind
from console.flows.host import FlowOutcome, Host
from console.flows.step import Step
from console.flows.tables.uses import TableUse
from console.flows.templates import Template


@dataclass(frozen=True)
class Program(Dataflow[Step]):
    flow: Flow
    connections: Mapping[str, frozenset[str]]  # by code, the types of connection that all its steps accept
    resources: tuple[str, ...]  # the connections and tables whose grants it needs
    keeps_memory: bool
    chains_to: tuple[str, ...]
    problems: tuple[Problem, ...]  # what today's checks find in a version that an earlier release let through

    def run(self, host: Host) -> FlowOutcome:
        """Never raises for a fault in the flow, its data or its connections."""
        return Interpreter(self, host).run()


def compile_flow(flow: Flow) -> Program:
    program = compile_stored(flow)
    if program.problems:
        raise Invalid.listing(program.problems)
    return program


def compile_stored(flow: Flow) -> Program:
    """A flow that was once activated still runs when the checks have become stricter. A step that would give wrong
    data then fails by itself.
    """
    survey = Survey(flow)
    outline = tuple(_outline(flow.steps, 0))
    steps = [step for step, _ in outline]
    tables: dict[str, list[TableUse]] = {}
    for id, _, use in survey.table_uses:
        tables.setdefault(id, []).append(use)
    written = Program(
        flow=flow,
        connections=survey.connections,
        resources=tuple(survey.resources),
        tables=tables,
        keeps_memory=any(step.keeps_memory for step, _ in outline),
        chains_to=tuple(dict.fromkeys(survey.integrations)),
        parameters={parameter.name: parameter for parameter in flow.parameters},
        watermarks=frozenset(survey.watermarks),
        from_records=_set_from_records(steps, survey.templates),
        handovers=_handovers(steps, survey.templates, survey.sources),
        sources=survey.sources,
        templates=survey.templates,
        outline=outline,
        problems=tuple(survey.problems),
    )
    routes = Routes(written)
    settled = Defaults(routes, sets_aside=flow.on_error != "fail").applied(flow.steps)
    faults = [Problem(f"{survey.paths[id]}.on_error", why) for id, why in partial_feeders(routes)]
    return replace(written, outline=tuple(_outline(settled, 0)), problems=(*written.problems, *faults))


def _outline(steps: Iterable[Step], depth: int) -> Iterator[tuple[Step, int]]:
    for step in steps:
        yield step, depth
        yield from _outline(step.inner_steps(), depth + 1)


def _handovers(
    steps: Iterable[Step], templates: Mapping[str, Sequence[Template]], sources: Mapping[str, Sequence[str]]
) -> dict[str, Handover]:
    """By id, the steps whose values reach another system or a later run, where a time must name its zone.

    `steps` are in order, so going backwards each is met after all those that use it.
    """
    found: dict[str, Handover] = {}
    needed: set[str] = set()
    for step in reversed(list(steps)):
        own = templates.get(step.id, ())
        directly = bool(own) and _hands_over(step)
        if directly or step.id in needed:
            clocks = [clock for template in own for clock in template.clocks]
            if directly or (clocks and step.type == "map"):
                found[step.id] = Handover(directly, clocks)
            needed.update(source.partition(".")[0] for source in sources.get(step.id, ()))
            needed.update(path[0] for template in own for path in template.uses if path[1:] != ("count",))
    return found


def _set_from_records(steps: Iterable[Step], templates: Mapping[str, Sequence[Template]]) -> frozenset[str]:
    """The parameters that are set from records, and so hold no time of the run's own."""
    return frozenset(
        getattr(step, field.attribute)
        for step in steps
        for field in step.form()
        if field.kind is Kind.PARAMETER
        and any(path[0] not in OWN_NAMES for template in templates.get(step.id, ()) for path in template.uses)
    )


def _hands_over(step: Step) -> bool:
    """Whether it binds values, calls a web service, or sets a parameter."""
    return any(
        field.kind in (Kind.SQL, Kind.PARAMETER, Kind.INTEGRATION) or field.connection_types == ("http",)
        for field in step.form()
    )
