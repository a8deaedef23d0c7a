"""The due times of a past period, which may lie before the schedule began. No database."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

from dateutil.relativedelta import relativedelta

from schedules.recurrence.timetable import Timetable

COMPARED = 60
DAY = timedelta(days=1)


def reaching_back(
    real: Timetable, anchor: datetime, anchored_at: Callable[[datetime], Timetable], start: datetime
) -> Timetable | None:
    """The same rules with an anchor no later than `start`, and the same rhythm. None if no such anchor is found.

    A rule takes its phase, and whatever it leaves unsaid, from the anchor. Each kind does so in its own way, so this
    tries whole steps back and keeps the first that gives the real times from the real anchor on.
    """
    times = list(islice(real.times_from(anchor), COMPARED))
    for earlier in _earlier_anchors(anchor.astimezone(real.zone), start.astimezone(real.zone), times):
        candidate = anchored_at(earlier)
        if times and list(islice(candidate.times_from(times[0]), COMPARED)) == times:
            return candidate
    return None


def _earlier_anchors(anchor: datetime, start: datetime, times: list[datetime]) -> Iterator[datetime]:
    distance = max(anchor - start, timedelta())
    gaps = [later - earlier for earlier, later in pairwise(times[:4])]
    days = [1, 7, 14, 21, 28, *(round(gap / DAY) for gap in gaps if gap > DAY)]
    for step in [*(count * DAY for count in days), *gaps]:
        back = step * (distance // step + 1)
        yield anchor - back  # on the wall clock
        yield anchor.astimezone(UTC) - back  # in elapsed time
    for months in range(1, 49):
        yield anchor - relativedelta(months=distance.days // 28 + months)
