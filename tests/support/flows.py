"""Runs flows with no database and no worker.

host = FakeHost(connections={"out": folder})
ran = run([{"id": "w", "type": "write_file", "from": "given", ...}], host, given=[{"id": 1}])
ran.outcome, ran.records("given"), ran.report("w"), ran.failure
"""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from console.common import exactjson
from console.common.times import EPOCH
from console.common.validation import parse
from console.flows.definition import Flow
from console.flows.deliveries.entries import NoDeliveries
from console.flows.errors import StepError
from console.flows.execution.interpreter import Interpreter
from console.flows.expressions.business_days import weekdays
from console.flows.failed_records.items import NoFailedRecords
from console.flows.host import FlowOutcome, Halted, RunFacts
from console.flows.program import compile_flow
from console.flows.records.batches import Batch, batched
from console.flows.step import Category, Step

NOW = datetime(2027, 1, 31, 9, 30, tzinfo=UTC)


@dataclass
class FakeMemory:
    writable: bool = True
    going_back: bool = False
    kept: dict = field(default_factory=lambda: defaultdict(dict))
    staged: dict = field(default_factory=lambda: defaultdict(dict))

    def recall(self, step, keys):
        return {key: self.kept[step][key] for key in keys if key in self.kept[step]}

    def remember(self, step, fingerprints):
        if self.writable:
            self.staged[step].update(fingerprints)

    def doubt(self, step, fingerprints, mark):
        pass

    def settle(self, succeeded):
        for step, fingerprints in self.staged.items() if succeeded else ():
            self.kept[step].update(fingerprints)
        self.staged.clear()


@dataclass
class FakeDeliveries(NoDeliveries):
    """It keeps no log, but only what a commit has for the memory."""

    host: "FakeHost"

    def write(self, changes):
        for step, fingerprints in changes.remembered.items():
            self.host.memory.kept[step].update(fingerprints)


@dataclass
class FakeControl:
    """Sleeps take no time. `halt()` may be called from any thread; `halt_after` halts at that many checks."""

    halt_after: int | None = None
    halted: bool = False
    checks: int = 0
    writes: int = 0
    slept: list = field(default_factory=list)
    cancels: list = field(default_factory=list)

    def halt(self):
        self.halted = True
        for cancel in list(self.cancels):
            cancel()

    def check(self):
        self.checks += 1
        if self.halted or (self.halt_after is not None and self.checks > self.halt_after):
            raise Halted

    def before_write(self):
        self.check()
        self.writes += 1

    def sleep(self, seconds):
        self.check()
        self.slept.append(seconds)

    @contextmanager
    def cancelling(self, cancel):
        self.cancels.append(cancel)
        try:
            if self.halted:
                raise Halted
            yield
        finally:
            self.cancels.remove(cancel)
            if self.halted:
                raise Halted


class FakeFailedRecords(NoFailedRecords):
    """It lists what is rejected, and gives none of it back to later runs."""

    def __init__(self):
        self.rejections, self.calls = [], 0

    def record(self, rejections):
        self.rejections += rejections
        self.calls += 1


@dataclass
class FakeHost:
    """`connections` holds, by code, an open connection or a function that returns a context manager for one."""

    connections: dict = field(default_factory=dict)
    parameters: dict = field(default_factory=dict)
    traces: bool = False
    run: RunFacts = field(default_factory=lambda: RunFacts(1, 1, NOW, NOW, EPOCH, EPOCH))
    memory: FakeMemory = field(default_factory=FakeMemory)
    control: FakeControl = field(default_factory=FakeControl)
    failed_records: FakeFailedRecords = field(default_factory=FakeFailedRecords)
    deliveries: NoDeliveries | None = None
    chunks: dict = field(default_factory=lambda: defaultdict(list))
    begun: list = field(default_factory=list)
    open: list = field(default_factory=list)

    def __post_init__(self):
        self.deliveries = self.deliveries or FakeDeliveries(self)

    @contextmanager
    def connect(self, code):
        if code not in self.connections:
            raise StepError(f"There is no connection called {code}.", connection=code)
        connection = self.connections[code]
        self.open.append(code)
        try:
            if callable(connection):
                with connection() as opened:
                    yield opened
            else:
                yield connection
        finally:
            self.open.remove(code)

    def open_days(self, year):
        return weekdays(year)

    def progress(self, steps):
        self.begun = [step.id for step in steps]

    def keep(self, step, kind, records):
        self.chunks[step, kind].append(records)

    def kept(self, step, kind):
        return [exactjson.decode(line) for chunk in self.chunks[step, kind] for line in chunk.split("\n") if line]

    def set_aside(self, step):
        """The records that a step has rejected, each with its cause."""
        own = [each for each in self.failed_records.rejections if each.step == step]
        return [exactjson.decode(each.record.json) | {"cause": each.detail or each.cause} for each in own]

    def settle(self, outcome):
        """Does what a worker does when a run ends, so that this host can serve the next one."""
        succeeded = not outcome.failure and not outcome.halted
        self.memory.settle(succeeded)
        if succeeded:
            self.parameters = {**self.parameters, **outcome.assigned}
        self.run = replace(self.run, id=self.run.id + 1, original_id=self.run.id + 1)


@dataclass
class Ran:
    outcome: FlowOutcome
    given: dict
    fields: dict

    @property
    def failure(self):
        return self.outcome.failure

    def report(self, step):
        return next(report for report in self.outcome.steps if report.id == step)

    def records(self, step):
        """What a step gave, over all turns of any loop. The run must have succeeded."""
        assert not self.failure, self.failure
        return self.given[step]


class _Given(Step):
    group = Category.READ
    gives_records = True

    items: Any

    def run(self, context):
        items = list(self.items)
        return context.collect(items if items and isinstance(items[0], Batch) else batched(items))


class _Watched(Interpreter):
    def __init__(self, program, host):
        super().__init__(program, host)
        self.given, self.fields = defaultdict(list), {}

    def perform(self, step, context):
        records = super().perform(step, context)
        if records is not None:
            self.given[step.id] += records
            self.fields[step.id] = records.fields
        return records


def flow_of(steps, parameters=()):
    return parse(Flow, {"name": "Test", "parameters": list(parameters), "steps": steps})


def run(steps, host=None, *, parameters=(), **sources):
    """Each further keyword is an earlier step of that id, which gives those records (dicts) or batches."""
    host = host or FakeHost()
    flow = flow_of(steps, parameters)
    stand_ins = [_Given(id=id, type="given", items=items) for id, items in sources.items()]
    interpreter = _Watched(compile_flow(flow.model_copy(update={"steps": [*stand_ins, *flow.steps]})), host)
    outcome = interpreter.run()
    outcome.steps = [report for report in outcome.steps if report.id not in sources]
    host.settle(outcome)
    assert not host.open
    return Ran(outcome, interpreter.given, interpreter.fields)
