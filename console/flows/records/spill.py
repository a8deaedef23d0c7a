"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import pickle
from tempfile import SpooledTemporaryFile
from typing import Any

from console.flows.errors import StepError
from console.flows.records.batches import Batch, Objects, Table
from console.flows.records.packing import Packed, PackedTable, pack

IN_MEMORY_BYTES = 1_000_000

SpillRef = tuple[int, int]  # where something starts, and its length


class Spill:
    """Holds things in memory up to a bound, then in a temporary file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (closed by `close`)
        self.size = 0

    def put(self, thing: Any) -> SpillRef:
        data = pickle.dumps(thing, pickle.HIGHEST_PROTOCOL)
        try:
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StepError(f"The worker's temporary folder can't hold the records: {error.strerror}.") from None
        self.size += len(data)
        return self.size - len(data), len(data)

    def get(self, ref: SpillRef) -> Any:
        self._file.seek(ref[0])
        return pickle.loads(self._file.read(ref[1]))

    def put_batch(self, batch: Batch) -> SpillRef:
        return self.put((pack(batch) if isinstance(batch, Table) else batch.records(), batch.origins, len(batch)))

    def get_batch(self, ref: SpillRef) -> Batch:
        content, origins, size = self.get(ref)
        return PackedTable(content, origins, size) if isinstance(content, Packed) else Objects(content, origins)

    def close(self) -> None:
        self._file.close()
