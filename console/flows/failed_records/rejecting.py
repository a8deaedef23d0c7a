"""Describes a record that a step rejects, with all that it takes to recognise it and to send it on later."""

from collections.abc import Iterable
from functools import partial

from console.flows.errors import Fate, StepError
from console.flows.execution.state import RunState
from console.flows.failed_records.items import Place, Rejection, StoredRecord, Turn
from console.flows.failed_records.routes import Route
from console.flows.records.batches import Batch, Novelty
from console.flows.records.digests import digest
from console.flows.records.first_read import FirstRead, digests_of


def rejections_of(
    run: RunState, step: str, batch: Batch, first_read: FirstRead | None, error: StepError, fate: Fate
) -> list[Rejection]:
    """One for each record."""
    route, origins, size = run.routes[step], batch.origins, len(batch)
    is_row = route.takes_turn and (bool(route.source) or batch is run.turns[-1].row)
    digests = digests_of(batch, run.turns[-1].first_read if is_row else first_read)
    has_own_keys = route.source or route.loops or route.step.rejects_own_rows
    keys = route.keys(batch) if has_own_keys else [whole_run_key(run)] * size
    outer = run.turns[:-1] if is_row else run.turns
    turns = tuple(Turn(turn.loop, _stored(turn.row)[0], turn.digest()) for turn in outer)
    place_of = partial(Place, missing=error.missing)
    places = map(place_of, [turns] * size, origins.files or [""] * size, origins.lines or [0] * size, _versions(batch))
    is_offered = fate == Fate.NOT_ARRIVED and not route.obstacle
    is_forgotten = fate != Fate.UNKNOWN and not is_offered and route.may_come_again
    rejections = []
    for record, key, own, place in zip(_stored(batch), keys, digests, places, strict=True):
        serial = next(run.ledger.serials)
        rejection = Rejection(serial, step, fate, error.message, error.detail, record, key or own, own, place)
        rejection.is_offered, rejection.is_forgotten = is_offered, is_forgotten
        run.ledger.identify(route, rejection)
        rejections.append(rejection)
    return rejections


def whole_rejection(run: RunState, step: str, error: StepError, fate: Fate, delivery: str) -> Rejection:
    """Of an effect as a whole, such as one that a step makes once for the run."""
    route, key = run.routes[step], whole_run_key(run)
    own = digest(delivery) if delivery and (route.source or route.step.gives_records) else key  # it may make several
    rejection = Rejection(next(run.ledger.serials), step, fate, error.message, error.detail, StoredRecord(), key, own)
    run.ledger.identify(route, rejection)
    return rejection


def last_versions(route: Route, batches: Iterable[Batch], first_read: FirstRead | None) -> dict[str, str]:
    """For each key that comes more than once, the digest of its last record."""
    seen: set[int] = set()  # hashes, which take less room
    last: dict[str, str] = {}
    for batch in batches:
        keys, again = route.keys(batch), []
        for index, hashed in enumerate(map(hash, keys)):
            if hashed in seen:
                again.append(index)
            seen.add(hashed)
        last.update(zip((keys[index] for index in again), digests_of(batch.take(again), first_read), strict=True))
    return last


def whole_run_key(run: RunState) -> str:
    """The same for a run's retries and resubmits."""
    return digest(run.host.run.original_id)


def _versions(batch: Batch) -> list[tuple[str, str] | None]:
    origins, size = batch.origins, len(batch)
    each = zip(origins.memory_keys or [()] * size, origins.parts or [""] * size, strict=True)
    return [(keys[-1][1], Novelty.LAST + keys[-1][2][1:] + part) if keys else None for keys, part in each]


def _stored(batch: Batch) -> list[StoredRecord]:
    return [StoredRecord.of(record, batch.known) for record in batch.records()]
