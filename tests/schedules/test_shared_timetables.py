"""Schedules that were started at different moments share a timetable only where that changes none of their times."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from schedules.expected import ExpectedTimes
from schedules.models import ALIGNED, Revision, State
from schedules.timetables import timetable_from, timetable_of

# A Sunday just before Berlin's clocks go forward, and a Friday
STARTS = [datetime(2027, 3, 28, 0, 40, 7, tzinfo=UTC), datetime(2027, 1, 29, 17, 3, 51, tzinfo=UTC)]


def ical(expression):
    return {"kind": "ical", "expression": expression}


@pytest.mark.parametrize(
    ("rule", "more", "is_shared"),
    [
        (ical("FREQ=DAILY;BYHOUR=2;BYMINUTE=30"), {}, True),
        (ical("FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17;UNTIL=20270901T000000Z"), {}, True),
        (ical("FREQ=DAILY;BYHOUR=9"), {"on_closed_day": "skip", "calendar": "office"}, True),
        ({"kind": "cron", "expression": "*/20 * * * *"}, {}, True),
        ({"kind": "simple", "at": ["02:30"], "days": {"weekdays": ["SU"]}}, {}, True),
        (ical("FREQ=DAILY;INTERVAL=3"), {"from": "2027-01-01T08:00"}, True),
        (ical("FREQ=DAILY;BYHOUR=1"), {"on_closed_day": "next", "calendar": "office"}, False),
        (ical("FREQ=DAILY"), {}, False),
        (ical("FREQ=DAILY;INTERVAL=2;BYHOUR=9"), {}, False),
        (ical("FREQ=DAILY;BYHOUR=9;COUNT=3"), {}, False),
        (ical("FREQ=WEEKLY;BYHOUR=9"), {}, False),
        ({"kind": "simple", "at": ["09:00"], "days": {"every": 2}}, {}, False),
        ({"kind": "simple", "at": ["09:00"], "weeks": {"every": 1}}, {}, False),
        ({"kind": "simple", "days": {"every": 1}}, {}, False),
    ],
)
def test_a_shared_timetable_gives_each_schedule_its_own_times(rule, more, is_shared):
    alike = {"definition": {"rules": [rule], **more, ALIGNED: True}, "time_zone": "Europe/Berlin"}
    revisions = [Revision(**alike, state=State.STARTED, since=start, started_at=start) for start in STARTS]
    for revision in revisions:
        own = list(islice(timetable_of(revision).times_from(revision.since), 40))
        assert list(ExpectedTimes([revision]).all_between(revision.since - timedelta(days=9), own[-1])) == own
    one, other = (timetable_from(revision, revision.since) for revision in revisions)
    assert (one is other) == is_shared
