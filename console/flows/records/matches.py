"""The records that a lookup looks in: which of them a key gets, and which are left unused."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import Literal

from console.flows.records.batches import Batch, Column
from console.flows.records.key_index import KeyIndex
from console.flows.records.packing import Row, Unpack, pack_rows
from console.flows.records.portions import BATCH_BYTES, VALUE_BYTES
from console.flows.records.results import MAX_LISTED, MAX_LISTED_BYTES
from console.flows.records.spill import Spill
from console.flows.records.values import canonical

IfSeveral = Literal["fail", "first", "last", "all"]
Found = Sequence[int] | None  # the positions of a record's matches. None if they conflict, or are too many

AT_HAND_BYTES = 6_000_000
IN_MEMORY_BYTES = 10_000_000  # more than other steps keep, since these are read one by one, in any order

_END = -1
_OVERHEAD = 130  # what Python spends on a match, beyond its values


class Matches:
    """The records with one key form a linked list, which is known by the position of the first to have that key.

    Keys and values go to disk when they are many. What stays in memory is 29 bytes for each record.
    """

    def __init__(self, key_size: int, fields: Sequence[str], if_several: IfSeveral, *, once: bool) -> None:
        self.fields = fields
        self.index = KeyIndex(key_size)
        self.used = bytearray()  # by position
        self._if_several, self._once = if_several, once
        self._values = Spill(IN_MEMORY_BYTES)
        self._overhead = _OVERHEAD + VALUE_BYTES * len(fields)
        self._at_hand: list[Row] = []  # the same, unpacked, for as long as they are few
        self._unpackers: list[Unpack] = []  # by position
        self._starts = array("q", [0])  # of each record's values there, and of those that would come next
        self._heads, self._tails, self._next = (array("i") for _ in range(3))
        self._largest = 0  # of the records' values, in bytes
        self._has_repeats = False
        self._differ: dict[Sequence[int], bool] = {}

    def add(self, batch: Batch, keys: Iterable[Column]) -> None:
        positions = range(len(self.used), len(self.used) + len(batch))
        columns = list(map(batch.column, self.fields))
        values = list(zip(*columns, strict=True)) or [()] * len(batch)
        packed, unpack = pack_rows(values, columns)
        self._unpackers += [unpack] * len(batch)
        start, _ = self._values.write(b"".join(packed))
        if self._values.size + self._overhead * positions.stop <= AT_HAND_BYTES:
            self._at_hand += values
        sizes = list(map(len, packed))
        self._starts[-1:] = array("q", accumulate(sizes, initial=start))
        self._largest = max(self._largest, *sizes)
        self.used += bytes(len(batch))
        self._heads.extend(positions)
        self._tails.extend(positions)
        self._next.extend([_END] * len(batch))
        for position, first in self.index.add(keys, positions):
            self._has_repeats = True
            if self._if_several == "last":
                self._next[position], self._heads[first] = self._heads[first], position
            else:
                self._next[self._tails[first]] = self._tails[first] = position

    def take(self, columns: Iterable[Column]) -> Iterator[list[Found]]:
        """For each key in those columns its matches, which then count as used. A batch's weight comes at a time."""
        each = self.index.find(columns)
        are_light = len(each) * (self._largest + self._overhead) <= BATCH_BYTES
        if are_light and not (self._has_repeats or self._once) and max(map(len, each)) <= 1:  # as is usual
            for position in chain.from_iterable(each):
                self.used[position] = 1
            yield list(each)
            return
        take, starts = self._pair_off if self._once else self._share, self._starts
        some: list[Found] = []
        held = 0
        for lists in each:
            if (found := take(lists) if lists else ()) and len(found) == 1:
                held += starts[found[0] + 1] - starts[found[0]] + self._overhead
            elif found:
                size = sum([starts[position + 1] - starts[position] for position in found])
                if len(found) > MAX_LISTED or size > MAX_LISTED_BYTES:
                    found = None
                held += size + self._overhead * len(found or ())
            some.append(found)
            if held > BATCH_BYTES:
                yield some
                some, held = [], 0
        if some:
            yield some

    def values(self, positions: Iterable[int]) -> Iterator[Row]:
        if len(self._at_hand) == len(self.used):
            return map(self._at_hand.__getitem__, positions)
        read, starts, unpackers = self._values.read, self._starts, self._unpackers
        return (unpackers[at](read(starts[at], starts[at + 1])) for at in positions)

    def close(self) -> None:
        self.index.close()
        self._values.close()

    def _share(self, lists: Sequence[int]) -> Found:
        if self._next[head := self._heads[lists[0]]] == _END and len(lists) == 1:  # as is usual
            self.used[head] = 1
            return (head,)
        for position in self._members(first for first in lists if not self.used[first]):
            self.used[position] = 1
        if self._if_several == "all":
            return sorted(self._members(lists))
        return None if self._if_several == "fail" and self._any_differ(lists) else (self._heads[self._best(lists)],)

    def _pair_off(self, lists: Sequence[int]) -> Found:
        if not (lists := [first for first in lists if self._heads[first] != _END]):
            return ()
        if self._if_several == "all":
            taken = sorted(self._members(lists))
            for first in lists:
                self._heads[first] = _END
        else:
            taken = [self._heads[first := self._best(lists)]]
            self._heads[first] = self._next[taken[0]]
        for position in taken:
            self.used[position] = 1
        return taken

    def _best(self, lists: Sequence[int]) -> int:
        if len(lists) == 1:
            return lists[0]
        return (max if self._if_several == "last" else min)(lists, key=self._heads.__getitem__)

    def _members(self, lists: Iterable[int]) -> Iterator[int]:
        for first in lists:
            position = self._heads[first]
            while position != _END:
                yield position
                position = self._next[position]

    def _any_differ(self, lists: Sequence[int]) -> bool:
        """The answer is kept for long lists alone, so that a common key is not compared again for each record."""
        if lists in self._differ:
            return self._differ[lists]
        records = self.values(self._members(lists))
        first = canonical(list(next(records)))
        differ = any(canonical(list(each)) != first for each in records)
        if next(islice(self._members(lists), 20, None), None):
            self._differ[lists] = differ
        return differ
