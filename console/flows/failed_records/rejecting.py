"""Describes a record that a step rejects, with all that it takes to recognise it and to send it on later."""

from collections.abc import Iterable

from console.flows.errors import Fate, StepError
from console.flows.execution.state import RunState
from console.flows.failed_records.items import Place, Rejection, StoredRecord, Turn
from console.flows.failed_records.routes import Route
from console.flows.records.batches import Batch, Standing
from console.flows.records.digests import digest
from console.flows.records.first_read import FirstRead, digests_of


def rejection_of(
    run: RunState,
    step: str,
    one: Batch | None,
    first_read: FirstRead | None,
    error: StepError,
    fate: Fate,
    delivery: str = "",
) -> Rejection:
    """With no record, it is of what the step does once for the whole run."""
    route, key = run.routes[step], whole_run_key(run)
    rejection = Rejection(next(run.ledger.serials), step, fate, error.message, error.detail, StoredRecord(), key, key)
    rejection.delivery = delivery
    if one is None and delivery and (route.source or route.step.gives_records):  # it may make several in a run
        rejection.digest = digest(delivery)
    if one is not None:
        is_row = route.takes_turn and (bool(route.source) or one is run.turns[-1].row)
        [rejection.digest] = digests_of(one, run.turns[-1].first_read if is_row else first_read)
        if route.source or route.loops or route.step.rejects_own_rows:
            rejection.key = route.keys(one)[0] or rejection.digest
        turns = tuple(
            Turn(turn.loop, _stored(turn.row), turn.digest()) for turn in (run.turns[:-1] if is_row else run.turns)
        )
        [file], [line] = one.origins.files or [""], one.origins.lines or [0]
        rejection.record, rejection.place = _stored(one), Place(turns, file, line, _version(one))
        rejection.is_offered = fate == Fate.NOT_ARRIVED and not route.obstacle
        rejection.is_forgotten = fate != Fate.UNKNOWN and not rejection.is_offered and route.may_come_again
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


def _version(one: Batch) -> tuple[str, str] | None:
    if not (memory_keys := one.memory_keys(0)):
        return None
    _, key, version = memory_keys[-1]
    return key, Standing.LAST + version[1:] + "".join(one.origins.parts)


def _stored(one: Batch) -> StoredRecord:
    return StoredRecord.of(one.records()[0], one.known)
