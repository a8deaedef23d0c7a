"""An `http` step's calls for its records: what is made of each reply, and of each failure."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Protocol

from console.flows.context import Context
from console.flows.deliveries.entries import Intent
from console.flows.errors import Fate, RecordError, StepError, UnknownOutcome
from console.flows.failed_records.items import Rejection
from console.flows.host import Control, Halted
from console.flows.records.batches import Batch
from console.flows.records.values import Record
from console.flows.web import Call, Doubtful, Reply, Unavailable, Web, WriteState
from console.flows.web.dispatch import CallTask, Dispatcher, TaskStage
from console.flows.web.merging import IfDifferent, merged
from console.flows.web.refusals import PartlyRefused, Refused

DRY_RUN_CALLS = 5
MAX_DOUBTS = 5  # calls in a row that fail in a way that may be the server's fault
SENT = "Sent {records} to a web service"


class CallingStep(Protocol):
    @property
    def connection(self) -> str: ...

    @property
    def batch(self) -> int | None: ...

    @property
    def keep_fields(self) -> bool: ...

    @property
    def if_different(self) -> IfDifferent: ...

    @property
    def main_source(self) -> str: ...

    @property
    def writes(self) -> bool: ...

    @property
    def sets_aside(self) -> bool: ...

    @property
    def calls_at_once(self) -> int: ...

    def call_for(self, context: Context, batch: Batch) -> Call: ...

    def address_of(self, call: Call) -> Hashable: ...

    def first_page(self, call: Call) -> Call: ...

    def trace(self, context: Context, call: Call) -> None: ...

    def records_of(self, context: Context, call: Call, reply: Reply, batch_size: int) -> Iterator[Record]: ...

    def keeps_unmatched(self, context: Context, one: Batch) -> bool: ...


@dataclass(eq=False, slots=True)
class RecordCall(CallTask):
    batch: Batch
    call: Call = field(default_factory=Call)
    intent: Intent | None = None  # if it is logged
    delivery: WriteState | None = None
    reply: Reply | None = None
    records: Iterable[Record] = ()
    given: int = 0  # how many of those have been passed on


class RecordCalls(Dispatcher[RecordCall]):
    """A fault that may be the server's is blamed on the record only while other records get through, or if
    that record has failed before.
    """

    def __init__(self, step: CallingStep, context: Context) -> None:
        super().__init__(step.calls_at_once, context.control)
        self.step, self.context = step, context
        self._doubts: list[StepError] = []
        self._any_passed = self._blames_server = False

    @cached_property
    def web(self) -> Web:
        return self.context.connect(self.step.connection)  # type: ignore[no-any-return]

    def results(self) -> Iterator[tuple[Record, Batch, int]]:
        """Each with the records that its call was for, and its place among that call's results."""
        total = self.context.source(self.step.main_source).count
        for task in self.context.progress.through(self.in_order(self.tasks()), total, lambda task: len(task.batch)):
            try:
                yield from self._results_of(task)
            except StepError as error:
                self._set_aside_or_fail(task, error)
            else:
                self._doubts, self._any_passed = [], True
                if self.step.keep_fields and not task.given and self.step.keeps_unmatched(self.context, task.batch):
                    yield task.batch.records()[0], task.batch, 0
        if self._blames_server and not self._any_passed:
            raise self._doubts[0].within("No call succeeded")

    def close(self) -> None:
        for task in self.finish():
            self._note_doubt(task)

    def tasks(self) -> Iterator[RecordCall]:
        context, source, size = self.context, self.step.main_source, self.step.batch or 1
        if context.limit and context.source(source).count > DRY_RUN_CALLS * size:
            context.result.partial = True
        return map(self.task_for, islice(context.batches(source, size), context.limit and DRY_RUN_CALLS))

    def task_for(self, batch: Batch) -> RecordCall:
        try:
            call = self.step.call_for(self.context, batch)
        except StepError as error:
            return RecordCall(batch, stage=TaskStage.DONE, error=error)
        return RecordCall(batch, call, address=self.step.address_of(call), size=len(call.body))

    def prepare(self, tasks: Sequence[RecordCall], background: Executor | None) -> None:
        self._call = self.web.call  # only the step's own thread may open a connection
        for task in tasks if self.step.writes else ():
            task.delivery = task.delivery or WriteState()

    def perform(self, task: RecordCall, control: Control) -> None:
        call = self.step.first_page(task.call)
        task.reply = self._call(call._replace(delivery=task.delivery) if task.delivery else call, control)
        task.size += len(task.reply.text)

    def settle(self, task: RecordCall) -> None:
        """The reply to a read waits for its turn, since it may have any number of pages."""
        self.step.trace(self.context, task.call)
        if not task.reply:
            return
        step = self.step
        batch_size = len(task.batch) if step.batch and step.writes else 0
        task.records = step.records_of(self.context, task.call, task.reply, batch_size)
        if not step.writes:
            return
        try:
            task.records = list(task.records)
        except PartlyRefused as refusal:
            task.records, task.error = refusal.accepted, refusal
            self.context.wrote(len(task.batch) - len(refusal.errors), SENT)
        except (Exception, Halted) as error:
            task.error = error
        else:
            self.context.wrote(len(task.batch), SENT)

    def await_prepared(self) -> None: ...

    def idle(self) -> None: ...

    def list_unknown(self, task: RecordCall, error: StepError) -> list[Rejection] | None:
        """Lists the call's records if they may have arrived and must not simply be sent again. None if not so."""
        return None

    def _results_of(self, task: RecordCall) -> Iterator[tuple[Record, Batch, int]]:
        step, batch = self.step, task.batch
        if task.error and not isinstance(task.error, PartlyRefused):
            raise task.error
        for position, record in enumerate(task.records):
            task.given += 1
            yield merged(batch.records()[0], record, step.if_different) if step.keep_fields else record, batch, position
        if task.error:
            raise task.error

    def _set_aside_or_fail(self, task: RecordCall, error: StepError) -> None:
        if isinstance(error, PartlyRefused):
            self._doubts, self._any_passed = [], True
            for index, fault in error.errors.items():
                self.context.reject(task.batch, index, fault)
            return
        goes_on = isinstance(error, RecordError) or (isinstance(error, Unavailable) and not task.given)
        listed = self.list_unknown(task, error)
        if listed is None and (goes_on := goes_on and self.step.sets_aside):
            fate = Fate.NOT_ARRIVED if isinstance(error, Unavailable | UnknownOutcome) else Fate.REFUSED
            listed = [self.context.reject(task.batch, index, error, fate=fate) for index in range(len(task.batch))]
        is_no_news = listed and all(each.was_replayed or (each.item and isinstance(error, Doubtful)) for each in listed)
        if isinstance(error, Unavailable) or (isinstance(error, Doubtful) and not is_no_news):
            self._doubts.append(error)
            self._blames_server |= not is_no_news
        if not goes_on or len(self._doubts) == MAX_DOUBTS:
            self._note_doubt(task)
            raise error.within(place_of(task.batch)) from None

    def _note_doubt(self, task: RecordCall) -> None:
        """For a call whose records the step has no chance to set aside."""
        if task.delivery and leaves_doubt(task.delivery, task.error):
            self.context.doubt()


def leaves_doubt(delivery: WriteState, error: BaseException | None) -> bool:
    """Whether a write that has failed may have taken effect all the same."""
    return bool(error) and delivery.may_have_arrived and not isinstance(error, Refused)


def place_of(batch: Batch) -> str:
    return batch.place(0) + (f" and the {len(batch) - 1:,} after it" if len(batch) > 1 else "")
