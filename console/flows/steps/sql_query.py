from datetime import MINYEAR, datetime, timedelta
from typing import Any, Literal

from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.records.store import Records
from console.flows.records.values import as_moment
from console.flows.sql.stamps import reaching_back
from console.flows.sql.steps import SqlStep
from console.flows.step import Category
from console.flows.steps.assign import Assign
from console.flows.steps.only_changed import OnlyChanged

_CLOCK_CHANGE = timedelta(hours=1)
_RECORD_BY_RECORD = {"filter", "map", "sort"}


class SqlQuery(SqlStep):
    title = "Read from a database"
    summary = "Gives a record for each row that a query finds. It can change nothing."
    icon = "database"
    group = Category.READ
    gives_records = True

    type: Literal["sql_query"]

    def run(self, context: Context) -> Records:
        binds = self._looking_back(self.binds(context), context)
        context.trace(binds)
        with self.database(context).query(self.sql, binds, context.control) as rows:
            return context.collect(rows.batches, rows.fields)

    def _looking_back(self, binds: dict[str, Any], context: Context) -> dict[str, Any]:
        """A server whose clock is behind the connection's zone stamps a change as if it came before the last run.

        Reading from that much earlier finds it, and does no harm where what was delivered is held back.
        """
        last_runs = _last_run_times(context)
        watermarks = {
            name: last_runs[path[:2]]
            for name, value in binds.items()
            if isinstance(value, datetime) and value.year > MINYEAR
            for path in self.bind[name].uses
            if path[:2] in last_runs
        }
        lags = self.database(context).lags(self.sql) if watermarks else {}
        given = dict(binds)
        for name in watermarks.keys() & lags.keys():
            behind, column = lags[name]
            if _only_changes_pass(self.id, context):
                binds[name] -= behind + _CLOCK_CHANGE
            elif column.stamped and watermarks[name] - as_moment(binds[name]) < behind:
                raise StepError(
                    f"The server stamps “{column.name}” by a clock that is behind the connection's time zone, so "
                    "changes would be missed. An administrator can test the connection and change its time zone. "
                    "Or add “Only new or changed” (only_changed) after this step, which then reads from early enough.",
                    connection=self.connection,
                )
        for stamp in self.database(context).stamps(self.sql) if watermarks and context.memory.writable else ():
            since, watermark = given[stamp.bind], watermarks.get(stamp.bind)
            if watermark and since.tzinfo and watermark.tzinfo and abs(watermark - since) <= _CLOCK_CHANGE:
                earlier = reaching_back(context, self.database(context), stamp, since, watermark)
                binds[stamp.bind] = min(binds[stamp.bind], earlier)
        return binds


def _last_run_times(context: Context) -> dict[tuple[str, ...], datetime]:
    """The times of the last run, and the parameters that keep them, by their paths in expressions."""
    own = [("run", "previous_success_time"), ("run", "previous_event_time")]
    kept = [
        step.parameter
        for step in context.flow.steps
        if isinstance(step, Assign) and any(path[0] == "run" for path in step.value.uses)
    ]
    times = {path: getattr(context.run, path[1]) for path in own}
    times |= {("params", name): context.names["params"][name] for name in kept}
    return {path: time for path, time in times.items() if isinstance(time, datetime)}


def _only_changes_pass(id: str, context: Context) -> bool:
    readers = context.flow.readers(id)
    return bool(readers) and all(
        isinstance(step, OnlyChanged) or (step.type in _RECORD_BY_RECORD and _only_changes_pass(step.id, context))
        for step in readers
    )
