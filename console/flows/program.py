"""A flow that has been checked and compiled, ready to run any number of times, on any number of threads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from console.common.errors import Invalid, Problem
from console.flows.checks.handovers import handovers, taken_from_records
from console.flows.checks.survey import Survey
from console.flows.definition import Flow
from console.flows.execution.dataflow import Dataflow
from console.flows.execution.interpreter import Interpreter
from console.flows.host import FlowOutcome, Host
from console.flows.step import Step


@dataclass(frozen=True)
class Program(Dataflow[Step]):
    flow: Flow
    connections: Mapping[str, frozenset[str]]  # by code, the types of connection that all its steps accept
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
    return Program(
        flow=flow,
        connections=survey.connections,
        keeps_memory=any(step.keeps_memory for step, _ in outline),
        chains_to=tuple(dict.fromkeys(survey.integrations)),
        parameters={parameter.name: parameter for parameter in flow.parameters},
        watermarks=frozenset(survey.watermarks),
        from_records=taken_from_records(steps, survey.templates),
        handovers=handovers(steps, survey.templates, survey.sources),
        sources=survey.sources,
        templates=survey.templates,
        outline=outline,
        problems=tuple(survey.problems),
    )


def _outline(steps: Iterable[Step], depth: int) -> Iterator[tuple[Step, int]]:
    for step in steps:
        yield step, depth
        yield from _outline(step.inner_steps(), depth + 1)
