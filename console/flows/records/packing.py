"""A table's columns as bytes, from which only those that a later step asks for are unpacked."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache, partial, reduce
from itertools import compress
from operator import or_
from types import GenericAlias, NoneType
from typing import Any

from msgspec import Struct, msgpack, structs

from console.flows.records.batches import Batch, Column, ColumnBatch, LazyColumns, LazyList, Origins
from console.flows.records.portions import VALUE_BYTES, weight
from console.flows.records.values import typed, types_in, zones_in

Row = tuple[Any, ...]
Unpack = Callable[[bytes | bytearray], Row]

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


class Packed(Struct, frozen=True):
    """One column."""

    decoder: str
    data: bytes
    types: set[type] | None = None  # of its values, if they are known
    kept: bytes = b""  # if a filter dropped some of the values, a flag for each
    weight: int = 0  # of the values of a pickle, which may keep one for many

    def unpacked(self) -> Column:
        column = _DECODERS[self.decoder](self.data)
        values = compress(column, self.kept) if self.kept else column
        return typed(values, self.types) if self.types else list(values)


def pack(table: ColumnBatch) -> dict[str, Packed]:
    parts = table.parts if isinstance(table, PackedTable) else table.columns
    return {field: part if isinstance(part, Packed) else _pack(part) for field, part in parts.items()}


def _pack(column: Column) -> Packed:
    with suppress(TypeError, UnicodeError):  # not all are text, or one has half a character
        if _is_short(column):
            data = _BETWEEN_TEXTS.join(column).encode()
            if data.count(_BETWEEN_TEXTS.encode()) == len(column) - 1:
                return Packed("joined", data, {str})
    found = types_in(column)
    if (name := _decoder_for(column, found)) == "text" and not _is_short(column):
        name = ""
    with suppress(OverflowError, UnicodeError):  # a number of over 64 bits, or half a character
        if name:
            return Packed(name, msgpack.encode(column), found)
    return Packed("", pickle.dumps(column, pickle.HIGHEST_PROTOCOL), weight=weight(column))


def _decoder_for(column: Column, found: set[type]) -> str:
    """Its name in `_TYPES`, if MessagePack is exact for a column of those types."""
    name = next((name for name, types in _TYPES.items() if found - {NoneType} <= types), "")
    return "" if name == "time" and not zones_in(column) <= {None, UTC} else name


def pack_rows(rows: Sequence[Row], columns: Sequence[Column]) -> tuple[list[bytes], Unpack]:
    """Each row of those columns by itself, for a reader that wants them in any order, and the way to unpack one."""
    names = tuple(_decoder_for(column, types_in(column)) for column in columns)
    with suppress(OverflowError, UnicodeError):
        if all(names):
            return list(map(msgpack.encode, rows)), _row_decoder(names)
    return list(map(pickle.dumps, rows)), pickle.loads


@lru_cache
def _row_decoder(names: tuple[str, ...]) -> Unpack:
    types = tuple(reduce(or_, _TYPES[name], NoneType) for name in names)
    return msgpack.Decoder(GenericAlias(tuple, types)).decode


def _is_short(texts: Column) -> bool:
    return sum(map(len, filter(None, texts[::_SAMPLED]))) * _SAMPLED <= MAX_TEXTS_LENGTH


def _unpacked(parts: Mapping[str, Packed | Column], field: str) -> Column:
    part = parts[field]
    return part.unpacked() if isinstance(part, Packed) else part


class PackedTable(ColumnBatch):
    """Records of which some columns, or all, are still packed."""

    __slots__ = ("parts",)

    def __init__(self, parts: Mapping[str, Packed | Column], origins: Origins, size: int) -> None:
        super().__init__(LazyColumns(parts, partial(_unpacked, parts)), origins, size)
        self.parts = parts

    @property
    def weight(self) -> int:
        return sum(
            max(len(part.data) + VALUE_BYTES * self.size, part.weight) if isinstance(part, Packed) else weight(part)
            for part in self.parts.values()
        )

    def where(self, wanted: Sequence[Any]) -> Batch:
        """Unless few records stay, marking them is much less work than unpacking every column and packing it again."""
        kept = bytes(wanted)
        size = len(kept) - kept.count(0)
        earlier = {part.kept if isinstance(part, Packed) else b"" for part in self.parts.values()}
        if not max([self.size, *map(len, earlier)]) * _WORTH_MARKING < size < self.size:
            return super().where(wanted)
        flags = {each: _both(each, kept) for each in earlier}
        parts = {field: _marked(part, flags[part.kept]) for field, part in pack(self).items()}
        origins = self.origins.picked(lambda part: LazyList(partial(compress, part, kept), size))
        batch = PackedTable(parts, origins, size)
        batch.known = self.known
        return batch


def _both(earlier: bytes, later: bytes) -> bytes:
    """The flags of the values that pass two filters. The later has one for each value that passed the earlier."""
    following = iter(later)
    return bytes([flag and next(following) for flag in earlier]) if earlier else later


def _marked(column: Packed, kept: bytes) -> Packed:
    """Of several types, one may have been dropped."""
    return structs.replace(column, types=column.types if len(column.types or ()) == 1 else None, kept=kept)
