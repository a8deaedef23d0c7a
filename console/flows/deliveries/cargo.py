"""The records in the files that a step packs, uploads or attaches, where those records come only once.

Each such step keeps its own account of them, in the same effects as its deliveries. If it has sent some before, the
files are made again for it alone, from the rest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

from console.flows.context import Context
from console.flows.deliveries.entries import Intent
from console.flows.deliveries.history import filed_as, index_of, recall
from console.flows.deliveries.identities import KEY, NO_KEY, WIDTH, Identified, Identifier, packed, unpacked
from console.flows.deliveries.index import Earlier
from console.flows.deliveries.remainder import can_be_divided, narrow
from console.flows.records.digests import digest
from console.flows.records.results import Result
from console.flows.records.store import Records

UNSENT = ""


class _Batch(NamedTuple):
    identities: bytes
    effects: Sequence[str]  # for each record, the one that had it, or UNSENT


class Cargo:
    """Made afresh each time that the step runs."""

    def __init__(self, context: Context) -> None:
        self._context, self._names = context, context.names
        self.in_full = context.having()  # it goes on seeing all the records
        made = ((step, context.outbox.made.get(step.id)) for step in context.route.files)
        self._made = {step.id: each for step, each in made if each and each[0].result is context.names.get(step.id)}
        self.earlier: dict[str, Earlier] = {}  # by id, the effects that had some of the records
        self.delivered: Counter[int] = Counter()  # how many records, by run
        self.resuming: Earlier | None = None  # the one whose records are loaded
        self.is_loaded = False
        self._batches = {
            id: list(self._sort(maker, records))
            for id, (maker, records) in self._made.items()
            if records and can_be_divided(maker.route)
        }

    @property
    def unknown(self) -> list[Earlier]:
        return [each for each in self.earlier.values() if each.is_unknown]

    @property
    def is_spent(self) -> bool:
        """Whether earlier effects had all that the files hold."""
        written = (maker.route for maker, records in self._made.values() if records)
        comes_once = all(any(step.keeps_memory for step in route.upstream) for route in written)
        return bool(self.earlier) and not self.is_loaded and comes_once

    @property
    def names_in_log(self) -> list[str]:
        route = self._context.route
        return [filed_as(route.step, file)[0] for file in route.files]

    def still_binding(self, found: list[Earlier | None], *, is_for_turn: bool) -> list[Earlier | None]:
        """Of the step's earlier effects for the same work, those that stand in the way of sending what is loaded."""
        if self.resuming:
            return [self.resuming]
        if not (self.is_loaded and (self.earlier or (is_for_turn and all(found)))):
            return found
        return [each if each and each.is_unknown and each.id not in self.earlier else None for each in found]

    def _sort(self, maker: Context, records: Records) -> Iterator[_Batch]:
        index, identifier = index_of(self._context, self._context.route.step, maker.route.step), Identifier(maker)
        turns = [turn.digest() for turn in self._context.turns if turn.loop not in maker.route.loops]
        maker = maker.having()
        maker.turns = self._context.turns[: len(maker.route.loops)]
        for batch in records.batches():
            maker.control.check()
            identities, standings = identifier.of(maker, batch)
            identities = [_in_turn(each, turns) for each in identities] if turns else identities
            found = recall(self._context, index, Identified(identities, standings))
            self.earlier.update((each.id, each) for each in found if each)
            self.delivered.update(each.run for each in found if each and not each.is_unknown)
            yield _Batch(packed(identities), [(each.id or NO_KEY) if each else UNSENT for each in found])

    def load(self, resuming: Earlier | None = None) -> None:
        """Makes the step see files of the unsent records, or of those that are to go again under that effect's key."""
        context, outbox, effect = self._context, self._context.outbox, resuming.id if resuming else UNSENT
        wanted = {
            id: [bytes(each == effect for each in batch.effects) for batch in batches]
            for id, batches in self._batches.items()
        }
        parts = [
            Intent("", *filed_as(context.route.step, context.route.routes.by_id[id]), packed(identities))
            for id, batches in self._batches.items()
            for batch, flags in zip(batches, wanted[id], strict=True)
            if (identities := list(compress(unpacked(batch.identities), flags)))
        ]
        self.resuming, self.is_loaded = resuming, bool(parts)
        outbox.carried[context.step_id] = [] if resuming else parts
        outbox.has_remade |= bool(self.earlier)
        if outbox.has_remade:  # if only by another step, which may have packed what this one sends
            context.names = self._remade(wanted)

    def _remade(self, wanted: dict[str, list[bytes]]) -> dict[str, Any]:
        """The names in scope. A file that is made from the same records, such as one of their totals, follows suit."""
        route, names = self._context.route, self._names
        followers = [route.step, *(each for each in route.files if each.id not in wanted)]
        makers = {id: maker.aside() for id, (maker, _) in self._made.items()}
        for id, flags in wanted.items():
            makers[id].names = names
            narrow(makers[id], self._made[id][1], flags, followers)
            names = makers[id].names
        for id, maker in makers.items():
            source, records = maker.route.source.partition(".")[0], self._made[id][1]
            if records and id not in wanted:
                is_same = names.get(source) is self._names.get(source)
                maker.input = Result.of(records, maker.first_read) if is_same else None
            maker.names = names
            maker.route.step.make_again(maker)
            names = names | {id: maker.result}
        return names


def _in_turn(identity: str, turns: Sequence[str]) -> str:
    """A file that is made once may be delivered in each turn of a loop, and each of those is a target of its own."""
    if identity.startswith(NO_KEY):
        return NO_KEY + digest([identity, turns])
    return digest([identity[KEY], turns])[KEY] + identity[WIDTH:]
