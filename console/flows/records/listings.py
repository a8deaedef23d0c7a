"""Lists of records that expressions search again and again, with hash indexes that are built on first use."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import UTC, tzinfo
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

from console.flows.records.batches import Column
from console.flows.records.values import NUMBERS, TIMES, as_moment, in_utc

_COMPARABLE = [frozenset({str}), NUMBERS | {bool}, TIMES]

# Expressions know only plain lists, so a list's indexes are found by its identity, for as long as they have an owner.
_listings: "WeakValueDictionary[int, RecordListing]" = WeakValueDictionary()

Positions = dict[tzinfo | None, dict[Hashable, list[int]]]  # by the zone of a time, and then by value


class RecordListing:
    def __init__(self, items: list[Any]) -> None:
        self.items = items
        self._indexes: dict[str, _Index] = {}
        _listings[id(items)] = self

    @classmethod
    def of(cls, items: list[Any]) -> "RecordListing":
        return _listings.get(id(items)) or cls(items)

    def matching(self, field: str, value: Any, column: Callable[[list[Any], str], Column]) -> list[Any] | None:
        """The items whose field is == `value`, as expressions compare. None where only comparing each can tell."""
        if field not in self._indexes:
            self._indexes[field] = _Index(self.items, column(self.items, field))
        return self._indexes[field].find(value)


class _Index:
    def __init__(self, items: list[Any], column: Column) -> None:
        self._items = items
        self._filled = [(at, value) for at, value in enumerate(column) if not _is_blank(value)]
        self._blank = [item for item, value in zip(items, column, strict=True) if _is_blank(value)]
        types = {type(value) for _, value in self._filled}
        self._types = next((each for each in _COMPARABLE if types <= each), frozenset())
        self._positions: dict[tzinfo | None, Positions] = {}  # by the zone of the value that is looked for
        self._found: dict[tuple[int, ...], RecordListing] = {}  # kept, since a second `where` may search one

    def find(self, value: Any) -> list[Any] | None:
        if _is_blank(value):
            return self._blank
        if type(value) not in self._types:
            return None if self._filled else []
        by_zone = self._positions_for(_zone(value))
        groups = [group for zone, held in by_zone.items() if (group := held.get(_key(value, zone)))]
        if (name := tuple(map(id, groups))) not in self._found:
            self._found[name] = RecordListing([self._items[at] for at in sorted(chain(*groups))])
        return self._found[name].items

    def _positions_for(self, zone: tzinfo | None) -> Positions:
        if zone not in self._positions:
            positions = self._positions[zone] = defaultdict(lambda: defaultdict(list))
            for at, value in self._filled:
                positions[_zone(value)][_key(value, zone)].append(at)
        return self._positions[zone]


def _is_blank(value: Any) -> bool:
    return value is None or value == ""


def _zone(value: Any) -> tzinfo | None:
    return getattr(value, "tzinfo", None)


def _key(value: Any, other_zone: tzinfo | None) -> Hashable:
    """A time without a zone is read in that of the time that it is compared with."""
    return in_utc(as_moment(value, other_zone or UTC)) if type(value) in TIMES else value
