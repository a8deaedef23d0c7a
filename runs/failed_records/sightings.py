"""Whether someone who asks for a Retry knows that the record may have arrived.

Looking in the other system tells nothing about a try that came after the look. A page says when it was drawn. A program
need not, so the API notes what it has shown to each user.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from console.accounts.models import User
from console.db.slices import sliced
from runs.failed_records.models import FailedRecord, ItemState, Sighting

PRECISION = timedelta(milliseconds=1)  # of the times that the API gives


def note(items: Iterable[FailedRecord], *, by: User) -> None:
    seen = [Sighting(item=item, user=by, failed_at=item.failed_at) for item in unseen(list(items), None, by=by)]
    Sighting.objects.bulk_create(
        seen, update_conflicts=True, unique_fields=["item", "user"], update_fields=["failed_at"]
    )


def unseen(items: Sequence[FailedRecord], as_of: datetime | None, *, by: User) -> list[FailedRecord]:
    """Those whose latest try, of unknown outcome, came after the user looked."""
    unknown = [item for item in items if item.state == ItemState.UNKNOWN]
    if as_of:
        return [item for item in unknown if item.failed_at - as_of >= PRECISION]
    # One that has failed only once can't have been seen in any other state.
    changed = [item for item in unknown if item.failures > 1 or len(item.history) > 1]
    seen: set[tuple[int, datetime]] = set()
    for some in sliced(changed, 1000):
        seen.update(Sighting.objects.filter(item__in=some, user=by).values_list("item", "failed_at"))
    return [item for item in changed if (item.pk, item.failed_at) not in seen]
