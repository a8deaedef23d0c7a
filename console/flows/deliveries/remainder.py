"""When a file holds only the records that no earlier one had, its counts and totals must be of those alone."""

from collections.abc import Iterator, Sequence
from typing import Any

from console.flows.context import Context
from console.flows.failed_records.routes import Route, RoutedStep
from console.flows.records.results import Result
from console.flows.records.store import Records


def can_be_divided(route: Route) -> bool:
    """Whether the step's records come only once, and any others that it writes are made from them."""
    line = {step.id for step in _line(route)}
    others = (route.routes[name.partition(".")[0]] for name in route.routes.sources[route.step.id])
    return route.is_taken_once and all(line & {step.id for step in (each.step, *each.upstream)} for each in others)


def narrow(context: Context, records: Records, wanted: Sequence[bytes], others: Sequence[RoutedStep] = ()) -> Records:
    """Makes the step see only the wanted records, here and in the steps that its expressions name. Returns those.

    `wanted` has a flag for each record of each batch. What the `others` name is narrowed too.
    """
    route, first_read, names = context.route, context.first_read, dict(context.names)
    pairs = zip(records.batches(), wanted, strict=True)
    rest = context.collect((batch.where(flags) for batch, flags in pairs), records.fields)
    rest.whole = records
    context.names, context.input = names, Result.of(rest, first_read)
    narrowed = {route.source}
    names[route.source] = context.input
    needed = {id for step in (route.step, *others) for id in _named_by(route, step)}
    left_out = _numbers(records) - _numbers(rest) if needed - narrowed else set()
    for step in _line(route):
        if step.id in needed - narrowed and (whole := names[step.id]).first_read is first_read:
            parts = (each.where([n not in left_out for n in each.origins.numbers]) for each in whole.records.batches())
            names[step.id] = Result.of(context.collect(parts, whole.records.fields), first_read)
            names[step.id].records.whole = whole.records
            narrowed.add(step.id)
    for step in route.routes.steps:
        if step.id in needed - narrowed and step.main_source in narrowed and _only_shapes(step):
            names[step.id] = _run_again(context, step)
            narrowed.add(step.id)
    return rest


def _line(route: Route) -> Iterator[RoutedStep]:
    """The steps that its records came through, back to the one that remembers them."""
    for step in route.upstream:
        yield step
        if step.keeps_memory:
            return


def _named_by(route: Route, step: RoutedStep) -> Iterator[str]:
    routes = route.routes
    names = {*routes.sources.get(step.id, ()), *(path[0] for path in routes.uses(step))}
    for id in names & routes.by_id.keys():
        yield id
        if routes.by_id[id].gives_records and routes.by_id[id] not in route.upstream:
            yield from _named_by(route, routes.by_id[id])


def _numbers(records: Records) -> set[int]:
    return {number for batch in records.batches() for number in batch.origins.numbers}


def _only_shapes(step: RoutedStep) -> bool:
    return step.gives_records and not (step.keeps_memory or "connection" in vars(step))


def _run_again(context: Context, step: Any) -> Result:
    own = context.having()
    own.state, own.result = {}, Result()
    return Result.of(step.run(own))
