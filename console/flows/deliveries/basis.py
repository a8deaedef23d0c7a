"""Whether an effect for a whole run has the same records as before. The run's own number and time don't count."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

from console.flows.context import Context
from console.flows.failed_records.routes import RoutedStep
from console.flows.records.batches import Table
from console.flows.records.digests import digest
from console.flows.records.results import SIDES
from console.flows.records.spill import pack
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
    whole = blake2b()
    for part in _as_bytes(records):
        whole.update(part)
    return whole.hexdigest()


def _as_bytes(records: Records) -> Iterable[bytes]:
    """It takes a table's columns as they are stored, which is many times quicker than going by record."""
    for batch in records.batches():
        if not isinstance(batch, Table):
            yield digest(batch.records()).encode()
            continue
        packed = pack(batch)
        if packed.kept:  # it still holds the records that a filter dropped
            packed = pack(Table(dict(batch.columns)))
        yield digest(list(packed.columns)).encode()
        for field, (decoder, data) in packed.columns.items():
            yield data if decoder else digest(batch.column(field)).encode()  # equal values may pickle differently
