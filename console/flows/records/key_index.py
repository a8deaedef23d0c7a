"""A hash index of records by key, for lookups.

Two texts match only if they are the same. A number or a time matches text that reads as it. Two times match as moments,
or by what the clock shows if one has no zone.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timezone
from typing import Any

from console.flows.errors import RecordError
from console.flows.records.batches import Column
from console.flows.records.columns import read_numbers
from console.flows.records.numbers import Number, read_number
from console.flows.records.portions import weight
from console.flows.records.spilling_dict import SpillingDict
from console.flows.records.values import NUMBERS, TIMES, key_texts, types_in

Key = tuple[str | Number | date, ...]
Reading = Callable[[Column], Column]
Spellings = tuple[tuple[Key, int], ...]

_OVERHEAD = 130  # what Python spends on an entry, beyond its key's values


class KeyIndex:
    """Holds, for each key, the position of the first record that has it."""

    def __init__(self, key_size: int) -> None:
        self._entries: SpillingDict[Key, int] = SpillingDict()
        self._types: list[set[type]] = [set() for _ in range(key_size)]
        self._spellings: dict[tuple[Reading, ...], SpillingDict[Key, Spellings]] = {}
        self._zoneless: dict[int, bool] = {}  # by field of the key

    def add(self, columns: Iterable[Column], positions: range) -> list[tuple[int, int]]:
        """Returns the position of each record whose key was there already, with that of the first to have it."""
        parts = list(map(_comparable, columns))
        for types, part in zip(self._types, parts, strict=True):
            types |= _filled_types(part)
        keys = list(zip(*parts, strict=True))
        earlier, new, repeats = self._entries.having(keys), dict[Key, int](), []
        for position, key in zip(positions, keys, strict=True):
            if "" in key:  # an empty value matches nothing, as in a database
                continue
            if (first := earlier[key] if key in earlier else new.setdefault(key, position)) != position:
                repeats.append((position, first))
        self._entries.update(new, _size(parts) * len(new) // len(keys))
        return repeats

    def find(self, columns: Iterable[Column]) -> list[tuple[int, ...]]:
        """For each key in those columns, the position that is held for each key here that it matches."""
        parts = list(map(_comparable, columns))
        readings = tuple(self._reading(field, part) for field, part in enumerate(parts))
        values = _read(parts, readings)
        if all(
            reading is _as_written or types <= NUMBERS for reading, types in zip(readings, self._types, strict=True)
        ):
            return [() if first is None else (first,) for first in map(self._entries.having(values).get, values)]
        spellings = self._spellings_by_value(readings).having(values)
        keys = zip(*parts, strict=True)
        return [_among(spellings.get(value, ()), key) for key, value in zip(keys, values, strict=True)]

    def holds_numbers(self, field: int) -> bool:
        return not NUMBERS.isdisjoint(self._types[field])

    def close(self) -> None:
        self._entries.close()
        for each in self._spellings.values():
            each.close()

    def _reading(self, field: int, part: Column) -> Reading:
        """How to read one field of the key, on both sides, so that what matches comes out equal."""
        asked, held = _filled_types(part), self._types[field]
        if (str in asked and held & NUMBERS) or (str in held and asked & NUMBERS):
            return _as_numbers
        if not (asked | held) & TIMES:
            return _as_written
        if field not in self._zoneless:
            here = ([key[field] for key in some] for some in self._entries.portions())
            self._zoneless[field] = any(map(_any_zoneless, here))
        return _as_clocks if self._zoneless[field] or _any_zoneless(part) else _as_times

    def _spellings_by_value(self, readings: tuple[Reading, ...]) -> SpillingDict[Key, Spellings]:
        """Several keys here may read as one value: 7, "7" and "007"."""
        if readings not in self._spellings:
            spellings = self._spellings[readings] = SpillingDict()
            for some in self._entries.portions():
                parts = list(zip(*some, strict=True))
                values = _read(parts, readings)
                earlier, new = spellings.having(values), dict[Key, Spellings]()
                for entry, value in zip(some.items(), values, strict=True):
                    new[value] = (*(new.get(value) or earlier.get(value, ())), entry)
                spellings.update(new, 2 * _size(parts))
        return self._spellings[readings]


def _size(parts: Sequence[Column]) -> int:
    return sum(map(weight, parts)) + _OVERHEAD * len(parts[0])


def _among(spellings: Spellings, key: Key) -> tuple[int, ...]:
    return tuple(
        first
        for spelling, first in spellings
        if all(a == b or type(a) is not str or type(b) is not str for a, b in zip(key, spelling, strict=True))
    )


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
