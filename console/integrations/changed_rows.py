"""The parts of a flow that reads only the rows that have changed, for the designer and for templates."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from console.common.times import EPOCH, iso
from console.connections.catalog import TableDescription

LATE_MINUTES = 5
PARAMETER = "lastRunTime"


class ChangedRowsQuery(NamedTuple):
    stamp: str  # the column that says when a row was last changed
    key: list[str]
    minutes: int = LATE_MINUTES  # how long after it was stamped a row may be committed

    def bind(self, table: TableDescription, parameter: str) -> dict[str, str]:
        """A stamp with no zone is on the clock of whichever program wrote it, and may hold no time of day.

        One with a zone can still be read an hour out, by a MySQL server that knows only fixed offsets.
        """
        zoned = any(column.zoned for column in table.columns if column.name == self.stamp)
        margin = "hours(1)" if zoned else "days(2)"
        return {"since": f"{{{{ params.{parameter} - minutes({self.minutes}) - {margin} }}}}"}

    def only_changed_step(self, id: str, source: str) -> dict[str, Any]:
        return {"id": id, "type": "only_changed", "from": source, "key": self.key}


def select(table: TableDescription, columns: Iterable[str], changes: ChangedRowsQuery | None) -> str:
    wanted = {*columns, *(changes.key if changes else ())}
    lines = [f"select {table.listed(name for name in table.names if name in wanted)}", f"from {table.quoted}"]
    if changes:
        # A row with no stamp would never be read. It is read each time, and held back once it has been delivered.
        stamp = table.quoted_columns[changes.stamp]
        lines.append(f"where {stamp} >= :since or {stamp} is null")
    if order := changes.key if changes else [name for name in table.primary_key if name in wanted]:
        lines.append(f"order by {table.listed(order)}")
    return "\n".join(lines)


def last_run_parameter(name: str) -> dict[str, Any]:
    description = "When the last successful run started"
    return {"name": name, "type": "datetime", "default": iso(EPOCH), "description": description}


def remembering_step(id: str, parameter: str) -> dict[str, Any]:
    return {"id": id, "type": "assign", "parameter": parameter, "value": "{{ run.started_at }}"}
