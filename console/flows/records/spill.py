"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import pickle
from collections.abc import Callable, Sequence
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
from console.flows.records.batches import Batch, Column, ColumnBatch, LazyColumns, LazyList, Objects, Origins
from console.flows.records.portions import VALUE_BYTES
from console.flows.records.values import types_in, zones_in

IN_MEMORY_BYTES = 1_000_000

SpillRef = tuple[int, int]  # where something starts, and its length

MAX_TEXTS_LENGTH = 1_000_000  # beyond this a column may be one long text many times over, which pickle keeps once
_SAMPLED = 16  # one text in so many is measured
_WORTH_MARKING = 0.3  # of the records that were packed
_BETWEEN_TEXTS = "\0"

# Pickle takes any column. MessagePack is several times quicker, and is exact for one that holds only these types.
# Quicker still, for one that holds nothing but text, is to join it.
_TYPES: dict[str, set[type]] = {
    "text": {str},
    "whole": {int, bool},
    "number": {int, Decimal},
    "date": {date},
    "time": {datetime},
}
_DECODERS: dict[str, Callable[[bytes], Column]] = {
    "joined": lambda data: data.decode().split(_BETWEEN_TEXTS),
    "text": msgpack.Decoder(list).decode,
    "whole": msgpack.Decoder(list).decode,
    "number": msgpack.Decoder(list[int | Decimal | None]).decode,
    "date": msgpack.Decoder(list[date | None]).decode,
    "time": msgpack.Decoder(list[datetime | None]).decode,
    "": pickle.loads,
}


class Packed(NamedTuple):
    """A table's columns as bytes, from which only those that a later step asks for are unpacked."""

    columns: dict[str, tuple[str, bytes]]  # by field, the name of the decoder and what it reads
    kept: bytes = b""  # if a filter dropped some of the records, a flag for each


def pack(table: ColumnBatch) -> Packed:
    if isinstance(table, PackedTable):
        return table.packed
    return Packed({field: _pack(column) for field, column in table.columns.items()})


def _pack(column: Column) -> tuple[str, bytes]:
    with suppress(TypeError, UnicodeError):  # not all are text, or one has half a character
        if _is_short(column):
            data = _BETWEEN_TEXTS.join(column).encode()
            if data.count(_BETWEEN_TEXTS.encode()) == len(column) - 1:
                return "joined", data
    found = types_in(column) - {NoneType}
    name = next((name for name, types in _TYPES.items() if found <= types), "")
    if (name == "text" and not _is_short(column)) or (name == "time" and not zones_in(column) <= {None, UTC}):
        name = ""
    with suppress(OverflowError, UnicodeError):  # a number of over 64 bits, or half a character
        if name:
            return name, msgpack.encode(column)
    return "", pickle.dumps(column, pickle.HIGHEST_PROTOCOL)


def _is_short(texts: Column) -> bool:
    return sum(map(len, filter(None, texts[::_SAMPLED]))) * _SAMPLED <= MAX_TEXTS_LENGTH


def _unpacked(packed: Packed, field: str) -> Column:
    name, data = packed.columns[field]
    column = _DECODERS[name](data)
    return list(compress(column, packed.kept)) if packed.kept else column


class PackedTable(ColumnBatch):
    __slots__ = ("packed",)

    def __init__(self, packed: Packed, origins: Origins, size: int) -> None:
        super().__init__(LazyColumns(packed.columns, partial(_unpacked, packed)), origins, size)
        self.packed = packed

    @property
    def weight(self) -> int:
        return sum(len(data) + VALUE_BYTES * self.size for _, data in self.packed.columns.values())

    def where(self, wanted: Sequence[Any]) -> Batch:
        """Unless few records stay, marking them is much less work than unpacking every column and packing it again."""
        size, earlier = sum(wanted), self.packed.kept
        if not len(earlier or wanted) * _WORTH_MARKING < size < self.size:
            return super().where(wanted)
        kept = bytes(wanted)
        origins = self.origins.picked(lambda part: LazyList(partial(compress, part, kept), size))
        if earlier:
            following = iter(kept)
            kept = bytes([flag and next(following) for flag in earlier])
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
        return self.put((pack(batch) if isinstance(batch, ColumnBatch) else batch.records(), batch.origins, len(batch)))

    def get_batch(self, ref: SpillRef) -> Batch:
        content, origins, size = self.get(ref)
        return PackedTable(content, origins, size) if isinstance(content, Packed) else Objects(content, origins)

    def close(self) -> None:
        self._file.close()
