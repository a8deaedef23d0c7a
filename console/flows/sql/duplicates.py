"""Finds the records that would go to one row of a table, before any is written, and decides what becomes of each."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from hashlib import blake2b
from itertools import compress
from operator import lt
from typing import Any, Literal, NamedTuple

from console.flows.context import Context
from console.flows.records.batches import Batch
from console.flows.records.partitions import partitioned, repeated
from console.flows.records.values import canonical, plain
from console.flows.sql.database import Write

IfDuplicate = Literal["fail", "first", "last"]


class Disposition(IntEnum):
    WRITTEN = 0
    REPLACED = 1  # written, and then written over from a later file
    OUTDATED = 2  # not written, because a later file's record has been sorted ahead of it
    REPEATED = 3  # equal to one that is written
    PASSED_OVER = 4  # by `if_duplicate`
    CONFLICTS = 5


class _Entry(NamedTuple):
    key: Hashable
    position: int
    number: int  # as it was read, before any sorting
    file: str
    digest: bytes
    place: str


class Duplicates:
    def __init__(self, context: Context, source: str, write: Write, choice: IfDuplicate) -> None:
        self._context, self._source, self._write, self._choice = context, source, write, choice
        self._count = context.source(source).count
        self.dispositions = bytearray(self._count)  # by position
        self.conflicts: dict[int, str] = {}  # for each record that clashes, where the other one is
        if self._count > 1:
            self._compare_all()
        elif self._count and context.row:
            self._compare_with_earlier_turns(context.row)

    def _compare_all(self) -> None:
        if self._keys_rise() or not (shared := repeated(self._hashes(batch) for batch, _ in self._batches())):
            return
        chunks = (
            self._entries(batch, positions, [hashed in shared for hashed in self._hashes(batch)])
            for batch, positions in self._batches()
        )
        total = sum(shared.values())
        for entries in partitioned(chunks, total, lambda entry: hash((entry.key,)) & 0xFFFF, self._context.spill()):
            self._context.control.check()
            by_key: dict[Hashable, dict[str, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
            for entry in entries:
                by_key[entry.key][entry.file].append(entry)
            for by_file in by_key.values():
                self._across_files([kept for group in by_file.values() if (kept := self._within_a_file(group))])

    def _keys_rise(self) -> bool:
        """Most exports are in the order of their key, which shows at little cost that none comes twice."""
        last: list[Any] = []
        for batch, _ in self._batches():
            keys: list[Any] = [*last, *self._write.keys(batch)]
            try:
                if not all(map(lt, keys, keys[1:])):
                    return False
            except TypeError:
                return False
            last = keys[-1:]
        return True

    def _hashes(self, batch: Batch) -> Iterator[int]:
        """The keys' hashes. Each is put in a tuple, since an integer is its own hash and would not spread evenly."""
        return map(hash, zip(self._write.keys(batch)))

    def _batches(self) -> Iterator[tuple[Batch, range]]:
        start = 0
        for batch in self._context.batches(self._source):
            yield batch, range(start, start := start + len(batch))

    def _entries(self, batch: Batch, positions: range, wanted: Sequence[int]) -> Iterator[_Entry]:
        if not any(wanted):
            return
        batch = batch.where(wanted)
        numbers, files = batch.origins.numbers, batch.origins.files
        rows = zip(compress(positions, wanted), self._write.keys(batch), self._write.fitted(batch), strict=True)
        for index, (position, key, row) in enumerate(rows):
            if key is not None:  # else the table refuses it, with a better cause
                content = repr([(name, canonical(plain(row[name]))) for name in sorted(row)])
                digest = blake2b(content.encode(errors="surrogatepass"), digest_size=16).digest()
                yield _Entry(key, position, numbers[index], files[index] if files else "", digest, batch.place(index))

    def _within_a_file(self, entries: list[_Entry]) -> _Entry | None:
        """The one of them that is written, if any is."""
        kept = entries[-1 if self._choice == "last" else 0]
        different = next((entry for entry in entries if entry.digest != kept.digest), None)
        if different and self._choice == "fail":
            for entry in entries:
                self._conflict(entry, different if entry.digest == kept.digest else kept)
            return None
        for entry in entries:
            if entry is not kept:
                self.dispositions[entry.position] = (
                    Disposition.REPEATED if entry.digest == kept.digest else Disposition.PASSED_OVER
                )
        return kept

    def _across_files(self, entries: Iterable[_Entry]) -> None:
        """The later file wins, as it would in a later run."""
        later = None
        for entry in sorted(entries, key=lambda entry: entry.number, reverse=True):
            if later and entry.digest == later.digest:
                self.dispositions[entry.position] = Disposition.REPEATED
            elif later and entry.position > later.position:
                self.dispositions[entry.position] = Disposition.OUTDATED
            else:
                self.dispositions[entry.position] = Disposition.REPLACED if later else Disposition.WRITTEN
                later = entry

    def _compare_with_earlier_turns(self, row: Batch) -> None:
        """For a loop that writes its own records one at a time. Those of earlier turns are in the table by now."""
        [(batch, positions)], state = self._batches(), self._context.state
        [number] = row.origins.numbers or [0]
        if list(batch.origins.numbers) != [number]:
            return
        if number in state.setdefault("turns", set()):  # a loop around this one has begun it afresh
            state.update(turns=set(), written={})
        state["turns"].add(number)
        written: dict[Hashable, _Entry] = state.setdefault("written", {})
        for entry in self._entries(batch, positions, [1]):
            earlier = written.setdefault(entry.key, entry)
            if earlier.digest == entry.digest or earlier.file != entry.file or self._choice == "last":
                written[entry.key] = entry
            elif self._choice == "first":
                self.dispositions[0] = Disposition.PASSED_OVER
            else:
                self._conflict(entry, earlier)

    def _conflict(self, entry: _Entry, other: _Entry) -> None:
        self.dispositions[entry.position] = Disposition.CONFLICTS
        self.conflicts[entry.position] = other.place
