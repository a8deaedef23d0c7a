"""A hash index of records by key, for lookups.

Two texts match only if they are the same. A number or a time matches text that reads as it. Two times match as moments,
or by what the clock shows if one has no zone.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timezone
from typing import Any, Literal

from console.flows.errors import RecordError
from console.flows.records.batches import Batch, Column
from console.flows.records.columns import read_numbers
from console.flows.records.numbers import Number, read_number
from console.flows.records.values import NUMBERS, TIMES, canonical, key_texts, types_in

IfSeveral = Literal["fail", "first", "last"]
Key = tuple[str | Number | date, ...]
Reading = Callable[[Column], Column]

SEVERAL = b""  # in place of records that have one key and differ
_OVERHEAD = 210  # what Python spends on an entry, beyond its key and values


class KeyIndex:
    """Each record's values are kept pickled, which takes a fraction of the memory."""

    def __init__(self, key: Sequence[str], fields: Sequence[str], if_several: IfSeveral) -> None:
        self.fields = fields
        self.size = 0  # roughly, in bytes
        self._key = key
        self._if_several = if_several
        self._entries: dict[Key, bytes] = {}
        self._types: list[set[type]] = [set() for _ in key]
        self._spellings: dict[tuple[Reading, ...], dict[Key, list[Key]]] = {}
        self._zoneless: dict[int, bool] = {}  # by field of the key

    def add(self, batch: Batch) -> None:
        parts = [_comparable(batch.named(field)) for field in self._key]
        for types, part in zip(self._types, parts, strict=True):
            types |= _filled_types(part)
        for key, values in zip(zip(*parts, strict=True), batch.tuples(self.fields) or [()] * len(batch), strict=True):
            if "" in key:  # an empty value matches nothing, as in a database
                continue
            packed = pickle.dumps(values)
            if (earlier := self._entries.get(key)) is None:
                self.size += _OVERHEAD + len(repr(key))
            else:
                packed = self._one_of(earlier, packed)
                self.size -= len(earlier)
                if self._if_several == "last":
                    del self._entries[key]  # so that it moves to the end
            self._entries[key] = packed
            self.size += len(packed)

    def find(self, columns: Iterable[Column]) -> list[bytes | None]:
        """For each key in those columns: the pickled values, SEVERAL or None."""
        parts = list(map(_comparable, columns))
        readings = tuple(self._reading(field, part) for field, part in enumerate(parts))
        values = _read(parts, readings)
        if all(
            reading is _as_written or types <= NUMBERS for reading, types in zip(readings, self._types, strict=True)
        ):
            return list(map(self._entries.get, values))
        spellings = self._spellings_by_value(readings)
        keys = zip(*parts, strict=True)
        return [self._among(spellings.get(value, ()), key) for key, value in zip(keys, values, strict=True)]

    def _reading(self, field: int, part: Column) -> Reading:
        """How to read one field of the key, on both sides, so that what matches comes out equal."""
        asked, held = _filled_types(part), self._types[field]
        if (str in asked and held & NUMBERS) or (str in held and asked & NUMBERS):
            return _as_numbers
        if not (asked | held) & TIMES:
            return _as_written
        if field not in self._zoneless:
            self._zoneless[field] = _any_zoneless([key[field] for key in self._entries])
        return _as_clocks if self._zoneless[field] or _any_zoneless(part) else _as_times

    def _spellings_by_value(self, readings: tuple[Reading, ...]) -> dict[Key, list[Key]]:
        """Several keys here may read as one value: 7, "7" and "007"."""
        if readings not in self._spellings:
            spellings = self._spellings[readings] = defaultdict(list)
            parts = list(zip(*self._entries, strict=True)) or [()] * len(readings)
            for key, value in zip(self._entries, _read(parts, readings), strict=True):
                spellings[value].append(key)
        return self._spellings[readings]

    def _among(self, spellings: Iterable[Key], key: Key) -> bytes | None:
        found = None
        for spelling in spellings:
            if all(a == b or type(a) is not str or type(b) is not str for a, b in zip(key, spelling, strict=True)):
                found = self._entries[spelling] if found is None else self._one_of(found, self._entries[spelling])
        return found

    def _one_of(self, earlier: bytes, later: bytes) -> bytes:
        if self._if_several != "fail":
            return earlier if self._if_several == "first" else later
        alike = earlier and later and canonical(list(pickle.loads(earlier))) == canonical(list(pickle.loads(later)))
        return earlier if alike else SEVERAL


def _comparable(column: Column) -> Column:
    """Numbers and times as they are, and all else as text."""
    if types_in(column) <= NUMBERS | {str}:
        return column
    return [
        _at_its_offset(value) if type(value) in NUMBERS | TIMES else text
        for value, text in zip(column, key_texts(column), strict=True)
    ]


def _at_its_offset(value: Any) -> Any:
    """Within one named zone, Python takes the two passes of a repeated hour to be equal."""
    offset = value.utcoffset() if type(value) is datetime else None
    return value if offset is None else value.replace(tzinfo=timezone(offset))


def _filled_types(part: Column) -> set[type]:
    return types_in([value for value in part if value != ""] if "" in part else part)


def _read(parts: Sequence[Column], readings: Sequence[Reading]) -> list[Key]:
    return list(zip(*(read(part) for part, read in zip(parts, readings, strict=True)), strict=True))


def _as_written(part: Column) -> Column:
    return part


def _as_numbers(part: Column) -> Column:
    return part if str not in types_in(part) else read_numbers(part) or list(map(_as_number, part))


def _as_number(value: Any) -> Any:
    try:
        return read_number(value) if type(value) is str else value
    except RecordError:
        return value


def _as_times(part: Column) -> Column:
    return list(map(_as_time, part))


def _as_time(value: Any) -> Any:
    try:
        return datetime.fromisoformat(str(value).strip()) if type(value) in (str, date) else value
    except ValueError:
        return value


def _as_clocks(part: Column) -> Column:
    return [time.replace(tzinfo=None) if type(time) is datetime else time for time in _as_times(part)]


def _any_zoneless(part: Column) -> bool:
    return any(type(time) is datetime and not time.tzinfo for time in _as_times(part))
