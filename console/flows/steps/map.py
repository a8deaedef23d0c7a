from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Literal

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.expressions.syntax import copied_field
from console.flows.fields import FieldName, Kind, OnError, Source, setting
from console.flows.records.batches import Batch, Column, ColumnBatch, coalesced
from console.flows.records.field_names import find_field
from console.flows.records.packing import PackedTable
from console.flows.records.schemas import Schema, Schemas
from console.flows.records.store import Records
from console.flows.step import Category, Step, row_fields
from console.flows.templates import Value


class Map(Step):
    title = "Map"
    summary = "Chooses, renames, converts and calculates fields. Each new record has only those that you list."
    icon = "arrow-right-left"
    group = Category.SHAPE
    gives_records = True

    type: Literal["map"]
    source: Source
    fields: dict[FieldName, Value] = setting(
        Kind.MAPPING, "Fields", "Each new field, in order, with its value.", per_record=True, min_length=1
    )
    on_error: OnError = None

    def output_schema(self, earlier: Schemas) -> Schema:
        return Schema.of(self.fields)

    @property
    def multiplies(self) -> bool:
        return False

    def fields_behind(self, fields: Sequence[str]) -> Sequence[str]:
        names = [find_field(field, self.fields) for field in fields]
        return () if None in names else row_fields(self.fields[name] for name in names if name)

    def run(self, context: Context) -> Records:
        records = context.collect(self._batches(context), self.fields)
        records.copied = self._copied
        return records

    def _batches(self, context: Context) -> Iterator[Batch]:
        for batch in context.batches(self.source):
            parts = (mapped for _, mapped in context.attempt(batch, partial(self._map, context)))
            yield from coalesced(parts) if self.sets_aside else parts  # which lie between bad records

    def _map(self, context: Context, batch: Batch) -> Batch:
        if not isinstance(batch, PackedTable):
            return ColumnBatch({field: self._column(context, batch, field) for field in self.fields}, batch.origins)
        copies = {field: batch.parts[name] for field, name in self._copied.items() if name in batch.parts}
        parts = {
            field: copies[field] if field in copies else self._column(context, batch, field) for field in self.fields
        }
        return PackedTable(parts, batch.origins, len(batch))

    @cached_property
    def _copied(self) -> dict[str, str]:
        """For each field that only copies another, that one's name. Its column can stay packed."""
        return {
            field: name
            for field, value in self.fields.items()
            if isinstance(value.source, str) and (name := copied_field(value.source))
        }

    def _column(self, context: Context, batch: Batch, field: str) -> Column:
        try:
            return self.fields[field].column(context, batch)
        except StepError as error:
            raise error.within(f"Field “{field}”") from None
