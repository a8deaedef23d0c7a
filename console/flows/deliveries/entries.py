"""What a run and its host tell each other about deliveries."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field, msgpack, structs

from console.flows.failed_records.items import Rejection
from console.flows.records.values import Record

WHOLE = "whole"  # what an effect is `about` if its identity stands for no one record


class Intent(Struct):
    """An effect that is about to leave: a call, a message, a commit or a file. A large one is stored in parts."""

    id: str  # it also serves as an idempotency key
    step: str
    target: str
    identities: bytes  # of its records, packed
    about: str = ""  # for one record with no key, what its other versions probably have in common with it
    rejections: Sequence[Rejection] = ()  # what is listed if it is left with no outcome
    is_resumable: bool = False  # the target knows it by its id, so it can safely be sent again
    part: int = 0
    reply: str = ""  # JSON, if it is known beforehand, as within a transaction

    def delivery(self, position: int) -> str:
        return delivery_of(self.id, position)


def delivery_of(id: str, position: int) -> str:
    """How a failed record names its own place in an effect. One that stands for all of it gives just the id."""
    return f"{id}:{position}"


class Arrival(Struct):
    """The effect arrived."""

    id: str
    reply: str = ""  # JSON
    refused: Collection[int] = ()  # the positions of records that were not taken, though others were


class LogEntry(NamedTuple):
    """An earlier run's intent, with what is known of its outcome."""

    position: int
    id: str
    run: int
    identities: bytes
    about: str
    is_unknown: bool
    is_resumable: bool
    is_binding: bool  # False if this run was asked to send again
    answers: dict[int, bool]  # by position, whether a record arrived, where that is not as for the whole
    reply: str | None  # None if it is no longer kept


class Changes(Struct):
    """These are committed together. Applying them twice does no harm."""

    intents: list[Intent] = field(default_factory=list)
    resent: list[str] = field(default_factory=list)  # by id, earlier runs' unknowns that are about to leave again
    outcomes: list[Arrival] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # by id, effects that did not arrive, or no longer count
    dropped_turns: list[tuple[str, str, str]] = field(default_factory=list)  # in transactions: id, step, `about`
    voided: list[str] = field(default_factory=list)  # the steps whose deliveries by earlier runs were undone
    spared: dict[int, bytes] = field(default_factory=dict)  # by position, the identities that outlast a success
    remembered: dict[str, dict[str, str]] = field(default_factory=dict)  # by step and key, fingerprints for the memory

    def __bool__(self) -> bool:
        return any(structs.astuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """They go from a child to its worker, and pickle would call Python for each part of each intent."""
        return _unpacked, (msgpack.encode(self),)


def _unpacked(data: bytes) -> Changes:
    return msgpack.decode(data, type=Changes)


class Deliveries(Protocol):
    """A deployment's log, as one run sees it."""

    def read(self, target: str, others: Sequence[str], after: int) -> Sequence[LogEntry]:
        """The next few entries for a target, by position, but for those of the steps in `others`.

        So a step that was renamed still finds its own.
        """

    def write(self, changes: Changes) -> None:
        """Takes effect whatever becomes of the run."""


class NoDeliveries:
    """For a dry run, which sends nothing."""

    def read(self, target: str, others: Sequence[str], after: int) -> Sequence[LogEntry]:
        return ()

    def write(self, changes: Changes) -> None: ...


class Outbox:
    """The changes that wait for a run's next commit. In a loop, an outcome shares one with the next turn's intent."""

    def __init__(self, deliveries: Deliveries) -> None:
        self.deliveries = deliveries
        self.changes = Changes()
        self.indexes: dict[str, Any] = {}  # the `Index` of each step that has asked for one
        self.made: dict[str, Any] = {}  # by step, what it takes to make its file again
        self.has_remade = False
        self.carried: dict[str, list[Intent]] = {}  # by step, the records in the files that it is about to deliver
        self.replies: dict[str, dict[str, Sequence[Record]]] = {}  # by step and effect, of when the step last ran
        self.deleted: set[tuple[str, str]] = set()  # each DELETE in a loop, with a record that it has run for
        self.step = ""  # whose they are
        self._flushing: tuple[Changes, Future[None]] | None = None

    def take_back(self, step: str, only: Record | None = None) -> None:
        """Its effects arrived and were then turned down, so they no longer count. With `only`, that of one reply."""
        self.changes.dropped += [id for id, reply in self.replies.get(step, {}).items() if not only or only in reply]
        self.flush()

    def flush(self) -> None:
        self.await_flush()
        if self.changes:
            self.deliveries.write(self.changes)
            self.changes = Changes()

    def flush_in(self, background: Executor) -> None:
        """Nothing may rely on these changes before `await_flush`."""
        self.await_flush()
        changes, self.changes = self.changes, Changes()
        self._flushing = changes, background.submit(self.deliveries.write, changes)

    def await_flush(self) -> None:
        if self._flushing:
            changes, written = self._flushing
            if written.exception():
                self.deliveries.write(changes)
            self._flushing = None
