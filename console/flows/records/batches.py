"""A batch: some records, held so that a field of all of them can be worked on at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from console.common.wording import no_such
from console.flows.errors import MissingField
from console.flows.records.field_names import real_name, spellings, value_in
from console.flows.records.portions import BATCH_BYTES, BATCH_SIZE, portions, weight
from console.flows.records.values import Record, typed, types_in

Column = Sequence[Any]
Pick = Callable[[Column], Column]
# Each step that remembers a record as sent, with the key that it is under, and a Standing followed by its digest there
MemoryKeys = tuple[tuple[str, str, str], ...]


class Novelty(StrEnum):
    """Of a record that `only_changed` has passed."""

    LAST = "="
    OUTDATED = "<"  # a later record of the same run has its key
    RESTORED = "^"  # it is as the last success left it, but a run that did not succeed passed another version


class LazyList(Sequence[Any]):
    """A list that is made only if it is read, and is spilled as the way to make it. Origins seldom are read."""

    def __init__(self, make: Callable[[], Iterable[Any]], size: int) -> None:
        self._make, self._size = make, size

    @cached_property
    def _items(self) -> list[Any]:
        return list(self._make())

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyList, (self._make, self._size)


class LazyColumns(Mapping[str, Column]):
    """Each is made when it is first read."""

    def __init__(self, fields: Collection[str], make: Callable[[str], Column]) -> None:
        self._fields, self._make = fields, make
        self._made: dict[str, Column] = {}

    def __getitem__(self, field: str) -> Column:
        if field not in self._made:
            self._made[field] = self._make(field)
        return self._made[field]

    def __contains__(self, field: object) -> bool:
        return field in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


class Origins(NamedTuple):
    """Each record's lineage: its number in the step that first gave it, its file and its line."""

    numbers: Sequence[int] = ()
    files: Sequence[str] = ()
    lines: Sequence[int] = ()
    memory_keys: Sequence[MemoryKeys] = ()
    parts: Sequence[str] = ()  # for records made from the items of a list, which item

    @classmethod
    def in_file(cls, name: str, lines: Sequence[int]) -> "Origins":
        """For records read from a file. Use 0 for a line that is not known."""
        return cls((), LazyList(partial(repeat, name, len(lines)), len(lines)), lines)

    def picked(self, pick: Pick) -> "Origins":
        return Origins(*[pick(part) if part else () for part in self])

    def take(self, indexes: Sequence[int]) -> "Origins":
        return self.picked(_at(indexes))


def _at(indexes: Sequence[int]) -> Pick:
    if len(indexes) < 2:  # for which `itemgetter` gives no tuple
        return lambda column: [column[index] for index in indexes]
    pick = itemgetter(*indexes)
    return lambda column: pick(column[:])  # a typed or lazy column's slice is a plain list, which is much quicker


NOWHERE = Origins()


