"""Items as a workbook: a row for each, with its record's fields after Tickwell's own columns."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from console.accounts.models import User
from console.audit import trail
from console.audit_reading.exports import in_order
from console.flows.formats.workbook import FORMAT
from console.flows.formats.workbook.xlsx_writer import MAX_TEXT_LENGTH
from console.flows.records.batches import Batch, Objects, free_name
from console.flows.records.portions import portions
from console.flows.records.store import Records
from console.flows.records.values import Record, as_text
from runs.failed_records import listing
from runs.failed_records.listing import ItemFilters, VisibleItem
from runs.failed_records.models import FailedRecord

MEDIA_TYPE = FORMAT.media_type

_OWN = ["Item", "Integration", "Step", "State", "Cause", "File", "Line", "Run", "Failed at"]


@dataclass
class _Batches:
    """The writer goes through them twice."""

    records: Records

    def __iter__(self) -> Iterator[Batch]:
        return self.records.batches()


def download(filters: ItemFilters, *, by: User) -> Iterator[bytes]:
    """Those whose values the user may not see are listed without them."""
    asked = {name: value for name, value in filters.asked().items() if value and name != "q"}  # `q` is a record's value
    trail.record(by, "export.download", "failed-records", after={"format": "xlsx", **asked})
    return _written(filters.items(by), by)


def _written(items: QuerySet[FailedRecord], user: User) -> Iterator[bytes]:
    with closing(Records(_OWN)) as rows:
        for ids in portions(pk for (pk,) in in_order(items, ["id"])):
            some = listing.with_related().filter(pk__in=ids).order_by("pk")
            rows.add(Objects(list(map(_row, listing.shown_to(user, list(some))))))
        yield from FORMAT.write(_Batches(rows), rows.fields, FORMAT.write_options.of({"sheet": "Failed records"}))


def _row(shown: VisibleItem) -> Record:
    item, place = shown.item, shown.item.where
    about = [item.pk, item.deployment.name, shown.step_name, item.get_state_display(), shown.cause]
    about += [place.file, place.line or None, item.run_id, item.failed_at.replace(microsecond=0)]
    row = dict(zip(_OWN, about, strict=True))
    for field, value in item.stored.record().items() if shown.has_values else ():
        row[free_name(field, row)] = value
    return {field: _fitted(value) for field, value in row.items()}


def _fitted(value: Any) -> Any:
    """What a cell can't hold is cut short, or one such record would keep all the others from being downloaded."""
    if isinstance(value, str | dict | list) and len(text := as_text(value)) > MAX_TEXT_LENGTH:
        return text[: MAX_TEXT_LENGTH - 1] + "…"
    return value
