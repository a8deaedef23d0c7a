"""A dictionary that moves to disk when it outgrows its share of memory. It is read and written a batch at a time."""

import pickle
import sqlite3
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, Generic, TypeVar

from console.flows.errors import StepError
from console.flows.records.portions import portions

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MAX_BYTES = 40_000_000
_KEYS_AT_ONCE = 10_000
_MARKS = 8_000_009  # a prime, so that hashes spread over them


class SpillingDict(Generic[K, V]):
    """On disk, entries are found by Python's own hash, so keys are equal exactly when they would be in a `dict`."""

    def __init__(self) -> None:
        self._held: dict[K, V] = {}
        self._size = 0
        self._database: sqlite3.Connection | None = None
        self._marks = bytearray()  # set for the hashes that are on disk, so that few other keys are looked for there

    def update(self, entries: Mapping[K, V], size: int) -> None:
        """`size` is roughly how many bytes they add."""
        self._size += size
        if self._size <= MAX_BYTES:
            self._held.update(entries)
            return
        with self._disk() as database:
            for some in (self._held, entries):
                for hashed in (hashes := list(map(hash, some))):
                    self._marks[hashed % _MARKS] = 1
                rows = zip(hashes, map(pickle.dumps, some.items()), strict=True)
                database.executemany("INSERT INTO entries VALUES (?, ?)", rows)
        self._held = {}

    def having(self, keys: Collection[K]) -> Mapping[K, V]:
        """Entries, among which are all that it has for those keys."""
        if not self._database:
            return self._held
        marks, found = self._marks, dict[K, V]()
        hashes = [hashed for hashed in set(map(hash, keys)) if marks[hashed % _MARKS]]
        with self._disk() as database:
            for start in range(0, len(hashes), _KEYS_AT_ONCE):
                some = hashes[start : start + _KEYS_AT_ONCE]
                query = f"SELECT entry FROM entries WHERE hash IN ({','.join('?' * len(some))}) ORDER BY hash, rowid"
                found.update(map(pickle.loads, chain.from_iterable(database.execute(query, some))))
        return found

    def portions(self) -> Iterator[dict[K, V]]:
        """All that was put in it, in order."""
        if not self._database:
            yield from map(dict, portions(self._held.items()))
            return
        with self._disk() as database:
            rows: Iterator[Any] = database.execute("SELECT entry FROM entries ORDER BY rowid")
            yield from map(dict, portions(pickle.loads(entry) for (entry,) in rows))

    def close(self) -> None:
        self._held = {}
        if self._database:
            self._database.close()

    @contextmanager
    def _disk(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._database:
                self._marks = bytearray(_MARKS)
                self._database = sqlite3.connect("", check_same_thread=False)  # with no name, it can't be left behind
                self._database.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA cache_size = -20000; "
                    "CREATE TABLE entries (hash INTEGER, entry); CREATE INDEX by_hash ON entries (hash)"
                )
            yield self._database
        except sqlite3.OperationalError as error:
            raise StepError(f"The worker's temporary folder can't hold the records to look in: {error}.") from None
