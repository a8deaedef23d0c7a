"""Closing items, for runs and people alike. Each function takes a list, with the items' deployments locked."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from console.db import bulk
from console.integrations.models import Deployment
from runs.failed_records.models import MATTERS_TO_RUNS, FailedRecord, Happening, ItemState

_SETTLING = ["state", "holds", "settled_at", "seen_at", "offer_at", "history"]


def settle(items: Sequence[FailedRecord], happening: Happening, *, from_source: bool = False, **facts: Any) -> None:
    """Unless its source gave what got through, the source may give it again, and it must then be held back."""
    now, is_dismissed = timezone.now(), happening == Happening.DISMISSED
    for item in items:
        item.state = ItemState.DISMISSED if is_dismissed else ItemState.DELIVERED
        item.holds = not from_source and (is_dismissed or item.is_corrected or item.is_forgotten)
        item.settled_at, item.seen_at, item.offer_at = now, now, None
        item.note(happening, **facts)
    bulk.update(items, _SETTLING)


def update_flags(deployment_ids: Iterable[int]) -> None:
    """Once a deployment has no items that matter, its runs stop asking for them."""
    any_matter = Exists(FailedRecord.objects.filter(MATTERS_TO_RUNS, deployment=OuterRef("pk")))
    Deployment.objects.filter(pk__in=list(deployment_ids)).update(has_failed_records=any_matter)
