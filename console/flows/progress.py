"""How far a running step has got. The step only counts, and whoever looks works out the time left."""

from collections.abc import Callable, Iterable, Iterator
from time import time
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Progress(Struct):
    """Its times are seconds since the epoch. It is copied by another thread, at any moment."""

    began: float
    given: int = 0  # the records that the step has given so far

    # The pass that it is making over something whose size is known. `share` is None while there is none.
    since: float = 0
    unit: str = "record"
    done: int = 0
    total: int | None = None
    share: float | None = None
    item: tuple[float, float] = (0, 1)  # the share at which the item in hand begins, and its own

    def through(self, items: Iterable[T], total: int, count: Callable[[Any], int] = len) -> Iterator[T]:
        """Counts each item's records once it has been dealt with. A pass within another pass is not counted."""
        if self.share is not None or not total:
            yield from items
            return
        self._begin("record", total)
        try:
            for item in items:
                yield item
                self.advance(count(item))
        finally:
            self._end()

    def advance(self, records: int) -> None:
        if self.total:
            self.done += records
            self.share = self.done / self.total

    def through_files(self, files: list[T], size: Callable[[T], int]) -> Iterator[T]:
        """Their share goes by size. Even an empty file takes some time."""
        weights = [size(file) + 1000 for file in files]
        whole, reached = sum(weights), 0
        self._begin("file", len(files))
        try:
            for file, weight in zip(files, weights, strict=True):
                self.item = reached / whole, weight / whole
                yield file
                reached += weight
                self.done, self.share = self.done + 1, reached / whole
        finally:
            self._end()

    def reach(self, position: int, size: int) -> None:
        """Says how many bytes have been read of the file in hand."""
        start, own = self.item
        self.since, self.share = self.since or self.began, start + own * position / max(size, 1)

    def _begin(self, unit: str, total: int) -> None:
        self.since, self.unit, self.done, self.total, self.share = time(), unit, 0, total, 0

    def _end(self) -> None:
        self.share, self.total, self.item = None, None, (0, 1)
