"""A message, a commit or a file that is being made."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager

from msgspec.structs import replace

from console.flows.context import Context
from console.flows.deliveries.entries import Intent
from console.flows.deliveries.identities import packed
from console.flows.deliveries.index import Earlier
from console.flows.records.spill import Spill, SpillRef
from console.flows.records.values import Record

PART_SIZE = 50_000  # records in one row of the log


class Effect:
    """Give it to the connection as its `Control`. The intent is then committed at the last moment before anything
    leaves, so that a fault before that leaves no doubt.
    """

    def __init__(self, context: Context, intent: Intent, *, is_resumed: bool) -> None:
        self._context, self._control = context, context.control
        self.intent, self.id = intent, intent.id
        self.has_begun = self.may_have_left = is_resumed
        self.reply: Sequence[Record] = ()
        self.without: Collection[int] = ()  # as for `DeliveryLog.delivered`
        self.voided: Sequence[str] = ()  # the steps whose earlier deliveries it undoes
        self.unknown: Earlier | None = None  # one that may have had records which this leaves out
        self.latest: Earlier | None = None  # the last that did have some
        self._identities: list[str] = []
        self._spill: Spill | None = None
        self._parts: list[SpillRef] = []

    @property
    def has_records(self) -> bool:
        return bool(self._identities)

    def add(self, identities: Sequence[str], without: Collection[int] = ()) -> None:
        if without:
            identities = [each for position, each in enumerate(identities) if position not in without]
        if identities and len(self._identities) >= PART_SIZE:
            self._spill = self._spill or self._context.spill()
            self._parts.append(self._spill.put(packed(self._identities)))
            self._identities = []
        self._identities += identities

    def passed_over(self, found: Iterable[Earlier | None]) -> None:
        for earlier in filter(None, found):
            if earlier.is_unknown:
                self.unknown = earlier
            elif not self.latest or earlier.run > self.latest.run:
                self.latest = earlier

    def begin(self) -> None:
        """Commits the intent."""
        if self.has_begun or not self.has_records:
            return
        self.has_begun, outbox = True, self._context.outbox
        outbox.changes.voided += self.voided
        self.intent.identities = packed(self._identities)
        for part, ref in enumerate(self._parts, 1):
            assert self._spill
            outbox.changes.intents.append(replace(self.intent, identities=self._spill.get(ref), part=part))
            outbox.flush()
        outbox.changes.intents.append(self.intent)
        outbox.flush()

    def before_write(self) -> None:
        self.begin()
        self._control.before_write()  # only now, since the commit may have waited long for the database
        self.may_have_left = True

    def check(self) -> None:
        self._control.check()

    def sleep(self, seconds: float) -> None:
        self._control.sleep(seconds)

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        return self._control.cancelling(cancel)
