from functools import partial
from typing import Literal

from console.flows.context import Context
from console.flows.fields import Kind, OnError, Source, setting
from console.flows.records.store import Records
from console.flows.step import Category, Step
from console.flows.templates import Predicate


class Filter(Step):
    title = "Filter"
    summary = "Keeps only the records that meet a condition."
    icon = "funnel"
    group = Category.SHAPE
    gives_records = True
    keeps_fields = True

    type: Literal["filter"]
    source: Source
    where: Predicate = setting(Kind.CONDITION, "Keep a record if", "A condition on `row`.", per_record=True)
    on_error: OnError = None

    def run(self, context: Context) -> Records:
        tested = context.attempt_all(self.source, partial(self.where.column, context))
        return context.collect((batch.where(wanted) for batch, wanted in tested), context.source(self.source).fields)
