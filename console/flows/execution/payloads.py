"""The records that are stored with a run that is traced: a sample of what each step received and sent."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from console.common.half_characters import spelt_out
from console.flows.host import Host
from console.flows.records.values import Record, as_json, as_text, clipped

SAMPLE_RECORDS = 20
SAMPLE_SIZE = 64_000
MAX_SAMPLED_LENGTH = 1_000
CHUNK_SIZE = 500_000

Direction = Literal["received", "sent"]


class PayloadRecorder:
    """Holds lines back until there is a chunk's worth, so that a loop doesn't store one record at a time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._lines: dict[tuple[str, Direction], list[str]] = {}
        self._held = 0
        self._sampled: dict[tuple[str, Direction], int] = defaultdict(int)
        self._sampled_size: dict[tuple[str, Direction], int] = defaultdict(int)

    def wants(self, step: str, direction: Direction) -> bool:
        key = step, direction
        return self._sampled[key] < SAMPLE_RECORDS and self._sampled_size[key] < SAMPLE_SIZE

    def sample(self, step: str, direction: Direction, records: Iterable[Record]) -> None:
        """The caps are for the whole run, however often a loop comes by."""
        for record in records:
            if not self.wants(step, direction):
                return
            line = as_json({field: _shortened(value) for field, value in spelt_out(record).items()})
            self._sampled[step, direction] += 1
            self._sampled_size[step, direction] += len(line)
            if self._sampled_size[step, direction] <= SAMPLE_SIZE:
                self._hold(step, direction, line)

    def _hold(self, step: str, kind: Direction, line: str) -> None:
        self._lines.setdefault((step, kind), []).append(f"{line}\n")
        self._held += len(line)
        if self._held >= CHUNK_SIZE:
            self.flush()

    def flush(self) -> None:
        held, self._lines, self._held = self._lines, {}, 0
        for (step, kind), lines in held.items():
            self._host.keep(step, kind, "".join(lines))


def _shortened(value: object) -> object:
    return clipped(text, MAX_SAMPLED_LENGTH) if len(text := as_text(value)) > MAX_SAMPLED_LENGTH else value
