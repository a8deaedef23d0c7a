"""All that a step can see and do while it runs."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from time import time
from typing import Any, NoReturn, TypeVar

from msgspec.structs import replace

from console.flows.deliveries.entries import Outbox
from console.flows.errors import Fate, RecordError, StepError, TurnEnded
from console.flows.execution.state import LoopTurn, Rejects, RunState, StepTally
from console.flows.failed_records.items import Rejection
from console.flows.failed_records.rejecting import last_versions, rejections_of, whole_rejection
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.progress import Progress
from console.flows.records.batches import Batch
from console.flows.records.first_read import FirstRead
from console.flows.records.results import MAX_LISTED_BYTES, Result
from console.flows.records.spill import Spill
from console.flows.records.store import Records
from console.flows.records.values import Record
from console.flows.tables.reading import OpenTables

T = TypeVar("T")

HELD_BACK = "Held back {records} that may have arrived already. Decide under Failed records."


class Context:
    """Made afresh each time that a step runs. Templates take it, to find the names that are in scope."""

    def __init__(
        self, run: RunState, step: RoutedStep, tally: StepTally, names: dict[str, Any], row: Batch | None
    ) -> None:
        self._run = run
        self._step, self.step_id = step, step.id
        self._tally = tally
        self.run, self.control, self.memory = run.host.run, run.host.control, run.host.memory
        self.flow, self.outcome, self.bound_zones = run.flow, run.outcome, run.bound_zones
        self.limit = run.limit  # in a dry run, how many records a step need give. None in a real run
        self.turns, self.in_loop = run.turns, bool(run.turns)
        self.state = tally.state  # this step's own, which lasts from one turn of a loop to the next
        self.names = names
        self.row = row
        self.input: Result | None = None  # takes the place of its main source, when items add or hold back records
        self.result = Result()
        self.progress = Progress(time())
        self.keeps_numbers = False  # the records that it gives were numbered by an earlier step
        self._last_versions: dict[str, str] | None = None
        self._kept: int | None = None  # how much of what is temporary came before its inner steps
        self.counted = False
        self.traced = False
        self.rejects = Rejects(self.memory) if step.sets_aside else None
        if self.rejects:
            run.temporary.append(self.rejects)

    def connect(self, code: str) -> Any:
        """The open connection. It is opened once for the run, shared by its steps, and closed at the end."""
        return self._run.connect(code)

    @property
    def tables(self) -> OpenTables:
        return self._run.tables

    def at_end(self, work: Callable[[], None]) -> None:
        """Runs `work` at the end of the run, if every step has succeeded. If it raises, this step fails."""
        self._run.finalizers.append((self._tally, work))

    def until_end(self, close: Callable[[], None]) -> None:
        """For what is kept in `state`: calls `close` at the end of the run, whatever becomes of it."""
        self._run.lasting.callback(close)

    @property
    def route(self) -> Route:
        return self._run.routes[self.step_id]

    # Records in and out

    def source(self, name: str) -> Records:
        """The records that a field of kind SOURCE names."""
        return self._result(name).records

    def _result(self, name: str) -> Result:
        if self.input and name == self._step.main_source:
            return self.input
        id, _, side = name.partition(".")
        result: Result = self.names[id]
        return result.side(side) if side else result

    @property
    def first_read(self) -> FirstRead | None:
        """What the numbers of the records that it is given lead back to."""
        source = self._step.main_source
        return self._result(source).first_read if source or self.input else None

    def first_read_of(self, name: str) -> FirstRead | None:
        return self._result(name).first_read

    def side(self, name: str) -> Records | None:
        """Where to add the records of one of the step's `sides`. None if no step would use them."""
        if self.limit is None and not self.flow.mentions(f"{self.step_id}.{name}"):
            return None
        [source] = self._step.feeders(name)
        self._run.temporary.append(records := Records(self.source(source).fields, whole=self.source(source)))
        self.result.sides[name] = Result.of(records, self.first_read_of(source))
        return records

    def is_partial(self, name: str) -> bool:
        """Whether Try has left out some of that source's records."""
        result: Result = self.names[name.partition(".")[0]]
        return result.partial

    def batches(self, name: str, size: int | None = None) -> Iterator[Batch]:
        """A source's batches, checking for cancellation before each."""
        records = self.source(name)
        for batch in self.progress.through(records.batches(size), records.count):
            self.control.check()
            yield batch

    def collect(self, batches: Iterable[Batch], fields: Iterable[str] = ()) -> Records:
        """Stores what a step gives. Pass a generator: a dry run closes it as soon as it has enough."""
        records = Records(fields)
        self._run.temporary.append(records)
        try:
            for batch in batches:
                self.control.check()
                self.keeps_numbers = self.keeps_numbers or bool(batch.origins.numbers)
                records.add(batch if self.limit is None else batch.slice(0, self.limit - records.count))
                self.progress.given = records.count
                if self.limit and (records.count == self.limit or records.spilled_bytes > MAX_LISTED_BYTES):
                    self.result.partial = True
                    break
        finally:
            if isinstance(batches, Generator):
                batches.close()
        return records

    def spill(self) -> Spill:
        """Scratch space, which is cleared up by itself."""
        self._run.temporary.append(spill := Spill())
        return spill

    def having(self, row: Batch | None = None, **names: Any) -> "Context":
        """This context for templates, with a batch of one record as `row`, or with the step's `record_names`."""
        context = copy(self)
        context.row = row or self.row
        context.names = {**self.names, **names} if names else self.names
        return context

    def aside(self) -> "Context":
        """This context for doing some of the step's work again, with a result of its own and no report."""
        context = copy(self)
        context.result, context._tally = Result(), StepTally(copy(self._tally.report))
        return context

    # Bad records

    def reject(
        self, batch: Batch, index: int, error: StepError, *, fate: Fate = Fate.REFUSED, delivery: str = ""
    ) -> Rejection:
        """Sets that record aside if the step says `on_error: set_aside`, or if it may have arrived. Otherwise raises,
        naming the record. `delivery` is its entry in the delivery log.
        """
        named = error.within(batch.place(index))
        if self.rejects is None and fate != Fate.UNKNOWN:
            raise named from None
        rejection = self._list(self.rejection(batch, index, error, fate, delivery))
        if self.rejects:
            self.rejects.add(batch.slice(index, index + 1), named.detail or named.message)
            if rejection.is_forgotten:
                self.rejects.forget(batch.memory_keys(index) + (self.row.memory_keys(0) if self.row else ()))
        return rejection

    def reject_whole(self, error: StepError, fate: Fate = Fate.REFUSED, *, delivery: str = "") -> NoReturn:
        """For a step with no source. In a loop it rejects the loop's record, and ends that turn. Otherwise the step
        fails, and an unknown outcome is listed.
        """
        if self.row and self.route.takes_turn and (self.rejects or fate == Fate.UNKNOWN):
            self.reject(self.row, 0, error, fate=fate, delivery=delivery)
            raise TurnEnded
        if fate == Fate.UNKNOWN:
            self._list(self.rejection(None, 0, error, fate, delivery))
        raise error from None

    def rejection(self, batch: Batch | None, index: int, error: StepError, fate: Fate, delivery: str = "") -> Rejection:
        """How that record would be listed. With no batch, it is the loop's record, or stands for the whole run."""
        if batch := batch or (self.row if self.route.takes_turn else None):
            [rejection] = self.rejections(batch if len(batch) == 1 else batch.slice(index, index + 1), error, fate)
        else:
            rejection = whole_rejection(self._run, self.step_id, error, fate, delivery)
        rejection.delivery = delivery
        return rejection

    def rejections(self, batch: Batch, error: StepError, fate: Fate) -> list[Rejection]:
        return rejections_of(self._run, self.step_id, batch, self.first_read, error, fate)

    def _list(self, rejection: Rejection) -> Rejection:
        ledger = self._run.ledger
        was_unknown = rejection.item and ledger.known[rejection.item].state == "unknown"
        if not (self.rejects or was_unknown):
            self._run.unsure = self._run.unsure or self._tally
        ledger.add(self._placed(rejection))
        self._tally.report.set_aside += 1
        return rejection

    def list_apart(self, batch: Batch, error: StepError, deliveries: Sequence[str]) -> None:
        """Lists each record of an effect whose outcome is unknown, in the place of the item for all of it."""
        rejections = self.rejections(batch, error, Fate.UNKNOWN)
        for rejection, delivery in zip(rejections, deliveries, strict=True):
            rejection.delivery = delivery
        self._run.ledger.divide(map(self._placed, rejections))

    def _placed(self, rejection: Rejection) -> Rejection:
        if self._is_overtaken(rejection):
            rejection.is_offered, rejection.place = False, replace(rejection.place, is_overtaken=True)
        return rejection

    def _is_overtaken(self, rejection: Rejection) -> bool:
        """Whether a later record of this run has its key, and would be undone if this one were sent after it."""
        route = self.route
        has_own_key = route.step.record_key or not rejection.place.version  # the parts of a record share its version
        if not (route.source and has_own_key) or rejection.key == rejection.digest:
            return False
        if self._last_versions is None:
            self._last_versions = last_versions(route, self.batches(route.source), self.first_read)
        return self._last_versions.get(rejection.key, rejection.digest) != rejection.digest

    def attempt(self, batch: Batch, work: Callable[[Batch], T]) -> Iterator[tuple[Batch, T]]:
        """Gives the batch with what `work` made of it. On a RecordError the batch is halved, again and again, until
        the records to blame are found and rejected; so `work` must have no side effect when it raises.
        """
        try:
            result = work(batch)
        except RecordError as error:
            if len(batch) == 1:
                self.reject(batch, 0, error)
                return
        else:
            yield batch, result
            return
        self.control.check()
        middle = len(batch) // 2
        yield from self.attempt(batch.slice(0, middle), work)
        yield from self.attempt(batch.slice(middle, len(batch)), work)

    def attempt_all(self, source: str, work: Callable[[Batch], T]) -> Iterator[tuple[Batch, T]]:
        for batch in self.batches(source):
            yield from self.attempt(batch, work)

    # For the delivery log

    @property
    def outbox(self) -> Outbox:
        return self._run.outbox

    @property
    def held_deliveries(self) -> Collection[str]:
        """Those whose records never reach the step, since their items hold them back."""
        return self._run.ledger.held_deliveries

    def already_delivered(self, count: int, line: str) -> None:
        """To later steps they count as the step's own, so that those do what they would have done at first."""
        self.count(0)
        self.result.count += count
        self._tally.report.already_delivered += count
        self.say_count(count, line)

    def arrived(self, delivery: str) -> None:
        self._run.ledger.arrived(delivery)

    def hold_back(self, deliveries: Sequence[str]) -> None:
        """For records that are not sent, since the outcome of those deliveries is unknown."""
        self._run.ledger.held_by_log([*deliveries, *{each.partition(":")[0] for each in deliveries}])
        self._tally.report.held_back += len(deliveries)
        self.say_count(len(deliveries), HELD_BACK)

    # Reporting

    def count(self, count: int) -> None:
        """Adds to the step's count of records. One that never does is credited with those that it gives."""
        self.counted = True
        self.result.count += count
        self._tally.report.records = (self._tally.report.records or 0) + count

    def wrote(self, count: int, summary: str = "") -> None:
        """Counts records that reached the outside. `summary` is for the run's first sentence, and may hold {records}
        ("42 records") or {count} and {s}, for the whole run's count: "Wrote {records} to a file". No record values.
        """
        self.count(count)
        self._tally.report.wrote = True
        self._tally.written += count
        self._tally.summary = summary or self._tally.summary

    def doubt(self) -> None:
        """More may have arrived than the step has counted. For a write that is safe to repeat, and so has no log."""
        self._tally.report.in_doubt = True

    def say(self, message: str = "", *, detail: str = "") -> None:
        """Adds a line to the step's report. `message` is for everyone, so record values go only in `detail`."""
        self._tally.say(message, detail)

    def say_count(self, count: int, line: str) -> None:
        """Keeps one line up to date over all batches and turns, unless it counts none. Write it like `summary`."""
        self._tally.say_count(line, count)

    def skip(self, why: str) -> None:
        self._tally.report.status = "skipped"
        self.say(why)

    def offer(self, **parts: Any) -> None:
        """Sets the parts that the step declares in `offers`."""
        self.result.offered.update(parts)

    def trace(self, sent: Record) -> None:
        """Adds to the sample of what the step sent, for one that sends something other than records. No secrets."""
        if self._run.host.traces:
            self.traced = True
            self._run.recorder.sample(self.step_id, "sent", [sent])

    # Inner steps

    def run_steps(self, steps: Sequence[RoutedStep]) -> None:
        """Templates can then use them."""
        self.names = self._run.run_steps(steps, self.names, self.row)

    def run_afresh(self, steps: Sequence[RoutedStep]) -> None:
        """As `run_steps`, once what they gave the last time has been cleared away."""
        if self._kept is None:
            self._kept = len(self._run.temporary)
        self._run.release(self._kept)
        self.run_steps(steps)

    def atomically(self, effect: Any) -> AbstractContextManager[None]:
        """What the inner steps write in the block becomes a part of that `Effect`."""
        return self._run.atomically(effect, self.route.routes.inside(self._step))

    @property
    def transaction(self) -> Any:
        """The `Effect` of the transaction that the step is in, if it is in one."""
        return self._run.transaction

    def run_turn(self, steps: Sequence[RoutedStep], one: Batch) -> None:
        """One turn of a loop, on a batch of one record."""
        self.count(1)
        self._run.run_turn(LoopTurn(self.step_id, one, self.first_read), steps, self.names)
