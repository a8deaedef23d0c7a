"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import pickle
from tempfile import SpooledTemporaryFile
from typing import Any

from console.flows.errors import StepError
from console.flows.records.batches import Batch, ColumnBatch, Objects
from console.flows.records.packing import PackedTable, pack

IN_MEMORY_BYTES = 1_000_000

SpillRef = tuple[int, int]  # where something starts, and its length


class Spill:
    """Holds things in memory up to a bound, then in a temporary file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (closed by `close`)
        self.size = 0

    def put(self, thing: Any) -> SpillRef:
        return self.write(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))

    def write(self, data: bytes) -> SpillRef:
        """Any part of it that is a pickle can then be had with `get`."""
        try:
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StepError(f"The worker's temporary folder can't hold the records: {error.strerror}.") from None
        self.size += len(data)
        return self.size - len(data), len(data)

    def get(self, ref: SpillRef) -> Any:
        return pickle.loads(self.read(ref[0], ref[0] + ref[1]))

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def put_batch(self, batch: Batch) -> SpillRef:
        return self.put((pack(batch) if isinstance(batch, ColumnBatch) else batch.records(), batch.origins, len(batch)))

    def get_batch(self, ref: SpillRef) -> Batch:
        content, origins, size = self.get(ref)
        return PackedTable(content, origins, size) if isinstance(content, dict) else Objects(content, origins)

    def close(self) -> None:
        self._file.close()
