"""What the log knows a record by, from one run to the next. These are stored, so they must not change.

An identity is three digests of 16 hex digits: a key, the version of that key, and which of the records that were made
from that version this is. With no key the first is zeros, and the other two are the record as it was first read. So a
run's number or time, a value that is looked up, or a corrected Map, does not make it another record.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat, takewhile
from typing import NamedTuple

from console.flows.context import Context
from console.flows.failed_records.routes import RoutedStep
from console.flows.records.batches import Batch, Novelty
from console.flows.records.digests import digest
from console.flows.records.first_read import digests_of

WIDTH = 16
PACKED_BYTES = 3 * WIDTH // 2  # of one identity
NO_KEY = "0" * WIDTH
KEY, VERSION = slice(WIDTH), slice(WIDTH, 2 * WIDTH)


def identity(key: str, version: str, own: object = "") -> str:
    return key[KEY] + version[KEY] + (digest(own)[KEY] if own else NO_KEY)


def packed(identities: Iterable[str]) -> bytes:
    return bytes.fromhex("".join(identities))


def unpacked(data: bytes) -> list[str]:
    return data.hex(" ", PACKED_BYTES).split()


class Identified(NamedTuple):
    identities: Sequence[str]
    standings: Sequence[str] = ()  # empty if all are the last of their keys


class Identifier:
    """Identifies the records that one step is given."""

    def __init__(self, context: Context) -> None:
        self._route = context.route

    def of(self, context: Context, batch: Batch) -> Identified:
        """`batch` is some of the step's records, or with no source the loop's."""
        if any(batch.origins.memory_keys) and not all(batch.origins.memory_keys):
            return self._apart(context, batch)
        turns = [turn.digest() for turn in context.turns if turn.loop in self._repeating_loops]
        first_read = context.first_read if self._route.source else context.turns[-1].first_read
        keys = self._route.keys(batch) if self._route.step.record_key and self._route.source else ()
        if any(batch.origins.memory_keys):
            return self._remembered(batch, keys, turns)
        digests = digests_of(batch, first_read)
        if turns:
            digests = [digest([each, turns]) for each in digests]
        if any(keys):
            pairs = zip(keys, digests, strict=True)
            return Identified([identity(key, each) if key else NO_KEY + each for key, each in pairs])
        if context.row and (memory_keys := context.row.memory_keys(0)) and not self._is_read_outside_loop:
            _, key, version = memory_keys[-1]  # they were read for that version of the loop's record
            return Identified([identity(key, version[1:], each) for each in digests], version[0] * len(batch))
        return Identified([NO_KEY + each for each in digests])

    def _apart(self, context: Context, batch: Batch) -> Identified:
        """Only some came through `only_changed`. No identity may depend on which records share a batch."""
        kinds = list(map(bool, batch.origins.memory_keys))
        both = (self.of(context, batch.where([each == kind for each in kinds])) for kind in (False, True))
        pairs = [zip(each.identities, each.standings or repeat(Novelty.LAST), strict=False) for each in both]
        return Identified(*zip(*[next(pairs[kind]) for kind in kinds], strict=True))

    def _remembered(self, batch: Batch, keys: Sequence[str], turns: Sequence[str]) -> Identified:
        """`only_changed` has said what they are."""
        _, own_keys, versions = zip(*(each[-1] for each in batch.origins.memory_keys), strict=True)
        places = [NO_KEY] * len(batch)
        if self._expansions or turns:
            parts = zip(versions, batch.origins.parts or [""] * len(batch), strict=True)
            inner_first = ((version + part).split("/")[:0:-1] for version, part in parts)
            places = [digest([items[: self._expansions], turns])[KEY] for items in inner_first]
        chosen = [key or own for key, own in zip(keys, own_keys, strict=True)] if keys else own_keys
        each = zip(chosen, versions, places, strict=True)
        identities = [key[:WIDTH] + version[1 : WIDTH + 1] + place for key, version, place in each]
        return Identified(identities, [version[0] for version in versions])

    @cached_property
    def _expansions(self) -> int:
        """How many steps since `only_changed` have made several records of one."""
        return sum(step.multiplies for step in takewhile(lambda step: not step.keeps_memory, self._route.upstream))

    @cached_property
    def _is_read_outside_loop(self) -> bool:
        return not any(step.id in self._route.loops for step in self._route.upstream)

    @cached_property
    def _repeating_loops(self) -> set[str]:
        """The loops in each of whose turns the same records may be sent again."""
        route = self._route
        passed = {step.id for step in route.upstream}
        return {loop for loop in route.loops if loop not in passed and not self._shares_out(loop)}

    def _shares_out(self, loop: str) -> bool:
        """Whether a filter gives each turn its own records, which stay the same ones when the loop's record changes.

        Not if the turn may first delete what it wrote before.
        """
        route, routes = self._route, self._route.routes

        def picks(step: RoutedStep) -> bool:
            return step.type == "filter" and any(path[0] == loop for path in routes.uses(step))

        undoes = any(loop in routes[step.id].loops and route.step in routes[step.id].undone for step in routes.steps)
        return any(map(picks, route.upstream)) and not undoes
