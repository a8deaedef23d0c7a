"""How many items are still to settle. The index alone answers, however many there are."""

from typing import NamedTuple

from django.db.models import Count, Max, Min

from runs.failed_records.models import UNSETTLED, FailedRecord


class ItemCount(NamedTuple):
    """Of one deployment's items in one state."""

    state: str
    deployment: int
    records: int
    oldest: int
    newest: int


def unsettled(deployment_id: int | None = None) -> list[ItemCount]:
    items = FailedRecord.objects.filter(state__in=UNSETTLED)
    if deployment_id is not None:
        items = items.filter(deployment=deployment_id)
    groups = items.values_list("state", "deployment").annotate(Count("pk"), Min("pk"), Max("pk"))
    return list(map(ItemCount._make, groups))
