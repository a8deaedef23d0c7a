"""The worker's side of `console.flows.shared_state`."""

from functools import partial
from time import monotonic
from weakref import WeakKeyDictionary

from console.connections.shared_state import StoredState
from console.flows.shared_state import Stored
from runs.worker.job import Job
from runs.worker.writer import Writer

FRESH_SECONDS = 0.1

# Hundreds of runs a second may ask the same, so each worker keeps what it last read, with when. Only its writer's
# thread changes this, and so no older text can take the place of a newer one.
_recent: WeakKeyDictionary[Writer, dict[str, tuple[Stored, float]]] = WeakKeyDictionary()


class JobSharedState:
    def __init__(self, job: Job, writer: Writer) -> None:
        self._job, self._writer = job, writer
        self._recent = _recent.setdefault(writer, {})

    def read(self, name: str) -> Stored:
        return self._if_recent(name) or self._writer.call(self._job, partial(self._read, name), writes=False)

    def replace(self, name: str, version: int, text: str) -> bool:
        return self._writer.call(self._job, partial(self._replace, name, version, text), writes=True)

    def _if_recent(self, name: str) -> Stored | None:
        if (found := self._recent.get(name)) and (age := monotonic() - found[1]) < FRESH_SECONDS:
            return found[0]._replace(now=found[0].now + age)
        return None

    def _read(self, name: str) -> Stored:
        if not (stored := self._if_recent(name)):
            stored = StoredState().read(name)
            self._recent[name] = stored, monotonic()
        return stored

    def _replace(self, name: str, version: int, text: str) -> bool:
        self._recent.pop(name, None)
        return StoredState().replace(name, version, text)
