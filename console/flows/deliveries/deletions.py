"""A DELETE in a loop removes what later steps once wrote for the loop's record, so they must write that again."""

import re
from itertools import takewhile

from console.flows.context import Context
from console.flows.deliveries.history import index_of
from console.flows.deliveries.identities import NO_KEY
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.sql import sqltext

_TABLE = re.compile(r"\b(?:delete\s+from|insert\s+into)\s+([^\s(;]+)", re.IGNORECASE)


def deletes_by_record(route: Route) -> bool:
    return len(route.loops) == 1 and sqltext.is_one_of(vars(route.step).get("sql", ""), {"delete"})


def reloading(route: Route) -> list[RoutedStep]:
    """The inserts that refill the table from which this step deletes in each turn, if that turn reads what they add.

    The loop's record then does not tell whether those rows have changed, so the DELETE and the inserts always run.
    """
    inside = [step for step in route.around if not step.is_atomic]
    if not (inside and inside[-1].loops and sqltext.is_one_of(vars(route.step).get("sql", ""), {"delete"})):
        return []
    loop, routes = inside[-1], route.routes

    def is_read(later: Route) -> bool:
        since = list(takewhile(lambda step: step is not loop, later.upstream))
        reads = any("connection" in vars(step) or len(routes.sources.get(step.id, ())) > 1 for step in since)
        return loop.id in later.loops and (reads or since == later.upstream)

    table = _table_of(route.step)
    inserts = [step for step in route.undone if table and _table_of(step) == table]
    return inserts if any(is_read(routes[step.id]) for step in inserts) else []


def _table_of(step: RoutedStep) -> str:
    stated = _TABLE.search(vars(step).get("sql", ""))
    name: str = stated[1] if stated else vars(step).get("table", "")
    return name.rpartition(".")[2].strip('"`[]').casefold()


class Deletions:
    """Those that come before one step. A record with a key needs none of this, since its versions are told apart."""

    def __init__(self, context: Context) -> None:
        step, routes = context.route.step, context.route.routes
        before = (
            each for each in routes.steps if deletes_by_record(routes[each.id]) and step in routes[each.id].undone
        )
        self._indexes = {each.id: index_of(context, each) for each in before}
        self._is_reloaded = any(step in reloading(routes[each.id]) for each in routes.steps)

    def last_run(self, context: Context, identity: str) -> int:
        """The run in which they deleted for this record, or for that of the loop around it. 0 if there was none."""
        if self._is_reloaded:
            return context.run.id
        if not (self._indexes and identity.startswith(NO_KEY)):
            return 0
        record = NO_KEY + context.turns[0].digest() if context.turns else identity
        return max(
            (index and index.first_run(record)) or (context.run.id if (id, record) in context.outbox.deleted else 0)
            for id, index in self._indexes.items()
        )
