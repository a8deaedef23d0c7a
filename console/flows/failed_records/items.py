"""What a run and its host tell each other about failed records. Each has an item, which the host stores."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple, Protocol, Self

from msgspec import Struct

from console.common import exactjson
from console.flows.errors import Fate, MissingRow
from console.flows.records.values import Record

MAX_OPEN = 100_000  # in one deployment

_TIMES: dict[str, type[date]] = {"date": date, "time": datetime}


class StoredRecord(Struct, frozen=True):
    """A record as JSON, with the places of its dates and times, which JSON can't tell from text."""

    json: str = "{}"
    times: tuple[tuple[str | int, ...], ...] = ()  # each is a kind, and then a path
    absent: tuple[str, ...] = ()  # the fields that only its step's other records had

    @classmethod
    def of(cls, record: Record, fields: Iterable[str] = ()) -> Self:
        absent = tuple(field for field in fields if field not in record)
        return cls(exactjson.encode_any(record).decode(), tuple(_times_in(record, ())), absent)

    def record(self) -> Record:
        """What was a time, and has been corrected to something else, stays as it was typed."""
        record: Record = exactjson.decode(self.json)
        for kind, *path, last in self.times:
            with suppress(LookupError, TypeError, ValueError):
                holder: Any = record
                for part in path:
                    holder = holder[part]
                holder[last] = _TIMES[str(kind)].fromisoformat(holder[last])
        return record


def _times_in(value: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    if isinstance(value, date):
        yield "time" if isinstance(value, datetime) else "date", *path
    elif isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, date | dict | list):
                yield from _times_in(inner, (*path, part))


class Turn(Struct, frozen=True):
    """The record that a loop was at."""

    loop: str
    row: StoredRecord
    digest: str = ""  # as it was first read


class Place(Struct, frozen=True):
    """Where a record was when it failed, as far as it takes to put it back."""

    turns: tuple[Turn, ...] = ()  # outermost first. Not the one whose record this is
    file: str = ""
    line: int = 0
    version: tuple[str, str] | None = None  # the key and version that `only_changed` gave it, for the delivery log
    is_overtaken: bool = False  # a newer version was read after it, and may have been delivered
    missing: MissingRow | None = None  # the row of a table for lack of which it failed


class Rejection(Struct):
    """One failure of one record."""

    serial: int  # differs for each in a run, so that storing one twice does no harm
    step: str
    fate: Fate
    cause: str  # without record values
    detail: str
    record: StoredRecord  # as the step received it
    key: str  # the digest of its key, or without one the same as `digest`
    digest: str  # of its content as first read
    place: Place = Place()
    item: int = 0  # the one that it has already, if any
    was_replayed: bool = False  # it came from that item, not from the source
    is_offered: bool = False  # following runs are to offer it again
    is_forgotten: bool = False  # `only_changed` will let it through again
    delivery: str = ""  # its entry in the delivery log


class KnownItem(NamedTuple):
    """As much of an item as it takes to recognise its record. Any that is not open was settled outside the source."""

    id: int
    step: str
    key: str
    digest: str
    state: str
    is_corrected: bool = False
    delivery: str = ""
    is_due: bool = False  # this run is to take it through its step

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "unknown")


class DueItem(NamedTuple):
    id: int
    record: StoredRecord
    place: Place
    event_time: datetime  # of the run in which it was read
    business_date: date | None = None  # likewise, unless that was a run of release 0.1.0


class ItemFindings(NamedTuple):
    """What a run has learnt of the items that were there before it."""

    delivered: Sequence[int] = ()  # the source gave them again, and they got through
    replayed: Sequence[int] = ()  # they got through as they were stored
    replaced: Sequence[int] = ()  # a newer version got through
    overtaken: Sequence[int] = ()  # a newer version was read, and is about to be sent
    recognised: Sequence[int] = ()  # they are settled, and the source still gives them
    released: Sequence[int] = ()  # they are settled, and need not be held back any more
    postponed: Sequence[int] = ()  # they were due, but could not be offered


class FailedRecords(Protocol):
    """A deployment's items, as one run sees them."""

    @property
    def exist(self) -> bool:
        """Whether there may be any. It makes no query."""

    @property
    def is_retry(self) -> bool:
        """The run does nothing but take the due items through their step."""

    @property
    def reads_latest(self) -> bool:
        """False for a run of a past period or with values of its own, whose records replace no others."""

    @property
    def sends_again(self) -> bool:
        """It is a reprocess, so only an unknown outcome holds a record back."""

    def known(self) -> Sequence[KnownItem]:
        """Oldest first."""

    def fetch(self, ids: Sequence[int]) -> Sequence[DueItem]:
        """Those of them that are still open."""

    def record(self, rejections: Sequence[Rejection]) -> None:
        """Takes effect whatever becomes of the run."""

    def conclude(self, findings: ItemFindings) -> None: ...


class NoFailedRecords:
    """For a dry run, which neither lists nor holds back any."""

    exist = is_retry = reads_latest = sends_again = False

    def known(self) -> Sequence[KnownItem]:
        return ()

    def fetch(self, ids: Sequence[int]) -> Sequence[DueItem]:
        return ()

    def record(self, rejections: Sequence[Rejection]) -> None: ...

    def conclude(self, findings: ItemFindings) -> None: ...
