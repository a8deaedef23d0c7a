"""One step's side of the delivery log.

The intent to send is committed first, and then the outcome. An intent that is left with no outcome is unknown, and is
listed under Failed records when its run ends.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Self

from console.common import exactjson
from console.flows.context import Context
from console.flows.deliveries.deletions import Deletions
from console.flows.deliveries.entries import Arrival, Intent
from console.flows.deliveries.history import index_of, recall
from console.flows.deliveries.identities import KEY, NO_KEY, Identified, Identifier
from console.flows.deliveries.index import Earlier
from console.flows.errors import StepError
from console.flows.records.batches import Batch
from console.flows.records.digests import digest
from console.flows.records.first_read import FirstRead
from console.flows.records.values import Record

CUT_OFF = StepError("Its run ended before there was an answer, so it may or may not have arrived.")


class DeliveryLog:
    """What a `CallLog` and an `EffectLog` share. A step has one or the other.

    It lasts from one turn of a loop to the next. Only one thread may use it at a time.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._outbox, self._route = context, context.outbox, context.route
        self._step = step = self._route.step
        self._identifier = Identifier(context)
        self._replacing: dict[str, list[str]] = {}  # by intent, the effects that had its record's older version
        self._resumed: set[str] = set()
        self._has_source = False
        self._index = index_of(context, step)
        self._deletions = Deletions(context) if self._index else None

    @classmethod
    def of(cls, context: Context) -> Self:
        """Call it once, each time that the step runs."""
        log: Self = context.state.get("log") or context.state.setdefault("log", cls(context))
        log._begin(context)
        return log

    def _begin(self, context: Context) -> None:
        self._context, context.outbox.step = context, context.step_id
        context.outbox.replies[context.step_id] = {}
        if self._index and self._step.record_key and (source := self._route.source):
            self._index.note_order(each for batch in context.batches(source) for each in self.identities(batch))

    # What earlier runs did

    def identities(self, batch: Batch) -> Sequence[str]:
        return self._identifier.of(self._context, batch).identities

    def earlier(self, batch: Batch) -> list[Earlier | None]:
        """For each record, how an earlier run sent it. Ask once for each, in order, since equal records are counted."""
        if not (self._index or batch.origins.memory_keys or self._context.row):
            return [None] * len(batch)
        return self.recall(self._identifier.of(self._context, batch))

    def recall(self, records: Identified) -> list[Earlier | None]:
        deleted_in = partial(self._deletions.last_run, self._context) if self._deletions else None
        return recall(self._context, self._index, records, deleted_in)

    def is_unknown(self, identity: str) -> bool:
        return bool(self._index and self._index.is_unknown(identity))

    def pass_over(self, found: Iterable[Earlier | None]) -> None:
        """Reports the records that are not sent."""
        found = list(filter(None, found))
        if self._context.transaction and (unsure := next((each for each in found if each and each.is_unknown), None)):
            raise unanswered(unsure)  # the rest of a transaction can't go without them
        for run, count in Counter(each.run for each in found if each and not each.is_unknown).items():
            self._context.already_delivered(count, already_line(run))
        if unknown := [each.delivery for each in found if each and each.is_unknown]:
            self._context.hold_back(unknown)

    def reply(self, earlier: Earlier) -> list[Record]:
        """It is given once, however many records the effect had."""
        if (text := self._index.take_reply(earlier) if self._index else "") is None:
            raise StepError(
                f"Run {earlier.run} delivered this, but the reply, which later steps need, is no longer kept. "
                "To send it again, submit the integration with Reprocess."
            )
        return exactjson.decode(text or "[]")  # type: ignore[no-any-return]

    def not_met(self) -> list[Earlier]:
        """What earlier runs delivered that this one has not come across."""
        return self._index.untaken() if self._index else []

    # What this run does

    def resume(self, earlier: Earlier) -> Intent:
        """For sending an unknown again, under its idempotency key. Flush before it leaves."""
        self._resumed.add(earlier.id)
        self._outbox.changes.resent.append(earlier.id)
        return Intent(earlier.id, self._step.id, self._step.target, b"")

    def delivered(
        self, intent: Intent, reply: Sequence[Record] = (), without: Collection[int] = (), *, keep: bool = False
    ) -> None:
        """`without` are the positions of any records that were refused, though others were taken.

        The reply is stored only if a later step may use it, or with `keep`.
        """
        is_needed = reply and (keep or self._route.is_used)
        outcome = Arrival(intent.id, exactjson.encode(reply).decode() if is_needed else "", list(without))
        self._outbox.changes.outcomes.append(outcome)
        if intent.id in self._resumed:
            self._context.arrived(intent.id)
        self._outbox.changes.dropped += self._replacing.pop(intent.id, ())

    def refused(self, intent: Intent) -> None:
        """It did not arrive, or never left. That tells nothing of an earlier try under the same key."""
        if intent.id not in self._resumed:
            self._outbox.changes.dropped.append(intent.id)

    def _note_version(self, id: str, identities: Sequence[str], one: Batch) -> str:
        """A record with no key is taken for a newer version of the only one that began with the same value, once the
        source no longer has that one. Returns the digest of that value.
        """
        if len(identities) != 1 or not identities[0].startswith(NO_KEY):
            return ""
        about = digest(next(iter(one.records()[0].values()), None))[KEY]
        first_read = self._context.first_read if self._route.source else self._context.turns[-1].first_read
        if self._index and first_read and len(self._route.loops) <= self._route.takes_turn and id not in self._resumed:
            read_now = (NO_KEY + each for each in first_read.all())
            self._replacing[id] = self._index.replaced(about, read_now) if self._has_read(first_read) else []
        return about

    def _has_read(self, first_read: FirstRead) -> bool:
        """A Retry reads no source, and so can't tell what that no longer has."""
        self._has_source = self._has_source or any(first_read.all())
        return self._has_source


def already_line(run: int) -> str:
    return f"{{count}} {{were}} already delivered by {run_named(run)}."


def run_named(run: int) -> str:
    return f"run {run}" if run else "an earlier run"


def unanswered(earlier: Earlier) -> StepError:
    return StepError(
        f"It is not known whether what run {earlier.run} sent arrived, so it was not sent again. "
        "Say whether it did, under Failed records."
    )
