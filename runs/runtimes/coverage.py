"""Which due times Pause all covers. That depends on the time alone, and not on when a scheduler gets to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from console.common.times import MICROSECOND
from console.db.compiled_query import compiled_query
from runs.policies.due_times import DueTimes
from runs.runtimes.models import Hold


def holds_beyond(time: datetime) -> dict[int | None, list[Hold]]:
    """The holds that last beyond this time, by runtime and in order."""
    found: dict[int | None, list[Hold]] = defaultdict(list)
    for hold in _lasting_beyond(time):
        found[hold.runtime_id].append(hold)
    return found


@compiled_query
def _lasting_beyond(time: Any) -> QuerySet[Hold]:
    return Hold.objects.lasting_beyond(time).order_by("id")


def cut(due: DueTimes, holds: Sequence[Hold]) -> Iterator[tuple[DueTimes, Hold | None]]:
    """The due times in parts, each wholly inside one hold or wholly outside all."""
    first: datetime | None = due.first
    while first and first <= due.through:
        hold = next((hold for hold in holds if hold.until is None or hold.until > first), None)
        covering = hold if hold and hold.since <= first else None
        edge = hold and (hold.until if covering else hold.since)
        through = min(due.through, edge - MICROSECOND) if edge else due.through
        part = due if (first, through) == (due.first, due.through) else DueTimes(due.timetable, first, through)
        yield part, covering
        first = part.following