class Batch(ABC):
    """Never change a batch, its columns or its records: later steps read the same ones."""

    __slots__ = ("known", "origins", "size")

    def __init__(self, size: int, origins: Origins) -> None:
        self.size = size
        self.origins = origins
        self.known: Collection[str] = ()  # the fields of all its step's records, some of which this batch may lack

    def __len__(self) -> int:
        return self.size

    @property
    @abstractmethod
    def fields(self) -> Collection[str]: ...

    @property
    @abstractmethod
    def weight(self) -> int:
        """Roughly, in bytes."""

    @abstractmethod
    def records(self) -> list[Record]: ...

    @abstractmethod
    def _column(self, field: str) -> Column: ...

    @abstractmethod
    def _spelt(self, name: str, found: list[str]) -> Column:
        """The column that `name` means, of the known fields that were `found` to match it but for letter case."""

    @abstractmethod
    def _picked(self, pick: Pick, origins: Origins) -> "Batch": ...

    @abstractmethod
    def _copy(self, origins: Origins) -> "Batch": ...

    @abstractmethod
    def _singles(self, origins: Iterable[Origins]) -> Iterator["Batch"]: ...

    def column(self, field: str) -> Column:
        """Each record's value of a field, or of a path such as address.city; None where a record lacks it."""
        return self._column(field) if field in (self.known or self.fields) else self.named(field)

    def named(self, name: str) -> Column:
        """`column`, for a name that a person wrote: each file or record may spell it in a letter case of its own."""
        known = self.known or self.fields
        if found := spellings(name, known):
            return self._spelt(name, found)
        first, *rest = name.split(".")
        if not (found := spellings(first, known)):
            raise MissingField(no_such("field", name, known))
        column = self._spelt(first, found)
        for part in rest:
            column = [value_in(value, part) for value in column]
        return column

    def tuples(self, fields: Iterable[str]) -> list[tuple[Any, ...]]:
        return list(zip(*map(self.column, fields), strict=True))

    def where(self, wanted: Sequence[Any]) -> "Batch":
        return self if all(wanted) else self._pick(lambda column: list(compress(column, wanted)))

    def take(self, indexes: Sequence[int]) -> "Batch":
        return self._pick(_at(indexes))

    def view(self, indexes: Sequence[int]) -> "Batch":
        """As `take`, for a reader that wants only a few of the fields, and keeps no batch."""
        return self.take(indexes)

    def slice(self, start: int, stop: int) -> "Batch":
        return self._pick(itemgetter(slice(start, stop)))

    def coming_from(self, origins: Origins) -> "Batch":
        """The same records as another batch, which may have origins and known fields of its own."""
        batch = self._copy(origins)
        batch.known = self.known
        return batch

    def pieces(self, size: int) -> Iterable["Batch"]:
        """Its records, at most `size` at a time."""
        if 0 < self.size <= size:
            return [self]
        return (self.slice(start, start + size) for start in range(0, self.size, size))

    def singles(self) -> Iterator["Batch"]:
        """Each record as a batch of its own, several times quicker than by slices."""
        known = self.known or self.fields
        parts = (zip(part) if part else repeat(()) for part in self.origins)
        for one in self._singles(map(Origins, *parts)):
            one.known = known
            yield one

    def light_pieces(self) -> Iterator["Batch"]:
        """Its records, with no more of them together than belong in one batch. A little over is not worth halving."""
        for piece in self.pieces(BATCH_SIZE):
            if len(piece) == 1 or piece.weight <= 2 * BATCH_BYTES:
                yield piece
            else:
                for half in piece.pieces((len(piece) + 1) // 2):
                    yield from half.light_pieces()

    def place(self, index: int) -> str:
        """How errors name a record: “Record 17 (orders.csv, line 18)”."""
        numbers, files, lines, *_ = self.origins
        if files and not numbers:  # a row that never became a record
            return f"“{files[index]}”, line {lines[index]}"
        name = f"Record {numbers[index] if numbers else index + 1}"
        if not (files and files[index]):
            return name
        return f"{name} ({files[index]}, line {lines[index]})" if lines[index] else f"{name} ({files[index]})"

    def memory_keys(self, index: int) -> MemoryKeys:
        return self.origins.memory_keys[index] if self.origins.memory_keys else ()

    def _pick(self, pick: Pick) -> "Batch":
        batch = self._picked(pick, self.origins.picked(pick))
        batch.known = self.known or self.fields
        return batch


class ColumnBatch(Batch):
    """Records that all have the same fields, held by column. Much the faster kind."""

    __slots__ = ("columns",)

    def __init__(self, columns: Mapping[str, Column], origins: Origins = NOWHERE, size: int | None = None) -> None:
        super().__init__(len(next(iter(columns.values()), ())) if size is None else size, origins)
        self.columns = columns

    @classmethod
    def of_rows(cls, fields: Sequence[str], rows: Sequence[Sequence[Any]], origins: Origins = NOWHERE) -> "ColumnBatch":
        """From rows as a CSV reader or a database cursor gives them, each as long as `fields`."""
        columns = zip(*rows, strict=True) if rows else [()] * len(fields)
        return cls(dict(zip(fields, columns, strict=True)), origins)

    @property
    def fields(self) -> Collection[str]:
        return self.columns.keys()

    @property
    def weight(self) -> int:
        return sum(map(weight, self.columns.values()))

    def records(self) -> list[Record]:
        return list(map(dict, map(zip, repeat(tuple(self.columns)), zip(*self.columns.values(), strict=True))))

    def named(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else super().named(name)

    def view(self, indexes: Sequence[int]) -> Batch:
        pick = _at(indexes)
        origins = self.origins.picked(lambda part: LazyList(partial(pick, part), len(indexes)))
        batch = ColumnBatch(LazyColumns(self.fields, lambda field: pick(self.columns[field])), origins, len(indexes))
        batch.known = self.known
        return batch

    def _column(self, field: str) -> Column:
        return self.columns[field] if field in self.fields else [None] * self.size

    def _spelt(self, name: str, found: list[str]) -> Column:
        if own := [field for field in found if field in self.fields]:
            return self.columns[real_name(name, own)]
        if self.origins.files:  # one whose column was renamed must fail as it would alone, and not pass for empty
            raise MissingField(f"“{self.origins.files[0]}”: {no_such('field', name, self.fields)}")
        return [None] * self.size

    def _picked(self, pick: Pick, origins: Origins) -> Batch:
        return ColumnBatch({field: pick(column) for field, column in self.columns.items()}, origins)

    def _copy(self, origins: Origins) -> Batch:
        return ColumnBatch(dict(self.columns), origins)

    def _singles(self, origins: Iterable[Origins]) -> Iterator[Batch]:
        rows = zip(*map(zip, self.columns.values()), strict=True)
        return map(ColumnBatch, map(dict, map(zip, repeat(tuple(self.columns)), rows)), origins, repeat(1))


class Objects(Batch):
    """Records that may each have fields of their own, as in JSON."""

    __slots__ = ("items",)

    def __init__(self, items: Iterable[Record], origins: Origins = NOWHERE) -> None:
        self.items = list(items)
        super().__init__(len(self.items), origins)

    @property
    def fields(self) -> Collection[str]:
        return dict.fromkeys(chain.from_iterable(self.items))

    @property
    def weight(self) -> int:
        return weight(self.items)

    def records(self) -> list[Record]:
        return self.items

    def _column(self, field: str) -> Column:
        return [item.get(field) for item in self.items]

    def _spelt(self, name: str, found: list[str]) -> Column:
        if len(found) == 1:
            return self._column(found[0])
        owned = ([field for field in found if field in item] for item in self.items)
        return [item[real_name(name, own)] if own else None for item, own in zip(self.items, owned, strict=True)]

    def _picked(self, pick: Pick, origins: Origins) -> Batch:
        return Objects(pick(self.items), origins)

    def _copy(self, origins: Origins) -> Batch:
        return Objects(self.items, origins)

    def _singles(self, origins: Iterable[Origins]) -> Iterator[Batch]:
        return map(Objects, zip(self.items), origins)


def free_name(name: str, *taken: Collection[str]) -> str:
    """The name for an added field, with as many _ in front as it takes not to overwrite another."""
    while any(name in names for names in taken):
        name = f"_{name}"
    return name


def batched(records: Iterable[Record]) -> Iterator[Batch]:
    return map(Objects, portions(records))


def coalesced(batches: Iterable[Batch], size: int = BATCH_SIZE, most_bytes: int = BATCH_BYTES) -> Iterator[Batch]:
    """Joins batches that follow each other, for as long as the whole stays within both bounds."""
    parts: list[Batch] = []
    count = held = 0
    for part in chain.from_iterable(batch.pieces(size) for batch in batches):
        added = part.weight
        if parts and (count + len(part) > size or held + added > most_bytes):
            yield joined(parts)
            parts, count, held = [], 0, 0
        parts.append(part)
        count, held = count + len(part), held + added
    if parts:
        yield joined(parts)


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch of the records of several, which come from the same step. A column is joined when it is read."""
    if len(batches) == 1:
        return batches[0]
    origins = Origins(*(_joined_origins(batches, part) for part in Origins._fields))
    fields = list(batches[0].fields)
    whole: Batch
    if all(isinstance(batch, ColumnBatch) and list(batch.fields) == fields for batch in batches):
        columns = LazyColumns(batches[0].fields, partial(_joined_column, tuple(batches)))
        whole = ColumnBatch(columns, origins, sum(map(len, batches)))
    else:
        whole = Objects(chain(*(batch.records() for batch in batches)), origins)
    whole.known = batches[0].known
    return whole


def _joined_column(batches: Sequence[Batch], field: str) -> Column:
    columns = [batch.column(field) for batch in batches]
    return typed(chain(*columns), set[type]().union(*map(types_in, columns)))


def _joined_origins(batches: Sequence[Batch], part: str) -> Column:
    """Stored records that join a run's own may lack a part of their origins, which is then left blank."""
    columns = [getattr(batch.origins, part) for batch in batches]
    if not (some := next(filter(None, columns), None)):
        return []
    blank = type(some[0])()
    whole = [column or [blank] * len(batch) for column, batch in zip(columns, batches, strict=True)]
    return LazyList(partial(chain, *whole), sum(map(len, whole)))
