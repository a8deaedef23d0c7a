"""A DELETE in a loop removes what later steps once wrote for the loop's record, so they must write that again."""

from functools import partial

from console.flows.context import Context
from console.flows.deliveries.identities import NO_KEY
from console.flows.deliveries.index import Index
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.sql import sqltext


def load_index(context: Context, step: RoutedStep) -> Index | None:
    """What earlier runs sent for that step."""
    others = [each.id for each in context.route.routes.steps if each.target == step.target and each is not step]
    if index := Index.load(partial(context.outbox.deliveries.read, step.target, others)):
        context.until_end(index.close)
    return index


def deletes_by_record(route: Route) -> bool:
    return len(route.loops) == 1 and sqltext.is_one_of(vars(route.step).get("sql", ""), {"delete"})


class Deletions:
    """Those that come before one step. A record with a key needs none of this, since its versions are told apart."""

    def __init__(self, context: Context) -> None:
        step, routes = context.route.step, context.route.routes
        before = (
            each for each in routes.steps if deletes_by_record(routes[each.id]) and step in routes[each.id].undone
        )
        self._indexes = {each.id: load_index(context, each) for each in before}

    def last_run(self, context: Context, identity: str) -> int:
        """The run in which they deleted for this record, or for that of the loop around it. 0 if there was none."""
        if not (self._indexes and identity.startswith(NO_KEY)):
            return 0
        record = NO_KEY + context.turns[0].digest() if context.turns else identity
        return max(
            (index and index.first_run(record)) or (context.run.id if (id, record) in context.outbox.deleted else 0)
            for id, index in self._indexes.items()
        )
