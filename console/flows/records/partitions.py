"""Hash partitioning: groups entries by key when there may be too many to hold in memory."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from console.flows.records.spill import Spill, SpillRef

T = TypeVar("T")

ENTRIES_AT_ONCE = 100_000


def partitioned(chunks: Iterable[Iterable[T]], total: int, rank: Callable[[T], int], spill: Spill) -> Iterator[list[T]]:
    """Lists that each fit in memory and cover one range of `rank`, which must spread evenly from 0 to 0xFFFF."""
    count = total // ENTRIES_AT_ONCE + 1
    waiting: list[list[T]] = [[] for _ in range(count)]
    refs: list[list[SpillRef]] = [[] for _ in range(count)]
    for chunk in chunks:
        if count == 1:
            waiting[0] += chunk
            continue
        for entry in chunk:
            waiting[rank(entry) * count >> 16].append(entry)
        for spilled, entries in zip(refs, waiting, strict=True):
            if len(entries) > ENTRIES_AT_ONCE // count:
                spilled.append(spill.put(entries))
                entries.clear()
    for spilled, rest in zip(refs, waiting, strict=True):
        yield [entry for ref in spilled for entry in spill.get(ref)] + rest


def repeated(chunks: Iterable[Iterable[int]]) -> dict[int, int]:
    """The hashes that come more than once, and how often. Each takes eight bytes here, and sixty in a set."""
    runs = [array("q", sorted(chunk)) for chunk in chunks]
    count = sum(map(len, runs)) // ENTRIES_AT_ONCE + 1
    found: dict[int, int] = {}
    for low, high in pairwise(2**64 * part // count - 2**63 for part in range(count + 1)):
        hashes = array("q")
        for run in runs:
            hashes += run[bisect_left(run, low) : bisect_left(run, high)]
        if len(set(hashes)) < len(hashes):
            found |= {hashed: times for hashed, times in Counter(hashes).items() if times > 1}
    return found
