"""All the records that a step gave, which later steps may read any number of times."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from weakref import ref

from console.flows.records.batches import Batch, joined
from console.flows.records.spill import Spill, SpillRef
from console.flows.records.values import Record


class _Fields(dict[str, None]):
    """What each stored batch has as `known`, and passes on to its parts. It leads back to all the records."""

    __slots__ = ("records",)

    records: "ref[Records]"


class Records:
    """The first batch stays as it is, so a small flow packs nothing. The others go to a spill."""

    def __init__(self, fields: Iterable[str] = (), whole: "Records | None" = None) -> None:
        self.count = 0
        self.whole = whole  # the records that these are some of, with their values unchanged
        self.sources: Sequence[Records] = ()  # the records that these were made from
        self.copied: Mapping[str, str] = {}  # for a field that holds only a source's values, its name there
        self.stated_mark: str | None = None  # the decimal mark that the reading step names, or else "" for a table
        self.has_semicolons = False  # between the cells of their file, as is usual beside decimal commas
        self.were_stored = False  # as failed records, without the others that they were read with
        self.spellings: dict[str | None, Counter[tuple[str, str]]] = {}  # by field, for `decimal_marks.py`
        self.decimal_marks: dict[str, str] = {}  # by field, once they have been judged
        self._fields = _Fields(dict.fromkeys(fields))
        self._fields.records = ref(self)
        self._first: Batch | None = None
        self._spill: Spill | None = None
        self._refs: list[SpillRef] = []

    @classmethod
    def of_one(cls, one: Batch) -> "Records":
        """A single record of another step's."""
        records = cls(one.known, whole=records_of(one))
        records._store(one)
        return records

    @property
    def fields(self) -> list[str]:
        """Every field that any record has, in the order in which they first came."""
        return list(self._fields)

    @property
    def spilled_bytes(self) -> int:
        return self._spill.size if self._spill else 0

    def add(self, batch: Batch) -> None:
        """An empty batch still tells its fields. Records that have no numbers yet are numbered here."""
        self._fields.update(dict.fromkeys(batch.fields))
        for piece in batch.light_pieces():
            self._store(piece)

    def _store(self, batch: Batch) -> None:
        if not batch.origins.numbers:
            batch.origins = batch.origins._replace(numbers=range(self.count + 1, self.count + len(batch) + 1))
        self.count += batch.size
        if self._first is None:
            self._first = batch.coming_from(batch.origins)  # a copy, since `known` is about to be set on it
        else:
            self._spill = self._spill or Spill()
            self._refs.append(self._spill.put_batch(batch))

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """With `size`, each batch but the last has exactly that many records."""
        if size == 1:
            return chain.from_iterable(map(Batch.singles, self._stored()))
        return self._stored() if size is None else _resized(self._stored(), size)

    def _stored(self) -> Iterator[Batch]:
        if self._first:
            self._first.known = self._fields
            yield self._first
        if self._spill:
            for batch in map(self._spill.get_batch, self._refs):
                batch.known = self._fields
                yield batch

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from batch.records()

    def head(self, count: int) -> list[Record]:
        return list(islice((record for batch in self.batches(count) for record in batch.records()), count))

    def close(self) -> None:
        if self._spill:
            self._spill.close()


def records_of(batch: Batch) -> Records | None:
    """All the records of the step that gave the batch, if it has been stored."""
    return batch.known.records() if isinstance(batch.known, _Fields) else None


def _resized(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    parts: list[Batch] = []
    held = 0
    for batch in batches:
        start = 0
        while start < len(batch):
            parts.append(part := batch.slice(start, start + size - held))
            start += len(part)
            held += len(part)
            if held == size:
                yield joined(parts)
                parts, held = [], 0
    if parts:
        yield joined(parts)
