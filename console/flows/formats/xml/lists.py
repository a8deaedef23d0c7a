"""Finds out which elements are lists."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.records.batches import Batch, Objects
from console.flows.records.store import Records
from console.flows.records.values import Record


@dataclass(slots=True)
class _Node:
    is_list: bool = False
    inner: dict[str, "_Node"] = field(default_factory=dict)


class ListTracker:
    """XML does not say which elements are lists, so one that repeats in any of a step's files is a list in all."""

    def __init__(self, named: Iterable[str] = (), indexed: Iterable[str] = ()) -> None:
        """Elements may be lists though they never repeat: those that the step names, and those that the flow takes an
        item of, as in row.tag[0].
        """
        self._named = {re.split("[.:/]", name)[-1].casefold() for name in named}
        self.expected = self._named.union(map(str.casefold, indexed))
        self._doubtful: set[tuple[str, ...]] = set()
        self._paths: set[tuple[str, ...]] = set()
        self._root = _Node()
        self._applied = self._applied_too_soon = False

    def learn(self, path: Sequence[str]) -> None:
        """The path leads from a record to the element."""
        if tuple(path) in self._paths:
            return
        self._paths.add(tuple(path))
        node = self._root
        for name in path:
            node = node.inner.setdefault(name, _Node())
        node.is_list, self._applied_too_soon = True, self._applied

    def meet(self, path: Sequence[str], value: Any) -> None:
        """Notes an expected element. If it is text, `row.tag[0]` and `length` may as well mean its characters."""
        if path[-1].casefold() in self._named or type(value) is dict:
            self.learn(path)
        else:
            self._doubtful.add(tuple(path))

    def apply(self, records: Sequence[Record]) -> None:
        """Changes the records in place."""
        self._applied |= bool(records)
        for record in records if self._root.inner else ():
            _make_lists(record, self._root)

    def finish(self, records: Records, context: Context) -> Records:
        """A step's records, gone over again if an element first repeated after some of them had been given."""
        if doubtful := sorted(self._doubtful - self._paths):
            raise StepError(
                f"A later step takes an item or the length of “{doubtful[0][-1]}”, which never repeats here. If it is "
                "a list, name it under Lists, in More options. If it is a text, write | text | length, or use left."
            )
        if not self._applied_too_soon:
            return records
        return context.collect(map(self._again, records.batches()), records.fields)

    def _again(self, batch: Batch) -> Batch:
        if isinstance(batch, Objects):
            self.apply(batch.items)
        return batch


@lru_cache(maxsize=4096)
def is_plural(outer: str, inner: str) -> bool:
    """Whether one name is that of a list of the other, as `lines` and `LineList` are of `line`."""
    outer, inner = outer.casefold(), inner.casefold()
    return outer in (f"{inner}s", f"{inner}es", f"{inner[:-1]}ies", f"{inner}list", f"{inner}_list", f"listof{inner}")


def _make_lists(fields: Record, node: _Node) -> None:
    for name, inner in node.inner.items():
        value: Any = fields.get(name)
        if value is None:
            continue
        if inner.is_list and type(value) is not list:
            value = fields[name] = [value]
        if not inner.inner:
            continue
        if type(value) is str and not value.strip():  # <lines/>
            fields[name] = {each: [] for each, below in inner.inner.items() if below.is_list} or value
        for item in value if type(value) is list else [value]:
            if type(item) is dict:
                _make_lists(item, inner)
