"""What outlives its period. The sequence's entries never do, since its next run needs them however long it fails."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from runs.deliveries.models import Delivery, DeliveryState
from runs.models import Run

BATCH = 500


def erase_replies(before: datetime) -> int:
    """One batch. These are record values, and are needed only if someone resubmits their run."""
    old = Delivery.objects.filter(of_sequence=False, sent_at__lt=before).exclude(reply="")
    ids = list(old.values_list("pk", flat=True)[:BATCH])
    return Delivery.objects.filter(pk__in=ids).update(reply="", is_reply_erased=True)


def abandoned() -> QuerySet[Delivery]:
    """Those that bind only the repeats of a run that has been pruned."""
    has_run = Exists(Run.objects.filter(pk=OuterRef("run_id")))
    return Delivery.objects.filter(~has_run, of_sequence=False, state=DeliveryState.DELIVERED)
