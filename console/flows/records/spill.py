"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import pickle
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from itertools import compress
from tempfile import SpooledTemporaryFile
from types import NoneType
from typing import Any, NamedTuple

from msgspec import msgpack

from console.flows.errors import StepError
from console.flows.records.batches import Batch, Column, LazyList, Objects, Origins, Table
from console.flows.records.portions import VALUE_BYTES
from console.flows.records.values import types_in

IN_MEMORY_BYTES = 1_000_000

SpillRef = tuple[int, int]  # where something starts, and its length

MAX_TEXTS_LENGTH = 1_000_000  # beyond this a column may be one long text many times over, which pickle keeps once
_SAMPLED = 16  # one text in so many is measured

# Pickle takes any column. MessagePack is several times quicker, and is exact for one that holds only these types.
_DECODERS: dict[str, tuple[set[type], msgpack.Decoder[Column]]] = {
    "text": ({str}, msgpack.Decoder(list)),
    "whole": ({int, bool}, msgpack.Decoder(list)),
    "number": ({int, Decimal}, msgpack.Decoder(list[int | Decimal | None])),
    "date": ({date}, msgpack.Decoder(list[date | None])),
    "time": ({datetime}, msgpack.Decoder(list[datetime | None])),
}


class Packed(NamedTuple):
    """A table's columns as bytes, from which only those that a later step asks for are unpacked."""

    columns: dict[str, tuple[str, bytes]]  # by field, the name of the decoder and what it reads
    kept: bytes = b""  # if a filter dropped some of the records, a flag for each


def pack(table: Table) -> Packed:
    if isinstance(table, PackedTable):
        return table.packed
    return Packed({field: _pack(column) for field, column in table.columns.items()})


def _pack(column: Column) -> tuple[str, bytes]:
    found = types_in(column) - {NoneType}
    name = next((name for name, (types, _) in _DECODERS.items() if found <= types), "")
    if name == "text" and sum(map(len, filter(None, column[::_SAMPLED]))) * _SAMPLED > MAX_TEXTS_LENGTH:
        name = ""
    if name == "time" and any(time.tzinfo is not UTC and time.tzinfo for time in filter(None, column)):
        name = ""
    with suppress(OverflowError, UnicodeError):  # a number of over 64 bits, or half a character
        if name:
            return name, msgpack.encode(column)
    return "", pickle.dumps(column, pickle.HIGHEST_PROTOCOL)


class _Unpacking(Mapping[str, Column]):
    def __init__(self, packed: Packed) -> None:
        self._packed = packed
        self._unpacked: dict[str, Column] = {}

    def __getitem__(self, field: str) -> Column:
        if field not in self._unpacked:
            name, data = self._packed.columns[field]
            column = _DECODERS[name][1].decode(data) if name else pickle.loads(data)
            self._unpacked[field] = list(compress(column, self._packed.kept)) if self._packed.kept else column
        return self._unpacked[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed.columns)

    def __len__(self) -> int:
        return len(self._packed.columns)


class PackedTable(Table):
    __slots__ = ("packed",)

    def __init__(self, packed: Packed, origins: Origins, size: int) -> None:
        Batch.__init__(self, size, origins)
        self.packed = packed
        self.columns = _Unpacking(packed)

    @property
    def fields(self) -> Collection[str]:
        return self.packed.columns.keys()

    @property
    def weight(self) -> int:
        return sum(len(data) + VALUE_BYTES * self.size for _, data in self.packed.columns.values())

    def where(self, wanted: Sequence[Any]) -> Batch:
        """When most records stay, marking them is much less work than unpacking every column and packing it again."""
        size = sum(wanted)
        if self.packed.kept or not self.size * 0.75 < size < self.size:
            return super().where(wanted)
        kept = bytes(wanted)
        origins = self.origins.picked(lambda part: LazyList(partial(compress, part, kept), size))
        batch = PackedTable(self.packed._replace(kept=kept), origins, size)
        batch.known = self.known
        return batch


class Spill:
    """Holds things in memory up to a bound, then in a temporary file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (closed by `close`)
        self.size = 0

    def put(self, thing: Any) -> SpillRef:
        return self.write(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))

    def write(self, data: bytes) -> SpillRef:
        """Any part of it that is a pickle can then be had with `get`."""
        try:
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StepError(f"The worker's temporary folder can't hold the records: {error.strerror}.") from None
        self.size += len(data)
        return self.size - len(data), len(data)

    def get(self, ref: SpillRef) -> Any:
        return pickle.loads(self.read(ref[0], ref[0] + ref[1]))

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def put_batch(self, batch: Batch) -> SpillRef:
        return self.put((pack(batch) if isinstance(batch, Table) else batch.records(), batch.origins, len(batch)))

    def get_batch(self, ref: SpillRef) -> Batch:
        content, origins, size = self.get(ref)
        return PackedTable(content, origins, size) if isinstance(content, Packed) else Objects(content, origins)

    def close(self) -> None:
        self._file.close()
