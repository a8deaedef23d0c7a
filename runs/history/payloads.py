"""A run's traced samples, and what it set aside: its failed records, or the payloads that release 0.1.0 kept."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any

from console.accounts.models import User
from console.audit import trail
from console.audit_reading.exports import in_order
from console.common import exactjson
from console.common.errors import Forbidden, NotFound
from console.flows.formats import csv
from console.flows.records.batches import free_name
from console.flows.records.portions import portions
from console.flows.records.values import as_json, as_text
from runs.failed_records import listing
from runs.history.visibility import shown_to
from runs.models import Payload, Run


def require_values(run: Run, user: User) -> None:
    if not shown_to(user, [run])[0].has_values:
        raise Forbidden("Seeing this run's records needs the use of its connections. An administrator can grant it.")


class KeptRecords:
    """One step's records of one kind, read a chunk at a time."""

    def __init__(self, run: Run, step: str, kind: str, *, by: User) -> None:
        require_values(run, by)
        self._ids = list(run.payloads.filter(step=step, kind=kind).order_by("id").values_list("id", flat=True))
        items = listing.of_run(run).filter(step=step).exclude(record=None)
        self._items = items if kind == Payload.Kind.SET_ASIDE and not self._ids else items.none()
        if not (self._ids or self._items.exists()):
            raise NotFound(f"Run {run.pk} has no such records. They were never kept, or have been removed with age.")
        self.run, self.step, self.kind = run, step, Payload.Kind(kind)

    def chunks(self) -> Iterator[str]:
        for payload_id in self._ids:
            yield from Payload.objects.filter(pk=payload_id).values_list("records", flat=True)
        for rows in portions(in_order(self._items, ["id", "record", "place", "cause", "detail"])):
            yield "".join(_as_line(record, place, detail or cause) for _, record, place, cause, detail in rows)

    def records(self) -> Iterator[dict[str, Any]]:
        return (exactjson.decode(line) for chunk in self.chunks() for line in chunk.split("\n") if line)

    def as_csv(self) -> Iterator[bytes]:
        fields = fields_of(self.records())
        return csv.write_rows(chain([fields], ([record.get(field) for field in fields] for record in self.records())))


def download(run: Run, step: str, kind: str, *, by: User) -> KeptRecords:
    kept = KeptRecords(run, step, kind, by=by)
    trail.record(by, "export.download", run, after={"what": kept.kind.label, "step": step})
    return kept


def _as_line(record: dict[str, Any], place: dict[str, Any], cause: str) -> str:
    where = f"“{place['file']}”, line {place['line']}: " if place["line"] else ""
    return as_json(record | {free_name("cause", record): where + cause}) + "\n"


def as_kept(value: Any) -> Any:
    """JSON has no times, so one is known by being written just as Tickwell writes them."""
    if type(value) is str and value[10:11] == "T":
        with suppress(ValueError):
            if as_text(time := datetime.fromisoformat(value)) == value:
                return time
    return value


def fields_of(records: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def kinds_by_step(run: Run) -> dict[str, list[Payload.Kind]]:
    kinds = defaultdict(list)
    for step, kind in run.payloads.order_by("kind").values_list("step", "kind").distinct():
        kinds[step].append(Payload.Kind(kind))
    return kinds
