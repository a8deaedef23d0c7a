"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import os
import pickle
from tempfile import TemporaryFile
from typing import IO, Any

from console.flows.errors import StepError
from console.flows.records.batches import Batch, ColumnBatch, Objects
from console.flows.records.packing import PackedTable, pack

IN_MEMORY_BYTES = 1_000_000

SpillRef = tuple[int, int]  # where something starts, and its length


class Spill:
    """Holds things in memory up to a bound, then in a temporary file that has no name and can't be left behind."""

    def __init__(self, in_memory: int = IN_MEMORY_BYTES) -> None:
        self._in_memory = in_memory
        self._held = bytearray()
        self._file: IO[bytes] | None = None
        self.size = 0

    def put(self, thing: Any) -> SpillRef:
        return self.write(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))

    def write(self, data: bytes) -> SpillRef:
        """Any part of it that is a pickle can then be had with `get`."""
        if self.size + len(data) <= self._in_memory:
            self._held += data
        else:
            self._write_out(data)
        self.size += len(data)
        return self.size - len(data), len(data)

    def _write_out(self, data: bytes) -> None:
        try:
            self._file = self._file or TemporaryFile()  # noqa: SIM115 (closed by `close`)
            self._file.seek(self.size - len(self._held))
            self._file.writelines([self._held, data])
            self._file.flush()
        except OSError as error:
            raise StepError(f"The worker's temporary folder can't hold the records: {error.strerror}.") from None
        self._held.clear()

    def get(self, ref: SpillRef) -> Any:
        return pickle.loads(self.read(ref[0], ref[0] + ref[1]))

    def read(self, start: int, end: int) -> bytes | bytearray:
        if self._held or not self._file:
            return self._held[start:end]
        return os.pread(self._file.fileno(), end - start, start)  # a buffered read would fetch 8 KB for a few bytes

    def put_batch(self, batch: Batch) -> SpillRef:
        return self.put((pack(batch) if isinstance(batch, ColumnBatch) else batch.records(), batch.origins, len(batch)))

    def get_batch(self, ref: SpillRef) -> Batch:
        content, origins, size = self.get(ref)
        return PackedTable(content, origins, size) if isinstance(content, dict) else Objects(content, origins)

    def close(self) -> None:
        self._held.clear()
        if self._file:
            self._file.close()
