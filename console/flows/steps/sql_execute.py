from typing import Literal

from console.flows.context import Context
from console.flows.sql.steps import SqlStep
from console.flows.step import Category


class SqlExecute(SqlStep):
    title = "Run SQL"
    summary = "Runs a statement or a stored procedure that changes a database."
    icon = "database-zap"
    group = Category.WRITE

    type: Literal["sql_execute"]

    def run(self, context: Context) -> None:
        binds = self.binds(context)
        context.trace(binds)
        changed = self.database(context).execute(self.sql, binds, context.control)
        context.wrote(changed, "Changed {count} row{s} in a database" if changed else "")
