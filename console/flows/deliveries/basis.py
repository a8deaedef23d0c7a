"""Whether an effect for a whole run has the same records as before. The run's own number and time don't count."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from console.common import exactjson
from console.flows.context import Context
from console.flows.failed_records.routes import RoutedStep
from console.flows.records.batches import Column, ColumnBatch
from console.flows.records.digests import digest
from console.flows.records.results import SIDES
from console.flows.records.store import Records


def basis_of(context: Context) -> str:
    """A digest of all that the step works from, and of what the steps that it may undo are going to write.

    One that names no records, such as "start the import", is about those that the steps before it wrote.
    """
    basis, route = _Basis(context), context.route
    parts = list(basis.inputs(route.step))
    others = [*route.undone, *(() if basis.seen else basis.writers_before())]
    for step in others:
        parts += [part for each in (*route.routes.around(step.id), step) for part in basis.inputs(each)]
    return digest(parts)


class _Basis:
    def __init__(self, context: Context) -> None:
        self._context, self._routes = context, context.route.routes
        self.seen: set[str] = set()

    def inputs(self, step: RoutedStep) -> Iterator[Any]:
        for name in self._routes.sources.get(step.id, ()):
            yield from self._records(name)
        for head, *path in self._routes.uses(step):
            if head == "params":
                parameters = self._context.names["params"]
                yield parameters.get(path[0]) if path else parameters
            elif head in self._routes.by_id:
                yield from self._records(f"{head}.{path[0]}" if path and path[0] in SIDES else head)

    def writers_before(self) -> Iterator[RoutedStep]:
        steps = self._routes.steps
        return (step for step in steps[: steps.index(self._context.route.step)] if step.writes)

    def _records(self, name: str) -> Iterator[Any]:
        """Records that can't be had, or that differ in a retry, are known by what they are made from."""
        if name in self.seen:
            return
        self.seen.add(name)
        step = self._routes.by_id[name.partition(".")[0]]
        if step.id not in self._context.names:
            yield from self.inputs(step)
        elif self._tells_run(step) or (name == step.id and not (step.gives_records or step.loops)):
            yield self._context.source(name).count
            yield from self.inputs(step)
        else:
            yield _digest_of_all(self._context.source(name))

    def _tells_run(self, step: RoutedStep) -> bool:
        """Whether its records may hold the run's number or time."""
        shaping = [each for each in (step, *self._routes[step.id].upstream) if each.main_source]
        return bool(step.feeders()) and any(path[0] == "run" for each in shaping for path in self._routes.uses(each))


def _digest_of_all(records: Records) -> str:
    """The same wherever their batches end. A table goes by column, which is many times quicker than by record."""
    sums: dict[tuple[str, ...], Any] = defaultdict(sha256)
    for batch in records.batches():
        layout = digest(list(batch.fields))
        parts: dict[tuple[str, ...], Column] = (
            {(layout, field): column for field, column in batch.columns.items()}
            if isinstance(batch, ColumnBatch)
            else {(): batch.records()}
        )
        for name, values in parts.items():
            sums[name].update(exactjson.encode_any(list(values))[1:-1] + b",")
    return digest([[name, each.hexdigest()] for name, each in sums.items()])
