"""What earlier runs sent for a step, and whether a record is among that."""

from collections.abc import Callable
from functools import partial

from console.flows.context import Context
from console.flows.deliveries.identities import Identified
from console.flows.deliveries.index import Earlier, Index
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.records.batches import Novelty
from console.flows.records.digests import digest

UNCHANGED = Earlier("", 0)  # the value changed, and changed back before the change was sent


def filed_as(step: RoutedStep, file: RoutedStep | None = None) -> tuple[str, str]:
    """The step and target of its entries in the log, or of those for the records in a file that it delivers."""
    return (digest([step.id, file.id]), f"files for {step.target}") if file else (step.id, step.target)


def index_of(context: Context, step: RoutedStep, file: RoutedStep | None = None) -> Index | None:
    """It is read once in a run."""
    outbox, routes, (name, target) = context.outbox, context.route.routes, filed_as(step, file)
    if name not in outbox.indexes:
        alike = [each for each in routes.steps if each.target == step.target]
        names = {filed_as(each, held)[0] for each in alike for held in (routes[each.id].files if file else [None])}
        index = outbox.indexes[name] = Index.load(partial(outbox.deliveries.read, target, list(names - {name})))
        if index:
            context.until_end(index.close)
    return outbox.indexes[name]  # type: ignore[no-any-return]


def recall(
    context: Context, index: Index | None, records: Identified, deleted_in: Callable[[str], int] | None = None
) -> list[Earlier | None]:
    """Ask once for each record, in order, since equal records are counted.

    `deleted_in` gives the run that last removed a record from the target, if any did.
    """
    identities, standings = records
    if not (index or Novelty.RESTORED in standings):
        return [None] * len(identities)

    def of(identity: str, standing: str) -> Earlier | None:
        if standing == Novelty.RESTORED and not (index and index.has_key(identity)):
            return UNCHANGED
        if not index:
            return None
        is_last = standing != Novelty.OUTDATED and (not has_key or index.is_last(identity))
        since_run = deleted_in(identity) if deleted_in else 0
        earlier = index.take(identity, is_last=is_last, held=context.held_deliveries, since_run=since_run)
        if earlier and (earlier.is_binding or earlier.is_unknown):
            return earlier
        if earlier:
            context.say_count(1, f"As asked, {{count}} that run {earlier.run} had delivered {{were}} sent again.")
        index.note_sent(identity)
        return None

    has_key = bool(context.route.step.record_key)
    return list(map(of, identities, standings or Novelty.LAST * len(identities)))


def spare_unmet(context: Context) -> None:
    """For a run that is about to succeed, and so clear the log.

    A failed run may have delivered a record that this one did not come across. `only_changed` has not remembered it,
    so only the log can keep it from being sent again when it returns.
    """
    routes = context.route.routes
    for step in (step for step in routes.steps if step.target):
        for file in (None, *routes[step.id].files):
            if _follows_only_changed(routes[(file or step).id]) and (index := index_of(context, step, file)):
                context.outbox.changes.spared.update(index.unmet())
    context.outbox.flush()


def _follows_only_changed(route: Route) -> bool:
    return route.is_taken_once and any(step.keeps_memory and step.record_key for step in route.upstream)
