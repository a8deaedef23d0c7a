"""What becomes of bad records, when a step says `on_error: set_aside`."""

from collections import defaultdict

from console.flows.host import Memory
from console.flows.records.batches import BATCH_SIZE, Batch, MemoryKeys, Objects, free_name, joined
from console.flows.records.store import Records
from console.flows.records.values import Record


class Rejects:
    """The records that a step has set aside, each with its cause: STEP.rejected."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._records = Records()
        self._waiting: list[Batch] = []
        self._unsent: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, one: Batch, cause: str) -> Record:
        record = dict(one.records()[0])
        record[free_name("cause", one.known, record)] = cause
        self._waiting.append(Objects([record], one.origins))
        if len(self._waiting) >= BATCH_SIZE:
            self.records()
        return record

    def forget(self, memory_keys: MemoryKeys) -> None:
        """A record that was set aside was not sent, so `only_changed` must not hold it back next time."""
        for step, key in memory_keys:
            self._unsent[step][key] = ""

    def records(self) -> Records:
        """Also flushes what is buffered, so it must be called when the step ends."""
        while self._unsent:
            self._memory.remember(*self._unsent.popitem())
        if self._waiting:
            self._records.add(joined(self._waiting))
            self._waiting = []
        return self._records

    def close(self) -> None:
        self._records.close()
