"""Records to be found by key. Texts match if they are the same, and a number matches text that reads as it."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from console.flows.batches import Batch, Column
from console.flows.columns import read_numbers
from console.flows.errors import RecordError
from console.flows.numbers import Number, read_number
from console.flows.values import NUMBERS, canonical, key_texts, types_in

IfSeveral = Literal["fail", "first", "last"]
Key = tuple[str | Number, ...]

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
        self._spellings: dict[tuple[bool, ...], dict[Key, list[Key]]] = {}

    def add(self, batch: Batch) -> None:
        parts = [_comparable(batch.column(field)) for field in self._key]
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
        crossed = tuple(map(_text_meets_number, map(_filled_types, parts), self._types))
        values = _by_value(parts, crossed)
        if not any(cross and str in types for cross, types in zip(crossed, self._types, strict=True)):
            return list(map(self._entries.get, values))
        spellings = self._spellings_by_value(crossed)
        keys = zip(*parts, strict=True)
        return [self._among(spellings.get(value, ()), key) for key, value in zip(keys, values, strict=True)]

    def _spellings_by_value(self, crossed: tuple[bool, ...]) -> dict[Key, list[Key]]:
        """Several keys here may read as one number: 7, "7" and "007"."""
        if crossed not in self._spellings:
            spellings = self._spellings[crossed] = defaultdict(list)
            parts = list(zip(*self._entries, strict=True)) or [()] * len(crossed)
            for key, value in zip(self._entries, _by_value(parts, crossed), strict=True):
                spellings[value].append(key)
        return self._spellings[crossed]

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
    """Numbers as they are, and all else as text."""
    types = types_in(column)
    if types <= NUMBERS | {str}:
        return column
    texts = key_texts(column)
    if not types & NUMBERS:
        return texts
    return [value if type(value) in NUMBERS else text for value, text in zip(column, texts, strict=True)]


def _filled_types(part: Column) -> set[type]:
    return types_in([value for value in part if value != ""] if "" in part else part)


def _text_meets_number(one: set[type], other: set[type]) -> bool:
    return bool((str in one and other & NUMBERS) or (str in other and one & NUMBERS))


def _by_value(parts: Sequence[Column], crossed: Sequence[bool]) -> list[Key]:
    read = (_as_numbers(part) if cross else part for part, cross in zip(parts, crossed, strict=True))
    return list(zip(*read, strict=True))


def _as_numbers(part: Column) -> Column:
    return part if str not in types_in(part) else read_numbers(part) or list(map(_as_number, part))


def _as_number(value: Any) -> Any:
    try:
        return read_number(value) if type(value) is str else value
    except RecordError:
        return value
