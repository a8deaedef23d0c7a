"""The list in a long JSON reply. As Python objects it would take up to twenty times its size, so it stays JSON."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain
from operator import eq
from typing import Any, Self

import msgspec

from console.common import exactjson
from console.flows.errors import StepError
from console.flows.records.portions import BATCH_SIZE

LONG_REPLY = 2_000_000  # characters

_one_level = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw] | None).decode


class LongList(Sequence[Any]):
    """Decodes a part of itself at a time, afresh at each reading. So a change to an item is not kept."""

    def __init__(self, items: list[msgspec.Raw]) -> None:
        self._range = range(len(items))
        self._as_records = False
        size = max(1, min(BATCH_SIZE, LONG_REPLY * len(items) // (sum(map(len, items)) or 1)))
        self._starts = range(0, len(items), size)
        self._parts = [b"[%b]" % b",".join(items[start : start + size]) for start in self._starts]

    def as_records(self) -> Self:
        """With each item that is no object as a record's one field."""
        records = copy(self)
        records._as_records = True
        return records

    def parts(self) -> Iterator[list[Any]]:
        for start, part in zip(self._starts, self._parts, strict=True):
            if start < self._range.stop and start + self._starts.step > self._range.start:
                yield self._decoded(part)[max(0, self._range.start - start) : self._range.stop - start]

    def __len__(self) -> int:
        return len(self._range)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.parts())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            assert index.step is None
            some = copy(self)
            some._range = self._range[index]
            return some
        part, at = divmod(self._range[index], self._starts.step)
        return self._decoded(self._parts[part])[at]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def _decoded(self, part: bytes) -> list[Any]:
        try:
            items: list[Any] = exactjson.decode(part)
        except (msgspec.DecodeError, RecursionError, ArithmeticError):
            raise StepError("The reply holds a value that can't be read, such as a number that is too long.") from None
        return as_records(items) if self._as_records else items


def as_records(items: list[Any]) -> list[Any]:
    return [item if type(item) is dict else {"value": item} for item in items]


def parts_of(items: Sequence[Any]) -> Iterator[list[Any]]:
    return items.parts() if isinstance(items, LongList) else iter([list(items)])


def decode_around(text: str | msgspec.Raw, path: str) -> Any:
    """JSON, in which the list at a dotted path is a LongList."""
    try:
        outer = _one_level(text) if len(text) > LONG_REPLY else None
    except msgspec.ValidationError:  # it is neither a list nor an object
        outer = None
    if type(outer) is list and outer and not path:
        return LongList(outer)
    if type(outer) is dict and path:
        first, _, rest = (path, "", "") if path in outer else path.partition(".")
        return {
            name: decode_around(raw, rest) if name == first else exactjson.decode(raw) for name, raw in outer.items()
        }
    del outer
    return exactjson.decode(text)
