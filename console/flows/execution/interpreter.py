"""Runs a program's steps, once."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

from console.common import half_characters
from console.common.wording import counted
from console.flows.context import Context
from console.flows.deliveries.effect_log import EffectLog
from console.flows.deliveries.history import spare_unmet
from console.flows.errors import RecordError, StepError, Stopped, TurnEnded, UnknownOutcome
from console.flows.execution.dataflow import Dataflow
from console.flows.execution.payloads import SAMPLE_RECORDS, Direction
from console.flows.execution.state import LoopTurn, RunState, StepTally, with_count
from console.flows.expressions.business_days import CALENDAR, BusinessCalendar
from console.flows.expressions.decimal_marks import COMMA_FIELDS
from console.flows.expressions.syntax import BadExpression
from console.flows.expressions.watermarks import HANDS_OVER, check_ahead, own_names
from console.flows.failed_records.replay import RecordReplay, replays
from console.flows.failed_records.screening import screened
from console.flows.host import Failure, FlowOutcome, Halted, Host, RunFacts, StepReport
from console.flows.records.batches import Batch
from console.flows.records.files import File
from console.flows.records.first_read import FirstRead
from console.flows.records.results import Result
from console.flows.records.store import Records
from console.flows.step import Category, Step
from console.flows.tables.reading import TABLES
from console.flows.uploads import fetched, no_file

OUT_OF_MEMORY = (
    "It needed more memory than a run may use. Take fewer or smaller records at a time, or ask an administrator to "
    "raise TICKWELL_RUN_MEMORY_MB."
)

logger = logging.getLogger(__name__)


class Interpreter(RunState):
    def __init__(self, flow: Dataflow[Step], host: Host) -> None:
        super().__init__(flow, host)
        self._begun: dict[str, StepReport] = {}
        self._blamed: StepTally | None = None
        self._has_items = self._has_ended = False
        self._replay: RecordReplay | None = None
        self._uploads: dict[str, File] = {}

    def run(self) -> FlowOutcome:
        try:
            self._run()
        except Halted:
            self.outcome.halted = True
        except BadExpression as error:  # in a version from before the check that refuses it
            self._fail(StepError(str(error)))
        except MemoryError as error:
            traceback.clear_frames(error.__traceback__)  # which frees enough to clean up with
            self._fail(StepError(OUT_OF_MEMORY))
        except Exception as error:
            self._fail(error if isinstance(error, StepError) else _unexpected(error))
        finally:
            self._clean_up()
        return self.outcome

    def _run(self) -> None:
        is_retry = self.host.failed_records.is_retry
        self._has_items = self.host.failed_records.exist and bool(self.ledger.known)
        summary = "None of the records was still open" if is_retry else ""
        try:
            if not is_retry:
                self._run_from_top(self.host.run)
        except Stopped as stop:
            summary = stop.summary
        for replay in replays(self) if self._has_items else ():
            summary = "" if is_retry else summary
            self._run_replay(replay, may_fail=is_retry)
        if "ledger" in vars(self):
            self.ledger.flush()  # before files are archived, lest the records set aside be kept nowhere
        self._has_ended = True
        if self.unsure:
            self._tracked(self.unsure, _fail_for_unknown, self.unsure.report.set_aside + self.unsure.report.held_back)
        if self.host.memory.writable and not is_retry and (keeper := self._first_keeping_records()):
            spare_unmet(Context(self, keeper, self.tallies[keeper.id], {}, None))
        for tally, work in self.finalizers:
            self._tracked(tally, work)
        self.outcome.summary = self._summary(summary)

    def _first_keeping_records(self) -> Step | None:
        return next((step for step in self.flow.steps if step.keeps_memory and step.record_key), None)

    def _run_from_top(self, facts: RunFacts) -> None:
        defaults = {name: parameter.default for name, parameter in self.flow.parameters.items()}
        names = own_names(facts, defaults | dict(self.host.parameters), self.flow.from_records)
        names[CALENDAR] = BusinessCalendar(self.host.open_days)
        if self.flow.tables:
            names[TABLES] = self.tables
        self.run_steps([step for step, depth in self.flow.outline if not depth], names, None)

    def _run_replay(self, replay: RecordReplay, *, may_fail: bool) -> None:
        """Records that are offered again change no parameter, and their faults don't fail the run's own work."""
        assigned, self._replay = dict(self.outcome.assigned), replay
        counts = {id: self.tallies[id].report.records for id in replay.route.needed}
        try:
            self._run_from_top(replay.facts(self.host.run))
            if not replay.has_written:
                self.ledger.postpone(replay.ids)
        except Stopped:
            self.ledger.postpone(replay.ids)
        except StepError as error:
            self.ledger.postpone(replay.ids)
            if may_fail:
                raise
            error = error.within("Failed records could not be offered again")
            self.tallies[replay.route.step.id].say(error.message, error.detail)
            replay.report_postponed()
            self._forgive()
        finally:
            self.outcome.assigned, self._replay = assigned, None
        for id, count in counts.items():
            self.tallies[id].report.records = count

    def _forgive(self) -> None:
        """The run goes on after a step's failure."""
        self._blamed = None
        for report in self.outcome.steps:
            report.status = "succeeded" if report.status == "failed" else report.status

    def run_steps(self, steps: Sequence[Step], names: dict[str, Any], row: Batch | None) -> dict[str, Any]:
        names = dict(names)
        for step in steps:
            if self._replay and not self._replay.includes(step):
                names |= {each.id: self._replay.stand_in(each) for each in (step, *self.routes.inside(step))}
                continue
            self.host.control.check()
            tally = self.tallies[step.id]
            handover = self.flow.handovers.get(step.id)
            seen = names | {HANDS_OVER: True} if handover and handover.directly else names
            if (commas := self.flow.comma_fields.get(step.id, ())) or COMMA_FIELDS in seen:
                seen = seen | {COMMA_FIELDS: commas}
            context = Context(self, step, tally, self._replay.seen_by(step, seen) if self._replay else seen, row)
            self._begun[step.id], tally.report.progress = tally.report, context.progress
            self._tracked(tally, self._run_step, step, context)
            if step.shows_inner:
                names |= context.names
            names[step.id] = context.result
        return names

    def run_turn(self, turn: LoopTurn, steps: Sequence[Step], names: dict[str, Any]) -> None:
        before = len(self.temporary)
        own = Result.of(Records.of_one(turn.row), turn.first_read)
        self.turns.append(turn)
        try:
            self.run_steps(steps, {**names, turn.loop: own}, turn.row)
        except TurnEnded:
            if self._blamed:  # a step within a transaction, which has set the turn's record aside
                self._forgive()
        except StepError as error:
            raise error.within(f"{turn.row.place(0)} of the loop “{self.flow.label_of(turn.loop)}”") from None
        finally:
            self.turns.pop()
        self.release(before)

    def _perform_with_items(self, step: Step, context: Context) -> Records | None:
        perform = partial(self.perform, step, context)
        try:
            if self._replay and self._replay.leads(step):
                return self._replay.perform(step, context, perform)
            if self._has_items and step.id in self.ledger.steps:
                return screened(self, step.id, context, perform, offers=not self._replay)
            return perform()
        except RecordError as error:
            if step.main_source or step.rejects_own_rows:
                raise
            context.reject_whole(error)
        finally:
            if context.rejects:
                rejected = context.rejects.records()
                rejected.whole = context.source(step.main_source) if step.main_source else None
                context.result.sides["rejected"] = Result.of(rejected, context.first_read)

    def perform(self, step: Step, context: Context) -> Records | None:
        if "file" in step.offers and hasattr(step, "make_again"):  # `hasattr` is slow on a model that lacks it
            self.outbox.made[step.id] = context.having(), None
        if "outbox" in vars(self) and self.outbox.made and step.target and not step.main_source and context.route.files:
            return EffectLog.of(context).carry(partial(step.run, context))
        return step.run(context)

    def _run_step(self, step: Step, context: Context) -> None:
        self.host.progress(list(self._begun.values()))
        if "outbox" in vars(self) and step.id != self.outbox.step and step.group in (Category.READ, Category.WRITE):
            self.outbox.flush()
        for name in self.flow.uploads.get(step.id, ()):
            context.names["params"][name] = self._upload(name)
        for use in self.flow.tables.get(step.id, ()):
            self.tallies[step.id].report.tables[use.code] = self.tables[use.code].revision.number
        traces = self.host.traces
        sources = [context.source(name) for name in self.flow.sources.get(step.id, ())] if traces else []
        for source in sources:
            self._sample(step, "received", source)
        if handover := self.flow.handovers.get(step.id):
            check_ahead(handover.clocks, context.names)
        given = self._perform_with_items(step, context)
        if "outbox" in vars(self) and not self.turns:
            self.outbox.flush()
        if given is not None:
            if not context.counted:
                context.count(given.count)
            context.result.count, context.result.given = given.count, given
            if context.keeps_numbers or step.group is Category.SHAPE:
                given.sources = list(map(context.source, self.flow.sources.get(step.id, ())))
            if step.keeps_fields:
                given.whole = context.source(step.main_source)
            if step.rejects_own_rows and (rejected := context.result.sides.get("rejected")):
                rejected.records.whole = given  # whose decimal marks are theirs too
            turn = self.turns[-1].digest if self.turns else None
            if not context.result.first_read:
                context.result.first_read = context.first_read if context.keeps_numbers else FirstRead(given, turn)
        for name in step.sides:
            side, counts = context.result.side(name), self.tallies[step.id].report.sides
            side.count = side.records.count
            counts[name] = counts.get(name, 0) + side.count
        if traces and not context.traced:
            wrote_all = sources and step.writes and context.result.count == sources[0].count
            if sent := sources[0] if given is None and wrote_all else given:
                self._sample(step, "sent", sent)

    def _upload(self, parameter: str) -> File:
        """Fetched by the first step that needs it, so that a retry of failed records may well do without it."""
        if parameter not in self._uploads:
            if not (value := self.host.parameters.get(parameter)):
                raise no_file(parameter)
            self._uploads[parameter] = fetched(value, partial(self.host.uploaded, parameter))
        return self._uploads[parameter]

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
            report.status, report.in_doubt = "aborted", True
            raise
        except Exception as error:
            report.status = "failed"
            report.in_doubt |= isinstance(error, UnknownOutcome) or not isinstance(error, StepError)
            self._blamed = self._blamed or tally
            raise
        finally:
            report.progress = None
            report.seconds += perf_counter() - started
            if report.status == "running":
                report.status = "succeeded"

    def _fail(self, error: StepError) -> None:
        step = ""
        if self._blamed:
            report = self._blamed.report
            step, report.message, report.detail = report.id, error.message, error.detail
            report.missing = error.missing
            for line, count in self._blamed.counts.items() if report.already_delivered else ():
                if count:
                    self._blamed.say(with_count(line, count), "")
        self.outcome.failure = Failure(step, error.message, error.detail, error.connection)

    def _summary(self, stopped: str) -> str:
        written: dict[str, int] = {}
        for tally in self.tallies.values():
            if tally.summary:
                written[tally.summary] = written.get(tally.summary, 0) + tally.written
        phrases = [with_count(summary, count) for summary, count in written.items()][:3]
        if set_aside := sum(report.set_aside for report in self.outcome.steps):
            phrases.append(f"Set {counted(set_aside)} aside")
        elif not (stopped or any(written.values())) and self._found_nothing_new():
            return f"Nothing new: {phrases[0][0].lower()}{phrases[0][1:]}" if phrases else "Nothing new"
        if not phrases:
            return stopped or f"Ran {counted(len(self._begun), 'step')}"
        *first, last = [phrases[0], *(phrase[0].lower() + phrase[1:] for phrase in phrases[1:])]
        return f"{', '.join(first)} and {last}" if first else last

    def _found_nothing_new(self) -> bool:
        """Whether it has steps that pass on only what is new, and none of them passed anything on."""
        reports = [self._begun[step.id] for step in self.flow.steps if step.keeps_memory and step.id in self._begun]
        return bool(reports) and not any(report.records or report.held_back for report in reports)

    def _clean_up(self) -> None:
        """By now the run's ending is settled, and nothing that goes wrong here may change it."""
        cleanups: list[Callable[[], Any]] = [self.outbox.flush] if "outbox" in vars(self) else []
        cleanups += [self.lasting.close, *(each.close for each in self.temporary)]
        cleanups += [partial(opener.__exit__, None, None, None) for opener, _ in reversed(self._connections.values())]
        if self._recorder:
            cleanups.append(self._recorder.flush)
        if "ledger" in vars(self):
            cleanups.append(self._conclude)
        for cleanup in cleanups:
            try:
                cleanup()
            except (Exception, Halted) as error:
                _log(error)

    def _conclude(self) -> None:
        """A run that fails later has still delivered the records whose steps had all ended."""
        succeeded = not (self.outcome.failure or self.outcome.halted)

        def is_done(id: str) -> bool:
            if self._has_ended or id not in self.tallies:
                return self._has_ended
            steps = [*self.routes[id].fed, *self.routes[id].needed]
            return all(self.tallies[each].report.status == "succeeded" for each in steps)

        self.ledger.conclude(is_done, remembers=succeeded and self.host.memory.writable)


def _fail_for_unknown(count: int) -> None:
    raise StepError(
        f"It is not known whether {counted(count)} arrived, so nothing is sent again until someone decides under "
        "Failed records. All other records went on."
    )


def _unexpected(error: Exception) -> StepError:
    if half_characters.is_cause_of(error):
        return StepError(half_characters.CAUSE)
    _log(error)
    return StepError(f"Tickwell met an unexpected fault ({type(error).__name__}). The worker's log says where.")


def _log(error: BaseException) -> None:
    """Without the error's own text, which may quote a record or a secret."""
    logger.error("%s in a flow:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
