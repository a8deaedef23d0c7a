"""Runs a program's steps, once."""

import logging
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, Protocol

from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError, Stopped
from console.flows.execution.payloads import SAMPLE_RECORDS, Direction, PayloadRecorder
from console.flows.expressions.own_times import own_names
from console.flows.expressions.syntax import BadExpression
from console.flows.expressions.watermarks import HANDS_OVER, check_ahead
from console.flows.host import Failure, FlowOutcome, Halted, Host, StepReport
from console.flows.records.batches import Batch
from console.flows.records.results import Result
from console.flows.records.store import Records
from console.flows.step import Step

if TYPE_CHECKING:
    from console.flows.program import Program

logger = logging.getLogger(__name__)

MAX_SAID = 20_000


class Closable(Protocol):
    def close(self) -> None: ...


@dataclass(slots=True)
class StepTally:
    """All that one step has done in a run, over every turn of the loops around it."""

    report: StepReport
    written: int = 0
    summary: str = ""
    state: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # by the line that tells of them

    def say(self, message: str, detail: str) -> None:
        report = self.report
        if detail or report.detail:
            report.detail = _added(report.detail or report.message, detail or message)
        if message not in report.message.split("\n"):
            report.message = _added(report.message, message)

    def say_count(self, line: str, count: int) -> None:
        before = self.counts.get(line, 0)
        self.counts[line] = before + count
        old, new = _filled(line, before), _filled(line, before + count)
        report = self.report
        if before:
            report.message, report.detail = (
                "\n".join(new if said == old else said for said in text.split("\n"))
                for text in (report.message, report.detail)
            )
        elif count:
            self.say(new, "")


def _filled(phrase: str, count: int) -> str:
    return phrase.format(records=counted(count), count=f"{count:,}", s="" if count == 1 else "s")


def _added(said: str, line: str) -> str:
    if len(said) > MAX_SAID:
        return said
    said = f"{said}\n{line}" if said else line
    return f"{said[:MAX_SAID]}…" if len(said) > MAX_SAID else said


