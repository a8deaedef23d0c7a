"""A look at the database table that a run's step wrote to, as it is now."""

from functools import partial
from itertools import islice
from typing import NamedTuple

from console.accounts.models import User
from console.audit import trail
from console.common.errors import Conflict, Invalid, NotFound
from console.connections import asking
from console.connections.models import Connection
from console.flows.cancellation import CancelToken
from console.flows.errors import StepError
from console.flows.records.values import Record
from console.flows.sql.database import Database
from console.flows.steps.sql_write import SqlWrite
from console.integrations import reserved, runtime_overrides
from console.integrations.programs import programs_of
from runs.history.payloads import require_values
from runs.models import Run

MAX_ROWS = 100


class FirstRows(NamedTuple):
    table: str
    fields: list[str]
    rows: list[Record]
    has_more: bool


def steps_of(run: Run) -> dict[str, SqlWrite]:
    """By id, those that wrote to a table."""
    wrote = {report["id"] for report in run.steps if report["wrote"] and report["type"] == "sql_write"}
    if not (wrote and run.version and run.deployment_id):
        return {}
    program = programs_of([run.version])[run.version.pk]
    steps = () if isinstance(program, Invalid) else program.steps
    return {step.id: step for step in steps if step.id in wrote and isinstance(step, SqlWrite)}


def first_rows(run: Run, step_id: str, *, by: User) -> FirstRows:
    """They may be anyone's rows, so this is for those who could Try the same query, and each look is audited."""
    require_values(run, by)
    if not ((step := steps_of(run).get(step_id)) and run.deployment):
        raise NotFound(f"Run {run.pk} has no such step that wrote to a table.")
    connection = runtime_overrides.load([step.connection], run.deployment.runtime).get(step.connection)
    if not (connection and connection.type == "database"):
        raise NotFound(f"There is no longer a database called “{step.connection}”.")
    reserved.require_free([connection])
    found = _asked(connection, step.table)
    trail.record(by, "export.download", run, after={"what": f"The first rows of “{step.table}”", "step": step_id})
    return found


def _asked(connection: Connection, table: str) -> FirstRows:
    try:
        return asking.ask(connection, partial(_read, table))
    except StepError as error:
        raise Conflict(f"The table “{table}” can't be shown. {error.message}") from None


def _read(table: str, database: Database) -> FirstRows:
    with database.query(f"SELECT * FROM {database.quote_table(table)}", {}, _Reading()) as result:
        rows = list(islice((row for batch in result.batches for row in batch.records()), MAX_ROWS + 1))
    return FirstRows(table, result.fields, rows[:MAX_ROWS], len(rows) > MAX_ROWS)


class _Reading(CancelToken):
    """A query's `Control`. If it takes too long, its child is killed."""

    before_write = CancelToken.check
