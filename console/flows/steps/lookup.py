import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from console.flows.batches import Batch, Objects, Table, free_name
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FieldName, Kind, Source, SourceId, ask
from console.flows.records import Records
from console.flows.step import Group, Step
from console.flows.values import canonical, key_texts, shown

MAX_BYTES = 100_000_000
_OVERHEAD = 170  # what Python spends on an entry, beyond its key and values
_SEVERAL = b""


@dataclass(slots=True)
class _Index:
    of: Records
    fields: list[str]
    entries: dict[str, bytes]  # packed, which takes a fraction of the memory


class Lookup(Step):
    title = "Look up"
    summary = "Adds to each record the fields of the matching record from another step."
    icon = "combine"
    group = Group.SHAPE
    gives_records = True

    type: Literal["lookup"]
    source: Source
    other: SourceId = ask(
        Kind.SOURCE,
        "Look in",
        "If a field's name is taken, it gets that step's id in front: `customers_name`.",
        alias="in",
    )
    match: dict[FieldName, FieldName] = ask(
        Kind.FIELD_PAIRS, "Match", "Each field of the record, with the field there that must equal it.", min_length=1
    )
    if_missing: Literal["keep", "drop", "fail"] = ask(
        Kind.CHOICE, "If none matches", "Keep the record with those fields empty, drop it, or fail.", default="keep"
    )
    if_several: Literal["fail", "first", "last"] = ask(
        Kind.CHOICE, "If several match", "Fail if they differ, or use the first or the last.", default="fail"
    )

    def run(self, context: Context) -> Records:
        index: _Index | None = context.state.get("index")
        if index is None or index.of is not context.source(self.other):
            index = context.state["index"] = self._index(context)
        own = context.source(self.source).fields
        prefix = self.other.replace(".", "_")
        added = [free_name(f"{prefix}_{field}", own, index.fields) if field in own else field for field in index.fields]
        records = context.collect(self._joined(context, index, added), own + added)
        if not context.in_loop:
            context.state.clear()
        return records

    def _index(self, context: Context) -> _Index:
        other = context.source(self.other)
        index = _Index(other, [field for field in other.fields if self.match.get(field) != field], {})
        size = 0
        for batch in context.batches(self.other):
            rows = batch.tuples(index.fields) or [()] * len(batch)
            for key, values in zip(_keys(batch, self.match.values()), rows, strict=True):
                if key is None:
                    continue
                earlier = index.entries.get(key)
                if earlier is None or self.if_several == "last":
                    index.entries[key] = packed = pickle.dumps(values)
                    size += len(packed) - len(earlier) if earlier else _OVERHEAD + len(key) + len(packed)
                elif earlier and self.if_several == "fail" and _differ(pickle.loads(earlier), values):
                    index.entries[key] = _SEVERAL
            if size > MAX_BYTES:
                raise StepError(
                    f"“{self.other}” is too large to look things up in: the most is {MAX_BYTES // 10**6} MB. "
                    "Keep only the records and fields that are needed, or join the two in the database."
                )
        return index

    def _joined(self, context: Context, index: _Index, added: list[str]) -> Iterator[Batch]:
        nothing = (None,) * len(added)
        for batch in context.batches(self.source):
            found = [None if key is None else index.entries.get(key) for key in _keys(batch, self.match)]
            if _SEVERAL in found:
                self._refuse(context, batch, found.index(_SEVERAL), "Several different records")
            if self.if_missing == "fail" and None in found:
                self._refuse(context, batch, found.index(None), "No records")
            extra = Table.of_rows(added, [pickle.loads(packed) if packed else nothing for packed in found])
            if isinstance(batch, Table):
                batch = Table({**batch.columns, **extra.columns}, batch.origins)
            elif added:
                batch = Objects(map(dict.__or__, batch.records(), extra.records()), batch.origins)
            yield batch.where(list(map(bool, found))) if self.if_missing == "drop" else batch

    def _refuse(self, context: Context, batch: Batch, position: int, how_many: str) -> None:
        values = ", ".join(f"{field} {shown(batch.column(field)[position])}" for field in self.match)
        start = f"{how_many} in “{self.other}” match"
        context.reject(batch, position, StepError(f"{start} it.", detail=f"{start} {values}."))


def _keys(batch: Batch, fields: Iterable[str]) -> list[str | None]:
    """An empty value matches nothing, as in a database."""
    parts = zip(*(key_texts(batch.column(field)) for field in fields), strict=True)
    return [(repr(key) if len(key) > 1 else key[0]) if all(key) else None for key in parts]


def _differ(first: Iterable[Any], second: Iterable[Any]) -> bool:
    return bool(canonical(list(first)) != canonical(list(second)))
