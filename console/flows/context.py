"""All that a step can see and do while it runs."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, TypeVar

from console.flows.errors import Fate, RecordError, StepError
from console.flows.execution.dataflow import StepLike
from console.flows.execution.state import Rejects, RunState, StepTally
from console.flows.records.batches import Batch
from console.flows.records.results import MAX_LISTED_BYTES, Result
from console.flows.records.spill import Spill
from console.flows.records.store import Records
from console.flows.records.values import Record

T = TypeVar("T")


class Context:
    """Made afresh each time that a step runs. Templates take it, to find the names that are in scope."""

    def __init__(
        self, run: RunState, step: StepLike, tally: StepTally, names: dict[str, Any], row: Batch | None
    ) -> None:
        self._run = run
        self.step_id = step.id
        self._tally = tally
        self.run, self.control, self.memory = run.host.run, run.host.control, run.host.memory
        self.flow, self.outcome, self.bound_zones = run.flow, run.outcome, run.bound_zones
        self.limit = run.limit  # in a dry run, how many records a step need give. None in a real run
        self.in_loop = run.loops > 0
        self.state = tally.state  # this step's own, which lasts from one turn of a loop to the next
        self.names = names
        self.row = row
        self.result = Result()
        self.counted = False
        self.traced = False
        self.rejects = Rejects(self.memory) if step.sets_aside else None
        if self.rejects:
            run.temporary.append(self.rejects)

    def connect(self, code: str) -> Any:
        """The open connection. It is opened once for the run, shared by its steps, and closed at the end."""
        return self._run.connect(code)

    def at_end(self, work: Callable[[], None]) -> None:
        """Runs `work` at the end of the run, if every step has succeeded. If it raises, this step fails."""
        self._run.finalizers.append((self._tally, work))

    # Records in and out

    def source(self, name: str) -> Records:
        """The records that a field of kind SOURCE names."""
        id, _, rejected = name.partition(".")
        result: Result = self.names[id]
        return (result.rejected or Result()).records if rejected else result.records

    def is_partial(self, name: str) -> bool:
        """Whether Try has left out some of that source's records."""
        result: Result = self.names[name.partition(".")[0]]
        return result.partial

    def batches(self, name: str, size: int | None = None) -> Iterator[Batch]:
        """A source's batches, checking for cancellation before each."""
        for batch in self.source(name).batches(size):
            self.control.check()
            yield batch

    def collect(self, batches: Iterable[Batch], fields: Iterable[str] = ()) -> Records:
        """Stores what a step gives. Pass a generator: a dry run closes it as soon as it has enough."""
        records = Records(fields)
        self._run.temporary.append(records)
        try:
            for batch in batches:
                self.control.check()
                records.add(batch if self.limit is None else batch.slice(0, self.limit - records.count))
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

    # Bad records

    def reject(self, batch: Batch, index: int, error: StepError, *, fate: Fate = Fate.REFUSED) -> None:
        """Sets that record aside if the step says `on_error: set_aside`. Otherwise raises, naming the record."""
        error = error.within(batch.place(index))
        if self.rejects is None:
            raise error from None
        record = self.rejects.add(batch.slice(index, index + 1), error.detail or error.message)
        self.rejects.forget(batch.memory_keys(index) + (self.row.memory_keys(0) if self.row else ()))
        self._tally.report.set_aside += 1
        self._run.recorder.set_aside(self.step_id, record)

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

    def run_steps(self, steps: Sequence[StepLike]) -> None:
        self._run.run_steps(steps, self.names, self.row)

    def run_turn(self, steps: Sequence[StepLike], one: Batch) -> None:
        """One turn of a loop, on a batch of one record."""
        self.count(1)
        self._run.run_turn(self.step_id, steps, self.names, one)
