from functools import partial
from typing import Literal

from console.flows.batches import Batch, Table
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FieldName, Kind, OnError, Source, ask
from console.flows.records import Records
from console.flows.step import Group, Step
from console.flows.templates import Value


class Map(Step):
    title = "Map"
    summary = "Makes a new record from each record, with the fields that you list."
    icon = "arrow-right-left"
    group = Group.SHAPE
    gives_records = True

    type: Literal["map"]
    source: Source
    fields: dict[FieldName, Value] = ask(
        Kind.MAPPING, "Fields", "Each new field, in order, with its value.", per_record=True, min_length=1
    )
    on_error: OnError = "fail"

    def run(self, context: Context) -> Records:
        mapped = context.attempt_all(self.source, partial(self._map, context))
        return context.collect((batch for _, batch in mapped), self.fields)

    def _map(self, context: Context, batch: Batch) -> Batch:
        columns = {}
        for field, value in self.fields.items():
            try:
                columns[field] = value.column(context, batch)
            except StepError as error:
                raise error.within(f"Field “{field}”") from None
        return Table(columns, batch.origins)
