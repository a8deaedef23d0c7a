"""How much goes in one batch: at most so many records, and about so many bytes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice
from operator import length_hint
from typing import Any, TypeVar

T = TypeVar("T")

BATCH_SIZE = 1000
BATCH_BYTES = 4_000_000
VALUE_BYTES = 50  # what Python spends on any value, beyond its text

_FIRST_READ = 16
_STRIDE = 7  # one value in so many is measured
_NESTED = frozenset({list, tuple, dict})


def weight(values: Sequence[Any]) -> int:
    """Roughly how many bytes the values take, with all that is within them. Of many, only a sample is measured."""
    level = values[::_STRIDE] if len(values) > _FIRST_READ else values
    sampled, total = len(level), 0
    while level:
        total += VALUE_BYTES * len(level) + sum(map(length_hint, level))
        types = set(map(type, level))
        if _NESTED.isdisjoint(types):
            break
        nested = level if types <= _NESTED else compress(level, map(_NESTED.__contains__, map(type, level)))
        within = (value.values() if type(value) is dict else value for value in nested) if dict in types else nested
        level = list(chain.from_iterable(within))
    return total * len(values) // (sampled or 1)


def share(count: int, weighing: int) -> int:
    """How many records fill a batch, if `count` of them weigh so much."""
    return max(1, min(BATCH_SIZE, BATCH_BYTES * count // (weighing or 1)))


class BatchFiller:
    """Fills batches from a source, in reads whose length follows the weight of what came last.

    No read is longer than `longest_read`, since heavy records may follow light ones without warning.
    """

    def __init__(self, read: Callable[[int], Iterable[Any]], longest_read: int = 50) -> None:
        self._read, self._longest_read = read, longest_read
        self._length = _FIRST_READ

    def fill(self, items: list[T]) -> list[T]:
        """Adds to an empty list, which keeps what was read if the source fails. It stays empty at the end."""
        held = 0
        while held < BATCH_BYTES and (wanted := min(self._length, BATCH_SIZE - len(items))):
            start = len(items)
            items.extend(self._read(wanted))
            if len(items) - start < wanted:
                break
            held += (added := weight(items[start:]))
            self._length = min(self._longest_read, share(wanted, added))
        return items

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(lambda: self.fill([]), [])


def portions(items: Iterable[T]) -> Iterator[list[T]]:
    """The items, a batch's worth at a time."""
    return iter(BatchFiller(partial(islice, iter(items))))
