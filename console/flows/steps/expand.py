from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from typing import Any, Literal

from console.flows.context import Context
from console.flows.fields import FieldName, Kind, Source, setting
from console.flows.records.batches import Batch, Objects, free_name
from console.flows.records.field_names import find_field, spellings
from console.flows.records.portions import portions
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import Record, is_empty
from console.flows.step import Category, Step


class Expand(Step):
    title = "Expand a list"
    summary = "Makes a record for each item of a list, with the other fields of the record that held it."
    icon = "list-tree"
    group = Category.SHAPE
    gives_records = True

    type: Literal["expand"]
    source: Source
    field: FieldName = setting(
        Kind.FIELD,
        "List",
        "An item's field whose name is taken gets the list's name in front: `lines_id`. "
        "A value that is not a list counts as one item.",
    )
    if_empty: Literal["drop", "keep"] = setting(
        Kind.CHOICE,
        "If the list is empty",
        "Drop the record, or keep it once with no item.",
        default="drop",
        labels={"drop": "Drop the record", "keep": "Keep the record"},
    )

    def output_schema(self, earlier: Schemas) -> Schema:
        """Only the data tells which fields the items have."""
        source = earlier[self.source]
        own = source.find(self.field)
        return Schema({name: each for name, each in source.fields.items() if name != own}, is_complete=False)

    def run(self, context: Context) -> Records:
        return context.collect(self._batches(context))

    def _batches(self, context: Context) -> Iterator[Batch]:
        taken = set(context.source(self.source).fields)
        taken -= {self.field} if self.field in taken else set(spellings(self.field, taken))
        for batch in context.batches(self.source):
            for some in portions(self._expanded(batch, taken)):
                indexes, parts, records = zip(*some, strict=True)
                yield Objects(records, batch.origins.take(indexes)._replace(parts=parts))

    def _expanded(self, batch: Batch, taken: set[str]) -> Iterator[tuple[int, str, Record]]:
        path = [self.field] if spellings(self.field, batch.known) else self.field.split(".")
        name = path[-1]
        names_for = lru_cache(partial(_named, name, taken))
        for index, (record, value) in enumerate(zip(batch.records(), batch.named(self.field), strict=True)):
            parent = _without(record, path)
            items = value if type(value) is list else [] if is_empty(value) else [value]
            within = batch.origins.parts[index] if batch.origins.parts else ""
            if not items and self.if_empty == "keep":
                yield index, within, parent
            for position, item in enumerate(items):
                own = item if type(item) is dict else {name: item}
                if not taken.isdisjoint(own):
                    own = dict(zip(names_for(tuple(own)), own.values(), strict=True))
                yield index, f"{within}/{position}", parent | own


def _named(list_name: str, taken: Collection[str], own: Collection[str]) -> list[str]:
    return [free_name(f"{list_name}_{field}", taken, own) if field in taken else field for field in own]


def _without(record: Any, path: list[str]) -> Any:
    """The list is left out of each record made from it, or a long one would be stored once for every item."""
    if type(record) is not dict or (first := find_field(path[0], record)) is None:
        return record
    kept = record.copy()
    if len(path) > 1:
        kept[first] = _without(kept[first], path[1:])
    else:
        del kept[first]
    return kept
