"""Where a step puts what would not fit in memory. Only the process that wrote it ever reads it."""

import marshal
import pickle
from array import array
from datetime import date
from decimal import Decimal
from tempfile import SpooledTemporaryFile
from typing import Any

from console.flows.batches import Batch, Objects, Origins, Table
from console.flows.errors import StepError
from console.flows.values import types_in

IN_MEMORY_BYTES = 1_000_000

Ticket = tuple[int, int]  # where something starts, and its length


class Spill:
    """Holds things in memory up to a bound, then in a temporary file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (closed by `close`)
        self.size = 0

    def put(self, thing: Any) -> Ticket:
        data = pickle.dumps(thing, pickle.HIGHEST_PROTOCOL)
        try:
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StepError(f"The worker's temporary folder can't hold the records: {error.strerror}.") from None
        self.size += len(data)
        return self.size - len(data), len(data)

    def get(self, ticket: Ticket) -> Any:
        self._file.seek(ticket[0])
        return pickle.loads(self._file.read(ticket[1]))

    def put_batch(self, batch: Batch) -> Ticket:
        if isinstance(batch, Table):
            return self.put(({field: _pack(column) for field, column in batch.columns.items()}, batch.origins))
        return self.put((batch.records(), batch.origins))

    def get_batch(self, ticket: Ticket) -> Batch:
        origins: Origins
        content, origins = self.get(ticket)
        if isinstance(content, dict):
            return Table({field: _unpack(column) for field, column in content.items()}, origins)
        return Objects(content, origins)

    def close(self) -> None:
        self._file.close()


def _pack(column: Any) -> Any:
    """Pickle takes any column, but is several times slower than these ways with text, decimals and dates."""
    try:
        return marshal.dumps(column)
    except ValueError:
        if (types := types_in(column)) == {date}:
            return array("l", map(date.toordinal, column))
        return " ".join(map(str, column)) if types == {Decimal} else column


def _unpack(packed: Any) -> Any:
    if isinstance(packed, bytes):
        return marshal.loads(packed)
    if isinstance(packed, array):
        return list(map(date.fromordinal, packed))
    return list(map(Decimal, packed.split(" "))) if isinstance(packed, str) else packed
