"""The digest of a record as it was first read, whatever later steps have made of it.

Nothing is worked out until it is asked for. A record's number leads back to what was read, which is still stored.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from console.flows.records.batches import Batch
from console.flows.records.digests import DIGEST_LENGTH, as_read, digest
from console.flows.records.store import Records


class FirstRead:
    """The digests of the records of the step that numbered them."""

    def __init__(self, records: Records, turn: Callable[[], str] | None = None) -> None:
        self._records = records
        self._turn = turn  # for records read inside a loop, the digest of the loop's record
        self._ahead: Iterator[tuple[int, Callable[[], list[str]]]] | None = None
        self._reached = 0
        self._latest: tuple[int, list[str]] = 0, []  # how many records come before a batch, and its digests
        self._asked: tuple[Sequence[int], list[str]] = (), []
        self._all = bytearray()
        self._added: list[str] = []

    def add(self, digests: Sequence[str]) -> range:
        """Gives numbers to stored records that join these."""
        start = self._records.count + len(self._added) + 1
        self._added += digests
        return range(start, start + len(digests))

    def digest_of(self, number: int) -> str:
        if number > self._records.count:
            return self._added[number - self._records.count - 1]
        own = self._own(number - 1)
        return digest([self._turn(), own]) if self._turn else own

    def digests_of(self, numbers: Sequence[int]) -> list[str]:
        """The last answer is kept, since going back for it would mean holding the digests of all."""
        if numbers is not self._asked[0]:
            self._asked = numbers, self._digests_of(numbers)
        return self._asked[1]

    def _digests_of(self, numbers: Sequence[int]) -> list[str]:
        """Those of a batch that still has all its records, in order, are taken as they are."""
        if len(numbers) > 1 and not (self._turn or self._all) and numbers[0] <= self._records.count:
            self._own(numbers[0] - 1)
            start, digests = self._latest
            if not self._all and list(numbers) == list(range(start + 1, start + len(digests) + 1)):
                return digests
        return list(map(self.digest_of, numbers))

    def all(self) -> Iterator[str]:
        return (each for _, digests in self._batches() for each in digests())

    def _own(self, position: int) -> str:
        """Records mostly fail in the order in which they were read, so batches in which none does are passed over."""
        if not self._all and position < self._latest[0]:
            for _, digests in self._batches():
                self._all += "".join(digests()).encode()
        if self._all:
            return self._all[position * DIGEST_LENGTH : (position + 1) * DIGEST_LENGTH].decode()
        self._ahead = self._ahead or self._batches()
        while position >= self._reached:
            size, digests = next(self._ahead)
            start, self._reached = self._reached, self._reached + size
            if position < self._reached:
                self._latest = start, digests()
        return self._latest[1][position - self._latest[0]]

    def _batches(self) -> Iterator[tuple[int, Callable[[], list[str]]]]:
        """The size of each, and the way to its digests."""
        return ((len(batch), partial(as_read, batch)) for batch in self._records.batches())


class Strand(NamedTuple):
    records: Records
    first_read: FirstRead | None
    mark: str  # tells its records from the same ones in another strand


class Combined(FirstRead):
    """For records that were numbered anew, in the order of the strands that they come from."""

    def __init__(self, records: Records, strands: Sequence[Strand]) -> None:
        super().__init__(records)
        self._strands = strands

    def _batches(self) -> Iterator[tuple[int, Callable[[], list[str]]]]:
        for strand in self._strands:
            for batch in strand.records.batches():
                yield len(batch), partial(self._digests, batch, strand)

    @staticmethod
    def _digests(batch: Batch, strand: Strand) -> list[str]:
        digests = digests_of(batch.coming_from(batch.origins._replace(parts=())), strand.first_read)
        return [digest([each, strand.mark]) for each in digests] if strand.mark else digests


def digests_of(batch: Batch, first_read: FirstRead | None) -> list[str]:
    origins = batch.origins
    if not (first_read and origins.numbers):
        return as_read(batch)
    whole = first_read.digests_of(origins.numbers)
    if not origins.parts:
        return whole
    return [digest([each, part]) if part else each for each, part in zip(whole, origins.parts, strict=True)]
