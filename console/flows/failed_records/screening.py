"""Looks among a step's records for those that have items, and holds back any that must not be sent again."""

from collections.abc import Callable, Iterable

from console.flows.context import HELD_BACK, Context
from console.flows.errors import TurnEnded
from console.flows.execution.state import RunState
from console.flows.failed_records.items import KnownItem
from console.flows.failed_records.rejecting import whole_run_key
from console.flows.failed_records.replay import due_items, put_back
from console.flows.failed_records.routes import Route
from console.flows.records.first_read import FirstRead
from console.flows.records.results import Result
from console.flows.records.store import Records

_LINES = {
    "unknown": HELD_BACK,
    "dismissed": "Held back {records} that someone dismissed.",
    "delivered": "Held back {records} that Failed records shows as delivered.",
}


def screened(
    run: RunState, step: str, context: Context, perform: Callable[[], Records | None], *, offers: bool
) -> Records | None:
    """Performs the step. With `offers`, items that are due may join its records."""
    route = run.routes[step]
    if route.source:
        _screen_source(run, route, context, offers)
        run.ledger.store_overtaken()
        given = perform()
        run.ledger.repeated(step, whole_run_key(run))
        return given
    if route.takes_turn:
        if held := run.ledger.screen(route, run.turns[-1].row, run.turns[-1].first_read):
            _report(run, step, held.values())
            if route.files and route.obstacle:  # the turn's file may hold records that no item has
                run.unsure = run.unsure or run.tallies[step]
            raise TurnEnded
        run.ledger.store_overtaken()
        return perform()
    given = perform()
    if not route.step.rejects_own_rows:
        if run.tallies[step].report.wrote or not run.tallies[step].report.already_delivered:
            run.ledger.repeated(step, whole_run_key(run))
    elif given:
        for batch in given.batches():
            run.ledger.screen(route, batch, None, holds=False)
        run.ledger.store_overtaken()
    return given


def _screen_source(run: RunState, route: Route, context: Context, offers: bool) -> None:
    first_read = context.first_read
    held = [run.ledger.screen(route, batch, first_read) for batch in context.batches(route.source)]
    joins = offers and route.joins_run and not route.uses_event_time
    joining = [item for items in due_items(run, route) for item in items] if joins and first_read else []
    if not (joining or any(held)):
        return
    source = context.source(route.source)
    run.temporary.append(records := Records(source.fields, whole=source if source.count else None))
    for batch, items in zip(context.batches(route.source), held, strict=True):
        records.add(batch.where([index not in items for index in range(len(batch))]))
        _report(run, route.step.id, items.values())
    put_back(run, joining, records, first_read or FirstRead(Records()))
    context.input = Result.of(records, first_read)


def _report(run: RunState, step: str, held: Iterable[KnownItem]) -> None:
    tally = run.tallies[step]
    for item in held:
        tally.say_count(_LINES[item.state], 1)
        if item.state == "delivered":
            tally.report.already_delivered += 1
        else:
            tally.report.held_back += 1
