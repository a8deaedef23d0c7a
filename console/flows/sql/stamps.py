"""Finds the rows that a query from the last run's time would miss, since their stamps are older than they are.

A trigger or a program may stamp rows by any clock, and nothing in the database says which. But a row that is later
than the newest which the last run could see is new, whatever its stamp says.
"""

from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from console.flows.context import Context
from console.flows.host import DOUBTS
from console.flows.sql.database import Database, Stamp

MEMORY = "-stamps"  # which no step can be called
_FURTHEST = timedelta(hours=26)  # between the clocks of any two zones


def reaching_back(context: Context, database: Database, stamp: Stamp, since: datetime, watermark: datetime) -> datetime:
    """`since`, or as much earlier as finds such rows and no others. The newest stamp is remembered for the next run."""
    key = sha256(f"{context.step_id} {database.zone} {stamp}".encode()).hexdigest()[:32]
    starts: dict[tuple[str, datetime], datetime] = context.state.setdefault("starts", {})  # for the turns of a loop
    if (key, since) not in starts:
        now, known = context.run.started_at, context.memory.recall(MEMORY, [key]).get(key, "").lstrip(DOUBTS)
        newest, looked_at = map(datetime.fromisoformat, known.split()) if known else (now - _FURTHEST, None)
        first, last = _stamps_after(context, database, stamp, newest)
        # A watermark that is later than the last look was set by hand, to pass rows over.
        is_missed = first and looked_at and first < since and watermark <= looked_at
        starts[key, since] = (first if first and stamp.inclusive else newest) if is_missed else since
        context.memory.remember(MEMORY, {key: f"{(last or newest).isoformat()} {now.isoformat()}"})
        if is_missed:
            context.say(
                f"Some new rows have a “{stamp.column}” from before the last run, and were read too. If another "
                "zone's clock stamps them, an administrator should change the connection's time zone."
            )
    return starts[key, since]


def _stamps_after(context: Context, database: Database, stamp: Stamp, newest: datetime) -> list[datetime | None]:
    """The first and the last, up to the run's start."""
    column, table = database.quote(stamp.column), database.quote_table(stamp.table)
    sql = f"SELECT MIN({column}) AS a, MAX({column}) AS z FROM {table} WHERE {column} > :since AND {column} <= :now"
    with database.query(sql, {"since": newest, "now": context.run.started_at}, context.control) as rows:
        [found] = [record for batch in rows.batches for record in batch.records()]
    return [value and _moment(value, database) for value in found.values()]


def _moment(value: Any, database: Database) -> datetime:
    """SQLite gives the result of MIN and MAX as text."""
    time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    return time if time.tzinfo else time.replace(tzinfo=database.zone)
