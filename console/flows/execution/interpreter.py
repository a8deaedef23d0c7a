"""Runs a program's steps, once."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from console.common.wording import counted
from console.flows.context import Context
from console.flows.errors import StepError, Stopped
from console.flows.execution.dataflow import Dataflow
from console.flows.execution.payloads import SAMPLE_RECORDS, Direction
from console.flows.execution.state import RunState, StepTally, with_count
from console.flows.expressions.syntax import BadExpression
from console.flows.expressions.watermarks import HANDS_OVER, check_ahead, own_names
from console.flows.host import Failure, FlowOutcome, Halted, Host, StepReport
from console.flows.records.batches import Batch
from console.flows.records.results import Result
from console.flows.records.store import Records
from console.flows.step import Step

logger = logging.getLogger(__name__)


class Interpreter(RunState):
    def __init__(self, flow: Dataflow[Step], host: Host) -> None:
        super().__init__(flow, host)
        self._begun: dict[str, StepReport] = {}
        self._blamed: StepTally | None = None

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
        defaults = {name: parameter.default for name, parameter in self.flow.parameters.items()}
        names = own_names(self.host.run, defaults | dict(self.host.parameters), self.flow.from_records)
        summary = ""
        try:
            self.run_steps([step for step, depth in self.flow.outline if not depth], names, None)
        except Stopped as stop:
            summary = stop.summary
        if self._recorder:
            self._recorder.flush()  # before files are archived, lest the records set aside be kept nowhere
        for tally, work in self.finalizers:
            self._tracked(tally, work)
        self.outcome.summary = self._summary(summary)

    def run_steps(self, steps: Sequence[Step], names: dict[str, Any], row: Batch | None) -> None:
        names = dict(names)
        for step in steps:
            self.host.control.check()
            tally = self.tallies[step.id]
            handover = self.flow.handovers.get(step.id)
            seen = names | {HANDS_OVER: True} if handover and handover.directly else names
            context = Context(self, step, tally, seen, row)
            self._begun[step.id] = tally.report
            self._tracked(tally, self._run_step, step, context)
            names[step.id] = context.result

    def run_turn(self, loop_id: str, steps: Sequence[Step], names: dict[str, Any], one: Batch) -> None:
        before = len(self.temporary)
        records = Records(one.known)
        records.add(one)
        self.loops += 1
        try:
            self.run_steps(steps, {**names, loop_id: Result.of(records)}, one)
        except StepError as error:
            raise error.within(f"{one.place(0)} of the loop “{loop_id}”") from None
        finally:
            self.loops -= 1
        while len(self.temporary) > before:
            self.temporary.pop().close()

    def perform(self, step: Step, context: Context) -> Records | None:
        return step.run(context)

    def _run_step(self, step: Step, context: Context) -> None:
        self.host.progress(list(self._begun.values()))
        traces = self.host.traces
        sources = [context.source(name) for name in self.flow.sources.get(step.id, ())] if traces else []
        for source in sources:
            self._sample(step, "received", source)
        if handover := self.flow.handovers.get(step.id):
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
        if self.recorder.wants(step.id, direction):
            self.recorder.sample(step.id, direction, records.head(SAMPLE_RECORDS))

    def _tracked(self, tally: StepTally, work: Callable[..., None], *arguments: Any) -> None:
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
        phrases = [with_count(summary, count) for summary, count in written.items()][:3]
        if set_aside := sum(report.set_aside for report in self.outcome.steps):
            phrases.append(f"Set {counted(set_aside)} aside")
        if not phrases:
            return stopped or f"Ran {counted(len(self._begun), 'step')}"
        *first, last = [phrases[0], *(phrase[0].lower() + phrase[1:] for phrase in phrases[1:])]
        return f"{', '.join(first)} and {last}" if first else last

    def _clean_up(self) -> None:
        """By now the run's ending is settled, and nothing that goes wrong here may change it."""
        cleanups: list[Callable[[], Any]] = [each.close for each in self.temporary]
        cleanups += [partial(opener.__exit__, None, None, None) for opener, _ in reversed(self._connections.values())]
        if self._recorder:
            cleanups.append(self._recorder.flush)
        for cleanup in cleanups:
            try:
                cleanup()
            except (Exception, Halted) as error:
                _log(error)


def _unexpected(error: Exception) -> StepError:
    _log(error)
    return StepError(f"Tickwell met an unexpected fault ({type(error).__name__}). The worker's log says where.")


def _log(error: BaseException) -> None:
    """Without the error's own text, which may quote a record or a secret."""
    logger.error("%s in a flow:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
