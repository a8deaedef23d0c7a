"""What becomes of settled items with age. One that is not settled is never pruned."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet

from console.db import bulk
from console.integrations import deployments
from runs.failed_records import settling
from runs.failed_records.models import FailedRecord

BATCH = 500


def erase_values(before: datetime) -> bool:
    """Of one batch, and says whether there was any. The digests stay, so its record is still recognised."""
    with _locked_batch(FailedRecord.objects.filter(settled_at__lt=before).exclude(record=None)) as items:
        for item in items:
            item.record, item.original, item.detail, item.shape = None, None, "", {}
            item.place = {"file": item.where.file, "line": item.where.line}
            item.history = [
                {name: fact for name, fact in entry.items() if name not in ("detail", "before")}
                for entry in item.history
            ]
        bulk.update(items, ["record", "original", "detail", "shape", "place", "history"])
    return bool(items)


def delete(before: datetime) -> bool:
    """Likewise. One that holds a record back goes only when runs have gone on that long without meeting it."""
    is_spent = Q(holds=False) | Q(deployment__previous_success_time__gte=before)
    with _locked_batch(FailedRecord.objects.filter(is_spent, seen_at__lt=before)) as items:
        FailedRecord.objects.filter(pk__in=[item.pk for item in items]).delete()
        settling.update_flags({item.deployment_id for item in items})
    return bool(items)


@contextmanager
def _locked_batch(items: QuerySet[FailedRecord]) -> Iterator[list[FailedRecord]]:
    """They are read again under the lock, since a run may have opened one again."""
    batch = dict(items.values_list("pk", "deployment")[:BATCH])
    with transaction.atomic():
        deployments.lock_all(batch.values())
        yield list(items.filter(pk__in=batch))
