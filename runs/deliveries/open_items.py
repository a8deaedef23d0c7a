"""The entries that must outlast a success, because a failed record depends on them.

A run closes an item only when all of the record's steps have ended. If it delivers the record and is then cut short,
the item stays open, and only the log keeps the next Retry or offer from sending it again.
"""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet

from console.db import bulk
from console.flows.deliveries.identities import KEY, VERSION, packed, unpacked
from console.flows.records.digests import digest
from runs.deliveries.models import Delivery
from runs.failed_records.models import FailedRecord, ItemState
from runs.models import Run


def spare_for_open_items(delivered: QuerySet[Delivery], success: Run) -> None:
    """Adds the open items' records to those that the success itself has spared."""
    items = defaultdict(list)
    still_open = FailedRecord.objects.filter(deployment=success.deployment_id or 0, state=ItemState.OPEN)
    for item in still_open.only("run", "digest", "place", "delivery", "failed_at"):
        for version in _versions(item):
            items[version].append(item)
    if not items:
        return
    changed = []
    for row in delivered.defer("reply", "rejections").iterator():
        spared = unpacked(bytes(row.spared)) if row.spared_by == success.pk else []
        already = set(spared)
        needed = [
            identity
            for place, identity in enumerate(unpacked(bytes(row.identities)))
            if row.answers.get(str(place), True) and identity not in already
            if any(_came_after(row, item) for item in items.get(identity[VERSION], ()))
        ]
        if needed:
            row.spared, row.spared_by = packed(spared + needed), success.pk
            changed.append(row)
    bulk.update(changed, ["spared", "spared_by"])


def _versions(item: FailedRecord) -> Iterator[str]:
    """What `Identifier` may have made of its record."""
    place = item.where
    yield item.digest[KEY]
    if place.turns:
        yield digest([item.digest, [turn.digest for turn in place.turns]])[KEY]
    if place.version:
        yield place.version[1][1:][KEY]


def _came_after(row: Delivery, item: FailedRecord) -> bool:
    """An equal record that was delivered before the failure, or by the same run, is another record."""
    is_resumed = item.delivery.startswith(row.effect)
    return row.run_id != item.run_id and (is_resumed or (row.sent_at, row.run_id) > (item.failed_at, item.run_id))
