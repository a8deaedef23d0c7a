"""Calls that are not safe to repeat, which go through the delivery log."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor

from console.flows.context import Context
from console.flows.deliveries.call_log import CallLog
from console.flows.deliveries.effect import Effect
from console.flows.deliveries.effect_log import EffectLog
from console.flows.deliveries.history import UNCHANGED
from console.flows.deliveries.index import Earlier
from console.flows.deliveries.log import unanswered
from console.flows.errors import Fate, StepError, UnknownOutcome
from console.flows.failed_records.items import Rejection
from console.flows.records.batches import Batch, joined
from console.flows.records.values import Record
from console.flows.web import Call, Doubtful, Unanswered, Unsettled, Web, WriteState
from console.flows.web.dispatch import TaskStage
from console.flows.web.record_calls import CallingStep, RecordCall, RecordCalls, place_of
from console.flows.web.refusals import PartlyRefused, PartlyTaken, Refused

_LIST_OF_RECORDS = re.compile(rb"\[\s*\{")


def call_once(step: CallingStep, context: Context, build: Callable[[], Call]) -> Sequence[Record]:
    """A step's one call, for the run or for a turn of a loop. Returns its reply, or the one that was stored.

    If it carries a file, the replies to earlier files of these records come first, since their jobs may yet fail.
    """
    context.count(0)
    log = EffectLog.of(context)
    if earlier := log.carried_before():
        context.already_delivered(len(earlier), "")
    if log.has_nothing_to_carry:
        return earlier
    web: Web = context.connect(step.connection)
    call = build()

    def send(effect: Effect) -> list[Record]:
        delivery = WriteState(effect.id, may_have_arrived=effect.has_begun)
        step.trace(context, call)
        try:
            reply = web.call(step.first_page(call)._replace(delivery=delivery), effect)
        finally:
            effect.may_have_left = delivery.may_have_arrived
        try:
            records = list(step.records_of(context, call, reply, 0))
        except StepError as error:
            is_for_several = not context.in_loop and bool(_LIST_OF_RECORDS.search(call.body))
            raise _after_arrival(error, is_for_several=is_for_several) from None
        context.wrote(len(records), "Sent a request to a web service")
        return records

    return [*earlier, *log.once(send, resumable=bool(web.idempotency_header))]


class LoggedCalls(RecordCalls):
    """An intent that is given no outcome here stays unknown."""

    def __init__(self, step: CallingStep, context: Context) -> None:
        super().__init__(step, context)
        self._log = CallLog.of(context)
        self._unsettled: StepError | None = None

    @property
    def _has_keys(self) -> bool:
        return bool(self.web.idempotency_header)

    def results(self) -> Iterator[tuple[Record, Batch, int]]:
        yield from super().results()
        if self._unsettled:  # its record was not set aside, so only a failure brings it back
            raise self._unsettled

    def close(self) -> None:
        for task in self.finish():
            if task.intent and task.stage is TaskStage.PREPARED:
                self._log.refused(task.intent)

    def tasks(self) -> Iterator[RecordCall]:
        """A key stands for one call, so a batch is sent again under it only when all its records have come again."""
        gathered: dict[str, list[tuple[Earlier, Batch]]] = defaultdict(list)
        for batch in self.context.batches(self.step.main_source, self.step.batch or 1):
            if not any(found := self._log.earlier(batch)):
                yield self.task_for(batch)
                continue
            for index, earlier in enumerate(found):
                if earlier and earlier.is_unknown and earlier.is_resumable and self._has_keys:
                    gathered[earlier.id].append((earlier, batch.slice(index, index + 1)))
                    if len(gathered[earlier.id]) == earlier.size:
                        yield self._resumed(gathered.pop(earlier.id))
                elif earlier:
                    yield from self._passed_over(earlier, batch.slice(index, index + 1))
            if not all(found):
                yield self.task_for(batch.where([not earlier for earlier in found]))
        for earlier, one in (pair for pairs in gathered.values() for pair in pairs):
            self.context.reject(one, 0, unanswered(earlier), fate=Fate.UNKNOWN, delivery=earlier.delivery)

    def _resumed(self, records: list[tuple[Earlier, Batch]]) -> RecordCall:
        task = self.task_for(joined([one for _, one in sorted(records, key=lambda pair: pair[0].place)]))
        task.intent = self._log.resume(records[0][0])
        task.delivery = WriteState(task.intent.id, may_have_arrived=True)
        return task

    def _passed_over(self, earlier: Earlier, one: Batch) -> Iterator[RecordCall]:
        self._log.pass_over([earlier])
        if not earlier.is_unknown and earlier is not UNCHANGED:
            yield RecordCall(one, stage=TaskStage.DONE, records=self._log.reply(earlier))
        else:
            self.context.progress.advance(1)

    def prepare(self, tasks: Sequence[RecordCall], background: Executor | None) -> None:
        """One commit, which also takes the outcomes so far."""
        super().prepare(tasks, background)
        new = [task for task in tasks if not task.intent]
        intents = self._log.intend([task.batch for task in new], resumable=self._has_keys)
        for task, intent in zip(new, intents, strict=True):
            task.intent, task.delivery = intent, WriteState(intent.id)
        self.context.outbox.flush_in(background) if background else self.context.outbox.flush()

    def await_prepared(self) -> None:
        self.context.outbox.await_flush()

    def settle(self, task: RecordCall) -> None:
        super().settle(task)
        assert task.intent
        assert task.delivery
        error = task.error
        if not error or isinstance(error, PartlyRefused):
            refused = list(error.errors) if isinstance(error, PartlyRefused) else ()
            self._log.delivered(task.intent, list(task.records), refused, keep=self.step.keep_fields)
        elif task.reply and isinstance(error, StepError):
            task.error = _after_arrival(error, is_for_several=len(task.batch) > 1)
            if not isinstance(task.error, UnknownOutcome):
                self._log.refused(task.intent)
        elif not task.delivery.may_have_arrived:
            self._log.refused(task.intent)

    def idle(self) -> None:
        self.context.outbox.flush()

    def list_unknown(self, task: RecordCall, error: StepError) -> list[Rejection] | None:
        if not (task.intent and isinstance(error, UnknownOutcome)):
            return None
        fate = Fate.NOT_ARRIVED if isinstance(error, Unsettled) else Fate.UNKNOWN
        if fate is Fate.UNKNOWN or self.step.sets_aside:
            return [
                self.context.reject(task.batch, index, error, fate=fate, delivery=task.intent.delivery(index))
                for index in range(len(task.batch))
            ]
        self._unsettled = self._unsettled or error.within(place_of(task.batch))
        return []


def _after_arrival(error: StepError, *, is_for_several: bool) -> StepError:
    """The service answered with a success. The call may be made again only if the reply surely refuses it all."""
    if not isinstance(error, Refused | Doubtful):
        return UnknownOutcome.after(error, "The request arrived, so it is not sent again.")
    if is_for_several or isinstance(error, PartlyTaken):
        return Unanswered.after(error, "It may have taken some of what was sent, so that is not sent again.")
    return error
