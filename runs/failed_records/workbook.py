"""Items as a workbook: a row for each, with its record's fields after Tickwell's own columns."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from console.accounts.models import User
from console.audit import trail
from console.audit_reading.exports import in_order
from console.flows.formats.workbook import FORMAT
from console.flows.records.batches import batched, free_name
from console.flows.records.portions import portions
from runs.failed_records import listing
from runs.failed_records.listing import ItemFilters, VisibleItem
from runs.failed_records.models import FailedRecord

MEDIA_TYPE = FORMAT.media_type

_OWN = ["Item", "Integration", "Step", "State", "Cause", "File", "Line", "Run", "Failed at"]


def download(filters: ItemFilters, *, by: User) -> Iterator[bytes]:
    """Those whose values the user may not see are listed without them."""
    asked = {name: value for name, value in filters.asked().items() if value and name != "q"}  # `q` is a record's value
    trail.record(by, "export.download", "failed-records", after={"format": "xlsx", **asked})
    items = filters.items(by)
    visible = items.filter(version__in=listing.with_values(by, listing.versions_of(items)))
    fields = {field: None for _, record in in_order(visible, ["id", "record"]) for field in record or ()}
    own = [free_name(name, fields) for name in _OWN]
    rows = (dict(zip(own, _cells(shown), strict=True)) | fields | _values(shown) for shown in _shown(items, by))
    return FORMAT.write(batched(rows), [*own, *fields], FORMAT.write_options.of({"sheet": "Failed records"}))


def _shown(items: QuerySet[FailedRecord], user: User) -> Iterator[VisibleItem]:
    for ids in portions(pk for (pk,) in in_order(items, ["id"])):
        yield from listing.shown_to(
            user, list(listing.with_related(FailedRecord.objects.filter(pk__in=ids).order_by("pk")))
        )


def _cells(shown: VisibleItem) -> list[Any]:
    item, place = shown.item, shown.item.where
    about = [item.pk, item.deployment.name, item.step, item.get_state_display(), shown.cause]
    return [*about, place.file, place.line or None, item.run_id, item.failed_at.replace(microsecond=0)]


def _values(shown: VisibleItem) -> dict[str, Any]:
    return shown.item.stored.record() if shown.has_values else {}