class Interpreter:
    limit: int | None = None

    def __init__(self, program: "Program", host: Host) -> None:
        self.program = program
        self.host = host
        self.tallies = {
            step.id: StepTally(StepReport(step.id, step.type, "skipped", depth)) for step, depth in program.outline
        }
        self.outcome = FlowOutcome([tally.report for tally in self.tallies.values()])
        self.loops = 0
        self.bound_zones: dict[str, tzinfo] = {}
        self.temporary: list[Closable] = []
        self.last_acts: list[tuple[StepTally, Callable[[], None]]] = []
        self._keeper: PayloadRecorder | None = None
        self._begun: dict[str, StepReport] = {}
        self._connections: dict[str, tuple[AbstractContextManager[Any], Any]] = {}
        self._blamed: StepTally | None = None

    @property
    def keeper(self) -> PayloadRecorder:
        self._keeper = self._keeper or PayloadRecorder(self.host)
        return self._keeper

    def connect(self, code: str) -> Any:
        if code not in self._connections:
            opener = self.host.connect(code)
            self._connections[code] = opener, opener.__enter__()
        return self._connections[code][1]

    def run(self) -> FlowOutcome:
        try:
            self._run()
        except Halted:
            self.outcome.halted = True
        except BadExpression as error:  # in a version from before the check that refuses it
            self._fail(StepError(str(error)))
        except Exception as error:
            self._fail(error if isinstance(error, StepError) else _unexpected(error))
        finally:
            self._clean_up()
        return self.outcome

    def _run(self) -> None:
        defaults = {name: parameter.default for name, parameter in self.program.parameters.items()}
        names = own_names(self.host.run, defaults | dict(self.host.parameters), self.program.from_records)
        summary = ""
        try:
            self.run_steps(self.program.flow.steps, names, None)
        except Stopped as stop:
            summary = stop.summary
        if self._keeper:
            self._keeper.flush()  # before files are archived, lest the records set aside be kept nowhere
        for tally, work in self.last_acts:
            self._account(tally, work)
        self.outcome.summary = self._summary(summary)

    def run_steps(self, steps: Sequence[Step], names: dict[str, Any], row: Batch | None) -> None:
        names = dict(names)
        for step in steps:
            self.host.control.check()
            tally = self.tallies[step.id]
            handover = self.program.handovers.get(step.id)
            seen = names | {HANDS_OVER: True} if handover and handover.directly else names
            context = Context(self, step, tally, seen, row)
            self._begun[step.id] = tally.report
            self._account(tally, self._run_step, step, context)
            names[step.id] = context.result

    def run_turn(self, loop: Step, steps: Sequence[Step], names: dict[str, Any], one: Batch) -> None:
        before = len(self.temporary)
        records = Records(one.known)
        records.add(one)
        self.loops += 1
        try:
            self.run_steps(steps, {**names, loop.id: Result.of(records)}, one)
        except StepError as error:
            raise error.within(f"{one.place(0)} of the loop “{loop.id}”") from None
        finally:
            self.loops -= 1
        while len(self.temporary) > before:
            self.temporary.pop().close()

    def perform(self, step: Step, context: Context) -> Records | None:
        return step.run(context)

    def _run_step(self, step: Step, context: Context) -> None:
        self.host.progress(list(self._begun.values()))
        traces = self.host.traces
        sources = [context.source(name) for name in self.program.sources.get(step.id, ())] if traces else []
        for source in sources:
            self._sample(step, "received", source)
        if handover := self.program.handovers.get(step.id):
            check_ahead(handover.clocks, context.names)
        given = self.perform(step, context)
        if given is not None:
            if not context.counted:
                context.count(given.count)
            context.result.count, context.result.given = given.count, given
        if context.rejects:
            context.result.rejected = Result.of(context.rejects.records())
        if traces and not context.traced:
            wrote_all = sources and step.writes and context.result.count == sources[0].count
            if sent := sources[0] if given is None and wrote_all else given:
                self._sample(step, "sent", sent)

    def _sample(self, step: Step, direction: Direction, records: Records) -> None:
        if self.keeper.wants(step.id, direction):
            self.keeper.sample(step.id, direction, records.head(SAMPLE_RECORDS))

    def _account(self, tally: StepTally, work: Callable[..., None], *arguments: Any) -> None:
        """Does some of a step's work, and puts its time and its ending in the step's report."""
        report = tally.report
        report.status = "running"
        started = perf_counter()
        try:
            work(*arguments)
        except Halted:
            report.status = "aborted"
            raise
        except Exception:
            report.status = "failed"
            self._blamed = self._blamed or tally
            raise
        finally:
            report.seconds += perf_counter() - started
            if report.status == "running":
                report.status = "succeeded"

    def _fail(self, error: StepError) -> None:
        step = ""
        if self._blamed:
            report = self._blamed.report
            step, report.message, report.detail = report.id, error.message, error.detail
        self.outcome.failure = Failure(step, error.message, error.detail, error.connection)

    def _summary(self, stopped: str) -> str:
        written: dict[str, int] = {}
        for tally in self.tallies.values():
            if tally.summary:
                written[tally.summary] = written.get(tally.summary, 0) + tally.written
        phrases = [_filled(summary, count) for summary, count in written.items()][:3]
        if set_aside := sum(report.set_aside for report in self.outcome.steps):
            phrases.append(f"Set {counted(set_aside)} aside")
        if not phrases:
            return stopped or f"Ran {counted(len(self._begun), 'step')}"
        *first, last = [phrases[0], *(phrase[0].lower() + phrase[1:] for phrase in phrases[1:])]
        return f"{', '.join(first)} and {last}" if first else last

    def _clean_up(self) -> None:
        """By now the run's ending is settled, and nothing that goes wrong here may change it."""
        chores: list[Callable[[], Any]] = [each.close for each in self.temporary]
        chores += [partial(opener.__exit__, None, None, None) for opener, _ in reversed(self._connections.values())]
        if self._keeper:
            chores.append(self._keeper.flush)
        for chore in chores:
            try:
                chore()
            except (Exception, Halted) as error:
                _log(error)


def _unexpected(error: Exception) -> StepError:
    _log(error)
    return StepError(f"Tickwell met an unexpected fault ({type(error).__name__}). The worker's log says where.")


def _log(error: BaseException) -> None:
    """Without the error's own text, which may quote a record or a secret."""
    logger.error("%s in a flow:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
