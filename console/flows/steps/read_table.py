from typing import Literal

from console.common.validation import Code
from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.records.store import Records
from console.flows.step import Category, Step


class ReadTable(Step):
    title = "Read a table"
    summary = "Gives the rows of a table that is kept in Tickwell, such as codes, rates or recipients."
    icon = "table"
    group = Category.READ
    gives_records = True

    type: Literal["read_table"]
    table: Code = setting(Kind.KEPT_TABLE, "Table", "One of those under Setup, Tables.")

    def run(self, context: Context) -> Records:
        table = context.tables[self.table]
        return context.collect(table.batches(), table.layout.names)
