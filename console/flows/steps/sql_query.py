from typing import Literal

from console.flows.context import Context
from console.flows.records import Records
from console.flows.sqlstep import SqlStep
from console.flows.step import Group
from console.flows.templates import values_of


class SqlQuery(SqlStep):
    title = "Read from a database"
    summary = "Gives a record for each row that a query finds. It can change nothing."
    icon = "database"
    group = Group.READ
    gives_records = True

    type: Literal["sql_query"]

    def run(self, context: Context) -> Records:
        binds = values_of(self.bind, context)
        context.trace(binds)
        with self.database(context).query(self.sql, binds, context.control) as rows:
            return context.collect(rows.batches, rows.fields)
