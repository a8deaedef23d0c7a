"""What a flow needs from whatever runs it, and what it hands back.

These pass between a worker and its child for each run, and a Struct is pickled much faster than a dataclass.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date, datetime
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct, field

from console.flows.deliveries.entries import Deliveries
from console.flows.errors import MissingRow
from console.flows.failed_records.items import FailedRecords
from console.flows.progress import Progress
from console.flows.tables.reading import TableSource

# A fingerprint is in doubt once a run that did not succeed, or that remembers nothing, may have sent another version.
MAY_HAVE_CHANGED = "^"  # the delivery log has all that was sent since
MAY_HAVE_CHANGED_UNLOGGED = "?"
DOUBTS = MAY_HAVE_CHANGED + MAY_HAVE_CHANGED_UNLOGGED


class Halted(BaseException):
    """The host has ended the run. Not an Exception, so that no step's error handling can swallow it."""


class RunFacts(Struct, frozen=True):
    """`run` in expressions."""

    id: int
    original_id: int
    started_at: datetime
    event_time: datetime
    previous_event_time: datetime
    previous_success_time: datetime
    time_zone: str = "UTC"  # the schedule's, or without one the runtime's
    business_date: date = date.min


class ScheduleClock(NamedTuple):
    """What a dry run takes from the schedule."""

    zone: str
    business_date: date
    open_days: Callable[[int], Sequence[int] | None]


class StepReport(Struct):
    id: str
    type: str
    status: Literal["running", "succeeded", "failed", "aborted", "skipped"] = "running"
    depth: int = 0
    name: str = ""
    records: int | None = None
    set_aside: int = 0
    held_back: int = 0  # their items are dismissed, or of unknown outcome
    already_delivered: int = 0
    offered_again: int = 0  # they came from their items, not from the source
    postponed: int = 0  # those that were on their way to this write when a fault sent them back
    sides: dict[str, int] = field(default_factory=dict)  # how many records it gave as STEP.unmatched, say
    tables: dict[str, int] = field(default_factory=dict)  # by code, the revision of each table that it read
    seconds: float = 0.0
    wrote: bool = False
    in_doubt: bool = False  # it ended in such a way that more may have arrived than it has counted
    is_stale: bool = False  # its process died, so it may have gone further than this says
    # `message` is for everyone who sees the run. `detail` takes its place for those who may see record values.
    message: str = ""
    detail: str = ""
    missing: MissingRow | None = None  # the row of a table for lack of which it failed. It goes with `detail`
    progress: Progress | None = None  # while it runs

    @property
    def label(self) -> str:
        return self.name or self.id


class Failure(Struct, frozen=True):
    step: str
    message: str
    detail: str = ""
    connection: str = ""  # the connection's code, when that is where the fault is fixed


class FlowOutcome(Struct):
    """How a flow ended. The host applies `assigned` and `chained` only if it succeeded."""

    steps: list[StepReport]
    summary: str = ""  # for a success, without record values: "Wrote 42 records to a file"
    failure: Failure | None = None
    halted: bool = False
    assigned: dict[str, Any] = field(default_factory=dict)
    chained: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # integration code, parameters


class Memory(Protocol):
    """Fingerprints of what earlier runs have taken, by step and key."""

    @property
    def writable(self) -> bool:
        """False for a run that must change nothing: nothing is remembered, and no file may be archived or deleted."""

    @property
    def going_back(self) -> bool:
        """A time parameter was set back, so records are to be sent again."""

    def recall(self, step: str, keys: Sequence[str]) -> dict[str, str]:
        """The fingerprints of those keys that are known. One call is one query, so ask for a batch.

        One that is in doubt starts with one of `DOUBTS`.
        """

    def remember(self, step: str, fingerprints: Mapping[str, str]) -> None:
        """Takes effect when the run succeeds, unlike `Changes.remembered`. An empty one forgets."""

    def doubt(self, step: str, fingerprints: Mapping[str, str], mark: str) -> None:
        """For a run that can't remember what it sends. Each key that is known with another fingerprint gets `mark`."""


class Control(Protocol):
    """Cancellation, which a flow checks for so that it can clean up. Each of these may raise `Halted`."""

    def check(self) -> None:
        """Call between steps and batches."""

    def before_write(self) -> None:
        """Call before each write to the outside."""

    def sleep(self, seconds: float) -> None: ...

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        """While the block runs, a halt calls `cancel` from another thread to break off a slow call."""


class Host(TableSource, Protocol):
    """It is in another process: properties are copied once, and what methods take, give and raise is pickled."""

    @property
    def run(self) -> RunFacts: ...

    @property
    def parameters(self) -> Mapping[str, Any]: ...

    @property
    def memory(self) -> Memory: ...

    @property
    def failed_records(self) -> FailedRecords: ...

    @property
    def deliveries(self) -> Deliveries: ...

    @property
    def control(self) -> Control: ...

    @property
    def traces(self) -> bool:
        """Whether samples of what each step received and sent are wanted."""

    def connect(self, code: str) -> AbstractContextManager[Any]:
        """Opens the connection with that code."""

    def open_days(self, year: int) -> Sequence[int] | None:
        """The year's business days by the schedule's calendar, as rising ordinals. None if they are not known."""

    def progress(self, steps: Sequence[StepReport]) -> None:
        """Told as each step begins. Returns at once."""

    def uploaded(self, parameter: str, number: int) -> bytes:
        """A chunk of the file that the parameter was given, counting from 0. Empty after the last."""

    def keep(self, step: str, kind: Literal["received", "sent"], records: str) -> None:
        """Stores a chunk of records, as JSON Lines, with the run. Chunks of one step and kind add up."""
