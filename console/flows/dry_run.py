"""A dry run (Try): the steps up to a given one, on the first records only, with nothing written or sent."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from console.common.errors import Invalid, existing
from console.common.validation import parse
from console.common.wording import counted
from console.flows.checks.survey import Survey, problems
from console.flows.context import Context
from console.flows.definition import Flow
from console.flows.deliveries.entries import NoDeliveries
from console.flows.errors import StepError
from console.flows.execution.interpreter import Interpreter
from console.flows.failed_records.items import NoFailedRecords
from console.flows.fields import Kind
from console.flows.host import FlowOutcome, Halted, Host, StepReport
from console.flows.program import Program, compile_flow
from console.flows.readings import Reading
from console.flows.records.results import OpenQuestion
from console.flows.records.store import Records
from console.flows.records.values import Record
from console.flows.registry import STEPS
from console.flows.step import Step
from console.flows.tables.reading import RevisionFacts

LIMIT = 20_000  # enough that most feeds are tried whole, to their last line and their true totals
SAMPLE_SIZE = 50

T = TypeVar("T")
Look = Callable[[Step, Context], T]  # it is pickled, and so is what it gives


@dataclass(slots=True)
class Sample:
    fields: list[str] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    questions: Sequence[OpenQuestion] = ()


@dataclass(frozen=True, slots=True)
class DryRun:
    outcome: FlowOutcome
    samples: dict[str, Sample]  # by the name that `from` would use, so also STEP.rejected. STEP.lines is a file
    is_partial: bool  # a step left out records that a run would give
    seen: Any = None  # what a `Look` gave
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by step id, those that were wanted and are new


class Economy(NamedTuple):
    """How a dry run spares the systems that it reads."""

    limit: int = LIMIT
    readings: Mapping[str, Reading | None] = {}  # by step id: one to use in place of reading, or None to keep one

    @property
    def reads_nothing(self) -> bool:
        return bool(self.readings) and all(self.readings.values())


def compile_until(draft: Mapping[str, Any], step: str) -> Program:
    """The draft as far as that step and those inside it. Faults in later steps are ignored."""
    steps = existing(_until(draft.get("steps"), step), f"There is no step with the id “{step}”.")
    shortened = {**draft, "steps": steps}
    if found := problems(shortened):
        raise Invalid.listing(found)
    program = compile_flow(parse(Flow, shortened))
    # That a later step takes a lookup's unmatched records decides whether they are bad ones.
    return replace(program, sources={**Survey(draft).sources, **program.sources})


def try_program(
    program: Program,
    host: Host,
    limit: int = LIMIT,
    instead: Mapping[str, Look[Any]] = {},
    readings: Mapping[str, Reading | None] = {},
) -> DryRun:
    """Of the host, only what reads is used, with `control` and `progress`.

    At a step that has something to do `instead`, the dry run does that and ends.
    """
    interpreter = _DryRunInterpreter(program, _ReadOnlyHost(host), limit, instead, readings)
    outcome = interpreter.run()
    outcome.chained.clear()
    return DryRun(outcome, interpreter.samples, bool(interpreter.cut), interpreter.seen, interpreter.readings)


def _until(steps: Any, id: str) -> list[Any] | None:
    for position, step in enumerate(steps if isinstance(steps, list) else []):
        if not isinstance(step, dict):
            continue
        if step.get("id") == id:
            return [*steps[:position], step]
        model = STEPS.get(str(step.get("type")))
        nested = [each.name for each in model.form() if each.kind is Kind.STEPS] if model else []
        for name in nested:
            if (inner := _until(step.get(name), id)) is not None:
                if model and model.repeats:  # its condition may be about steps that are cut off, or yet to be written
                    return [*steps[:position], *inner]
                return [*steps[:position], {**step, **{each: [] for each in nested}, name: inner}]
    return None


class _DryRunInterpreter(Interpreter):
    def __init__(
        self,
        program: Program,
        host: Host,
        limit: int,
        instead: Mapping[str, Look[Any]],
        kept: Mapping[str, Reading | None],
    ) -> None:
        super().__init__(program, host)
        self.limit, self._instead, self._kept = limit, instead, kept
        self.readings: dict[str, Reading] = {}
        self.seen: Any = None
        self.cut: dict[str, int] = {}  # the steps that gave only their first records, and how many
        self.samples: dict[str, Sample] = {}

    def perform(self, step: Step, context: Context) -> Records | None:
        if look := self._instead.get(step.id):
            self.seen = look(step, context)
            raise Halted
        given = self._read_or_reuse(step, context) if step.id in self._kept else step.dry_run(context)
        self.finalizers.clear()
        if any(map(context.is_partial, self.flow.sources.get(step.id, ()))):
            context.result.partial = True
        elif context.result.partial and given is not None:
            self.cut.setdefault(step.id, given.count)
        for id, count in self.cut.items():
            name = self.flow.label_of(id)
            context.say(f"Try read only {counted(count)} in “{name}”. Counts, totals and order are of those alone.")
        if given is not None:
            self._note(step.id, given)
            self.samples[step.id].questions = context.result.questions
        if lines := context.result.preview:
            self.samples.setdefault(f"{step.id}.lines", Sample(["line"], [{"line": line} for line in lines]))
        for name, side in context.result.sides.items():
            self._note(f"{step.id}.{name}", side.records)
        if context.rejects:
            self._note(f"{step.id}.rejected", context.rejects.records())
        return given

    def _read_or_reuse(self, step: Step, context: Context) -> Records | None:
        if kept := self._kept[step.id]:
            return kept.give(context)
        given = step.dry_run(context)
        if given is not None and (reading := Reading.of(given, context, self.tallies[step.id].report)):
            self.readings[step.id] = reading
        return given

    def _note(self, name: str, records: Records) -> None:
        sample = self.samples.setdefault(name, Sample())
        sample.fields = list(dict.fromkeys(sample.fields + records.fields))
        sample.records += records.head(SAMPLE_SIZE)[: SAMPLE_SIZE - len(sample.records)]


class WritesNothing:
    """The parts of a dry run's `Host`, `Memory` and `Control` that would write."""

    traces = False
    writable = False
    going_back = False
    failed_records = NoFailedRecords()
    deliveries = NoDeliveries()

    def keep(self, step: str, kind: str, records: str) -> None: ...

    def remember(self, step: str, fingerprints: Mapping[str, str]) -> None: ...

    def doubt(self, step: str, fingerprints: Mapping[str, str], mark: str) -> None: ...

    def before_write(self) -> None:
        raise StepError("Try writes and sends nothing.")


class _ReadOnlyHost(WritesNothing):
    """Stands before any host, so that even a step with no `dry_run` changes nothing."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.run, self.parameters = host.run, host.parameters
        self.memory = self.control = self

    def connect(self, code: str) -> AbstractContextManager[Any]:
        return self._host.connect(code)

    def table(self, code: str) -> RevisionFacts:
        return self._host.table(code)

    def table_rows(self, revision: RevisionFacts, after: int | None) -> Sequence[tuple[int, str]]:
        return self._host.table_rows(revision, after)

    def progress(self, steps: Sequence[StepReport]) -> None:
        self._host.progress(steps)

    def uploaded(self, parameter: str, number: int) -> bytes:
        return self._host.uploaded(parameter, number)

    def open_days(self, year: int) -> Sequence[int] | None:
        return self._host.open_days(year)

    def recall(self, step: str, keys: Sequence[str]) -> dict[str, str]:
        return self._host.memory.recall(step, keys)

    def check(self) -> None:
        self._host.control.check()

    def sleep(self, seconds: float) -> None:
        self._host.control.sleep(seconds)

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        return self._host.control.cancelling(cancel)
