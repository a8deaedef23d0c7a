"""The state of one run, which the interpreter shares with each step's Context."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any

from msgspec import Struct

from console.common.wording import counted
from console.flows.deliveries.entries import Outbox
from console.flows.errors import UnknownOutcome
from console.flows.execution.dataflow import Dataflow
from console.flows.execution.payloads import PayloadRecorder
from console.flows.failed_records.ledger import Ledger
from console.flows.failed_records.routes import Routes
from console.flows.host import FlowOutcome, Host, Memory, StepReport
from console.flows.records.batches import Batch, MemoryKeys, Objects, free_name, joined
from console.flows.records.first_read import FirstRead, digests_of
from console.flows.records.portions import BATCH_BYTES, BATCH_SIZE
from console.flows.records.spill import Spill
from console.flows.records.store import Records
from console.flows.records.values import clipped
from console.flows.tables.reading import OpenTables

MAX_REPORT_LENGTH = 20_000


@dataclass(slots=True)
class StepTally:
    """All that one step has done in a run, over every turn of the loops around it."""

    report: StepReport
    written: int = 0
    summary: str = ""
    state: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # by the line of the report that shows them

    def say(self, message: str, detail: str) -> None:
        report = self.report
        if detail or report.detail:
            report.detail = _added(report.detail or report.message, detail or message)
        if message not in report.message.split("\n"):
            report.message = _added(report.message, message)

    def say_count(self, line: str, count: int) -> None:
        before = self.counts.get(line, 0)
        self.counts[line] = before + count
        old, new = with_count(line, before), with_count(line, before + count)
        report = self.report
        if before:
            report.message, report.detail = (
                "\n".join(new if said == old else said for said in text.split("\n"))
                for text in (report.message, report.detail)
            )
        elif count:
            self.say(new, "")


def with_count(phrase: str, count: int) -> str:
    s, were = ("", "was") if count == 1 else ("s", "were")
    return phrase.format(records=counted(count), count=f"{count:,}", s=s, were=were)


def _added(said: str, line: str) -> str:
    return said if len(said) > MAX_REPORT_LENGTH else clipped(f"{said}\n{line}" if said else line, MAX_REPORT_LENGTH)


class LoopTurn(Struct, frozen=True):
    loop: str
    row: Batch
    first_read: FirstRead | None

    def digest(self) -> str:
        return digests_of(self.row, self.first_read)[0]


class RunState(ABC):
    limit: int | None = None

    def __init__(self, flow: Dataflow[Any], host: Host) -> None:
        self.flow = flow
        self.host = host
        self.tallies = {
            step.id: StepTally(StepReport(step.id, step.type, "skipped", depth, step.name))
            for step, depth in flow.outline
        }
        self.outcome = FlowOutcome([tally.report for tally in self.tallies.values()])
        self.turns: list[LoopTurn] = []  # of the loops that it is in, outermost first
        self.transaction: Any = None  # the `Effect` of the one that it is in
        self.unsure: StepTally | None = None  # a step that sets nothing aside, but has met an unknown outcome
        self.bound_zones: dict[str, tzinfo] = {}  # by parameter, the zone of the database it was given to as a time
        self.temporary: list[Records | Spill | Rejects] = []
        self.lasting = ExitStack()  # what outlasts the turn of a loop
        self.finalizers: list[tuple[StepTally, Callable[[], None]]] = []
        self._recorder: PayloadRecorder | None = None
        self._connections: dict[str, tuple[AbstractContextManager[Any], Any]] = {}

    @property
    def recorder(self) -> PayloadRecorder:
        self._recorder = self._recorder or PayloadRecorder(self.host)
        return self._recorder

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.flow)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.host.failed_records)

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(self.host.deliveries)

    @cached_property
    def tables(self) -> OpenTables:
        self.lasting.callback((tables := OpenTables(self.host)).close)
        return tables

    def connect(self, code: str) -> Any:
        if code not in self._connections:
            opener = self.host.connect(code)
            self._connections[code] = opener, opener.__enter__()
        return self._connections[code][1]

    def release(self, kept: int) -> None:
        """Clears away what is temporary, but for that many of the earliest."""
        while len(self.temporary) > kept:
            self.temporary.pop().close()

    @contextmanager
    def atomically(self, effect: Any, inner: Sequence[Any]) -> Iterator[None]:
        """If the block fails, what those steps wrote in it is taken out of their counts."""
        tallies = [self.tallies[step.id] for step in inner if step.writes]
        before = [(tally.written, tally.report.records, tally.report.wrote, tally.summary) for tally in tallies]
        self.transaction = effect
        try:
            yield
        except BaseException as error:
            for tally, earlier in zip(tallies, before, strict=True):
                fate = "in doubt" if isinstance(error, UnknownOutcome) else "undone"
                tally.say_count(f"{{records}} {{were}} {fate}, with the transaction.", tally.written - earlier[0])
                tally.written, tally.report.records, tally.report.wrote, tally.summary = earlier
            raise
        finally:
            self.transaction = None

    @abstractmethod
    def run_steps(self, steps: Sequence[Any], names: dict[str, Any], row: Batch | None) -> dict[str, Any]:
        """Returns the names, with those of the steps added."""

    @abstractmethod
    def run_turn(self, turn: LoopTurn, steps: Sequence[Any], names: dict[str, Any]) -> None: ...


class Rejects:
    """The records that a step has set aside, each with its cause: STEP.rejected."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._records = Records()
        self._waiting: list[Batch] = []
        self._waiting_bytes = 0
        self._unsent: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, one: Batch, cause: str) -> None:
        record = dict(one.records()[0])
        record[free_name("cause", one.known, record)] = cause
        self._waiting.append(Objects([record], one.origins))
        self._waiting_bytes += self._waiting[-1].weight
        if len(self._waiting) >= BATCH_SIZE or self._waiting_bytes >= BATCH_BYTES:
            self.records()

    def forget(self, memory_keys: MemoryKeys) -> None:
        """A record that was set aside was not sent, so `only_changed` must not hold it back next time."""
        for step, key, _ in memory_keys:
            if step:
                self._unsent[step][key] = ""

    def records(self) -> Records:
        """Also flushes what is buffered, so it must be called when the step ends."""
        while self._unsent:
            self._memory.remember(*self._unsent.popitem())
        if self._waiting:
            self._records.add(joined(self._waiting))
            self._waiting, self._waiting_bytes = [], 0
        return self._records

    def close(self) -> None:
        self._records.close()
