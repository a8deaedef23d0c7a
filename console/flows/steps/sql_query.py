from datetime import MINYEAR, datetime, timedelta
from typing import Any, Literal

from console.flows.context import Context
from console.flows.records import Records
from console.flows.sqlstep import SqlStep
from console.flows.step import Group
from console.flows.steps.assign import Assign
from console.flows.steps.only_changed import OnlyChanged
from console.flows.templates import values_of

_CLOCK_CHANGE = timedelta(hours=1)
_RECORD_BY_RECORD = {"filter", "map", "sort"}


class SqlQuery(SqlStep):
    title = "Read from a database"
    summary = "Gives a record for each row that a query finds. It can change nothing."
    icon = "database"
    group = Group.READ
    gives_records = True

    type: Literal["sql_query"]

    def run(self, context: Context) -> Records:
        binds = self._reaching_back(values_of(self.bind, context), context)
        context.trace(binds)
        with self.database(context).query(self.sql, binds, context.control) as rows:
            return context.collect(rows.batches, rows.fields)

    def _reaching_back(self, binds: dict[str, Any], context: Context) -> dict[str, Any]:
        """A server whose clock is behind the connection's zone stamps a change as if it came before the last run.

        Reading from that much earlier finds it, and does no harm where what was delivered is held back.
        """
        kept = {
            ("params", step.parameter)
            for step in context.steps
            if isinstance(step, Assign) and any(path[0] == "run" for path in step.value.uses)
        }
        watermarks = [
            name
            for name, value in binds.items()
            if isinstance(value, datetime)
            and value.year > MINYEAR
            and any(tuple(path[:2]) in kept for path in self.bind[name].uses)
        ]
        lags = self.database(context).lags(self.sql) if watermarks else {}
        for name in filter(lags.__contains__, watermarks):
            if _only_changes_pass(self.id, context):
                binds[name] -= lags[name].behind + _CLOCK_CHANGE
            elif lags[name].column.stamped:
                context.say(
                    f"The server stamps “{lags[name].column.name}” by a clock that is behind the connection's time "
                    "zone, so changes may be missed. An administrator can test the connection and change its zone."
                )
        return binds


def _only_changes_pass(id: str, context: Context) -> bool:
    readers = context.readers(id)
    return bool(readers) and all(
        isinstance(step, OnlyChanged) or (step.type in _RECORD_BY_RECORD and _only_changes_pass(step.id, context))
        for step in readers
    )
