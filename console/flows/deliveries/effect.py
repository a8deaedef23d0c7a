"""A message, a commit or a file that is being made."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, count

from msgspec.structs import replace

from console.common import exactjson
from console.flows.context import Context
from console.flows.deliveries.entries import Intent
from console.flows.deliveries.identities import packed, unpacked
from console.flows.deliveries.index import Earlier
from console.flows.records.spill import Spill, SpillRef
from console.flows.records.values import Record

PART_SIZE = 50_000  # records in one row of the log
TURNS_AT_ONCE = 2000  # rows in one commit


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
        self.replaces: list[str] = []  # the effects that had an older version of its record
        self.replaces_turns: list[tuple[str, str, str]] = []  # likewise, for the records of a transaction's loop
        self._depth = len(context.turns)
        self._identities: list[str] = []
        self._spill: Spill | None = None
        self._parts: list[SpillRef] = []
        self._members: dict[str, Effect] = {}  # of a transaction, by step
        self._turns: list[Intent] = []  # the statements in a transaction's loops, which each have a reply
        self._earlier_turns: list[SpillRef] = []

    @property
    def has_records(self) -> bool:
        return bool(self._identities or self._members)

    def add(self, identities: Sequence[str], without: Collection[int] = ()) -> None:
        if without:
            identities = [each for position, each in enumerate(identities) if position not in without]
        if identities and len(self._identities) >= PART_SIZE:
            self._parts.append(self._put_away(packed(self._identities)))
            self._identities = []
        self._identities += identities

    def _put_away(self, thing: object) -> SpillRef:
        if not self._spill:  # it may outlast this turn of a loop
            self._spill = Spill()
            self._context.until_end(self._spill.close)
        return self._spill.put(thing)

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
        numbers = count(1)
        for effect in (self, *self._members.values()):
            for identities in effect._spilled():
                outbox.changes.intents.append(replace(effect.intent, identities=identities, part=next(numbers)))
                outbox.flush()
        for member in self._members.values():
            outbox.changes.intents.append(
                replace(member.intent, identities=packed(member._identities), part=next(numbers))
            )
        for turns in (self._spill.get(ref) for ref in self._earlier_turns if self._spill):
            outbox.changes.intents += [replace(turn, part=next(numbers)) for turn in turns]
            outbox.flush()
        outbox.changes.intents += [replace(turn, part=next(numbers)) for turn in self._turns]
        for held in outbox.carried.pop(self.intent.step, ()):
            carried = replace(held, id=self.id, part=next(numbers), is_resumable=self.intent.is_resumable)
            outbox.changes.intents.append(carried)
        outbox.changes.intents += [self.intent] if self._identities else []
        outbox.flush()

    def _spilled(self) -> Iterator[bytes]:
        return (self._spill.get(ref) for ref in self._parts if self._spill)

    def absorb(self, other: "Effect") -> None:
        """Makes a write within this transaction a part of it. They then have one id, and so one outcome."""
        outbox, step = self._context.outbox, other.intent.step
        if other.voided:  # at once, for the sake of the later steps. If it is rolled back, the next run does it again
            outbox.changes.voided += other.voided
            outbox.flush()
        plain = replace(self.intent, step=step, target=other.intent.target)
        reply = exactjson.encode(other.reply).decode() if other.reply else ""
        own, is_in_loop = replace(plain, about=other.intent.about, reply=reply), len(self._context.turns) > self._depth
        if step not in self._members:
            self._members[step] = Effect(self._context, plain if is_in_loop else own, is_resumed=False)
        if is_in_loop and reply:
            self._add_turn(replace(own, identities=packed(other._identities), rejections=()))
            self.replaces_turns += [(id, step, own.about) for id in other.replaces]
            return
        self.replaces += other.replaces
        for identities in chain(map(unpacked, other._spilled()), [other._identities]):
            self._members[step].add(identities)

    def _add_turn(self, turn: Intent) -> None:
        if len(self._turns) >= TURNS_AT_ONCE:
            self._earlier_turns.append(self._put_away(self._turns))
            self._turns = []
        self._turns.append(turn)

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
