import re
from typing import Any, Literal

from console.flows.context import Context
from console.flows.deliveries.deletions import reloading
from console.flows.deliveries.effect import Effect
from console.flows.deliveries.effect_log import EffectLog
from console.flows.records.values import Record
from console.flows.sql.steps import DatabaseStep, SqlStep
from console.flows.step import Category

_CLEARS = re.compile(r"(?:--[^\n]*\n|/\*.*?\*/|\s)*+(?:delete|truncate)\b", re.IGNORECASE | re.DOTALL)


class SqlExecute(SqlStep):
    title = "Run SQL"
    summary = "Runs a statement or a stored procedure that changes a database."
    icon = "database-zap"
    group = Category.WRITE

    type: Literal["sql_execute"]

    def run(self, context: Context) -> None:
        binds = self.binds(context)
        context.trace(binds)

        def execute(effect: Effect) -> list[Record]:
            changed = self.database(context).execute(self.sql, binds, effect)
            context.wrote(changed, "Changed {count} row{s} in a database" if changed else "")
            return [{"changed": changed}]

        for reply in EffectLog.of(context).once(execute, again=self._clears_for_unread(context)):
            context.result.count = reply["changed"]

    def undoes(self, later: Any) -> bool:
        return isinstance(later, DatabaseStep) and later.connection == self.connection

    def _clears_for_unread(self, context: Context) -> bool:
        """Whether it empties a table for records that are yet to be read, and so may not be the same as before."""
        route = context.route
        if context.in_loop:
            if "reloads" not in context.state:
                context.state["reloads"] = bool(reloading(route))
            return bool(context.state["reloads"])
        if not _CLEARS.match(self.sql):
            return False
        before = (each for step in route.undone for each in route.routes[step.id].upstream)
        return any(each.id not in context.names for each in before)
