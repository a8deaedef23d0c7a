"""The delivery log of a step that makes a call for some records each, with several under way."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from uuid import uuid4

from console.flows.context import Context
from console.flows.deliveries.entries import Intent
from console.flows.deliveries.identities import packed
from console.flows.deliveries.log import CUT_OFF, DeliveryLog
from console.flows.errors import Fate
from console.flows.records.batches import Batch, joined


class CallLog(DeliveryLog):
    """Ask what was sent `earlier`, `intend` the rest, and tell of each call that it was `delivered` or `refused`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ids = _ascending_uuids()

    def intend(self, calls: Sequence[Batch], *, resumable: bool = False) -> list[Intent]:
        """Do this only for calls that are about to leave, and flush before they do.

        They are `resumable` if the target knows each by its intent's id, so that it can safely be sent again.
        """
        fate = Fate.NOT_ARRIVED if resumable else Fate.UNKNOWN
        groups = ([call] for call in calls) if self._context.row else (list(some) for _, some in groupby(calls, _kind))
        intents = [intent for group in groups for intent in self._intents_for(group, fate)]
        self._outbox.changes.intents += intents
        return intents

    def _intents_for(self, calls: Sequence[Batch], fate: Fate) -> Iterator[Intent]:
        """Their records are described together, which takes a fraction of the time."""
        records, start = joined(calls), 0
        identities, rejections = self.identities(records), self._context.rejections(records, CUT_OFF, fate)
        for call in calls:
            own = slice(start, start + len(call))
            start = own.stop
            intent = Intent(next(self._ids), self._step.id, self._step.target, packed(identities[own]))
            intent.is_resumable, intent.rejections = fate == Fate.NOT_ARRIVED, rejections[own]
            intent.about = self._note_version(intent.id, identities[own], call)
            for position, rejection in enumerate(intent.rejections):
                rejection.delivery = intent.delivery(position)
            yield intent


def _kind(call: Batch) -> object:
    """Outside a loop, batches of one kind give their records the same identities whether joined or apart."""
    return bool(call.origins.numbers), any(call.origins.memory_keys)


def _ascending_uuids() -> Iterator[str]:
    """A random one and those that follow it, so that a commit writes one page of the log's index, not one for each."""
    while True:
        prefix = str(uuid4())[:-4]
        yield from (f"{prefix}{number:04x}" for number in range(0x10000))
