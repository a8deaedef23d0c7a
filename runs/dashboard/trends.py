"""Outcomes and lateness over a period."""

from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from django.db.models import Case, Sum, When
from django.utils import timezone

from runs.dashboard.models import Tally

Span = Literal["day", "week", "month"]


class TimeBucket(NamedTuple):
    start: datetime
    numbers: Counter[str]  # by the kinds of Tally


def over(span: Span, zone: tzinfo) -> list[TimeBucket]:
    """The last 24 hours by the hour, or the last 7 or 30 days by the day in that zone."""
    now = timezone.now().astimezone(zone).replace(minute=0, second=0, microsecond=0)
    if span == "day":
        starts = [now.astimezone(UTC) - timedelta(hours=back) for back in range(24)]
    else:
        starts = [
            (now.replace(hour=0) - timedelta(days=back)).astimezone(UTC) for back in range(7 if span == "week" else 30)
        ]
    buckets = [TimeBucket(start, Counter()) for start in starts]
    index = Case(*(When(quarter__gte=start, then=n) for n, start in enumerate(starts)))
    tallies = Tally.objects.filter(quarter__gte=starts[-1]).values_list(index, "kind")
    for n, kind, number in tallies.annotate(Sum("number")):
        buckets[n].numbers[kind] = number
    return buckets[::-1]
