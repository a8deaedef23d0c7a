"""Prepares the next batch while the database works on this one, so that neither waits for the other."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Generic, TypeVar

from console.flows.records.batches import Batch

T = TypeVar("T")


class Lookahead(Generic[T]):
    """Its thread works only during a statement, so `prepare` may use anything but the connection, with no lock."""

    def __init__(self, prepare: Callable[[Batch], T]) -> None:
        self._prepare = prepare
        self._current: Batch | None = None
        self._next: Batch | None = None
        self._ready: tuple[Batch, T] | None = None

    def over(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        with ThreadPoolExecutor(1, "lookahead") as self._executor:  # one batch alone starts no thread
            for self._current, self._next in pairwise(chain(batches, [None])):
                if self._current is not None:
                    yield self._current

    def take(self, batch: Batch) -> T | None:
        """What was prepared for the batch, if anything was."""
        if batch is not self._current:  # some records were left out, as some of the next are then likely to be
            self._next = None
        ready, self._ready = self._ready, None
        return ready[1] if ready and ready[0] is batch else None

    def during(self, statement: Callable[[], object]) -> None:
        """Runs it. The thread gets the GIL once the library has handed the statement to the database."""
        batch, self._next = self._next, None
        if batch is None:
            statement()
            return
        preparing = self._executor.submit(self._prepare, batch)
        try:
            statement()
        finally:
            if not preparing.exception():  # else the batch is prepared again in its turn, and fails then
                self._ready = batch, preparing.result()
