"""What validates, starts: no verdict depends on the moment of starting."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from console.common.errors import Invalid
from schedules.recurrence.timetable import Timetable
from tests.recurrence import inventing
from tests.recurrence.asking import calendar, cron, define, ical, refusal, shown, simple, times

MOMENTS = [f"2027-01-04T{time}Z" for time in ("20:41:16", "20:44:16", "20:45:00", "07:59:59", "09:03:40", "23:59:30")]
OFFICE_HOURS = ical("FREQ=MINUTELY;INTERVAL=15;BYHOUR=8,9,10,11,12,13,14,15,16,17")


@pytest.mark.parametrize(
    "expression",
    [
        "FREQ=MINUTELY;INTERVAL=5;&FREQ=DAILY;BYHOUR=8;",
        "FREQ=HOURLY&FREQ=DAILY;BYHOUR=8;BYSECOND=20",
        "FREQ=MINUTELY;INTERVAL=15;BYMINUTE=5,20",
        "FREQ=HOURLY;INTERVAL=2;BYHOUR=9",
        "FREQ=DAILY;INTERVAL=2;BYHOUR=8&FREQ=DAILY;BYHOUR=17;BYSECOND=20",
    ],
)
@pytest.mark.parametrize("now", MOMENTS)
def test_it_starts_at_any_moment_with_its_runs_a_minute_apart(expression, now):
    runs = shown(ical(expression), now=now, count=300).times
    assert min(later - run for run, later in pairwise(runs)) >= timedelta(minutes=1)


@pytest.mark.parametrize(
    ("rule", "settings", "cause"),
    [
        (ical("FREQ=MINUTELY;INTERVAL=5;BYSECOND=0&FREQ=DAILY;BYHOUR=8;BYSECOND=20"), {}, "same BYSECOND"),
        (ical("FREQ=DAILY;INTERVAL=7;BYDAY=MO;BYHOUR=8"), {}, "Set From"),
        (ical("FREQ=MONTHLY;INTERVAL=3;BYMONTH=1,4,7,10;BYMONTHDAY=15"), {}, "Set From"),
        (simple(weeks={"every": 1}, at="08:00"), {"on_closed_day": "skip"}, "Set From"),
    ],
)
def test_what_only_some_starts_would_suit_needs_from(rule, settings, cause):
    assert all(cause in refusal(rule, now=now, **settings).message for now in MOMENTS)
    assert times(rule, from_="2027-01-11 00:02", **settings)


@pytest.mark.parametrize("seed", range(3))
def test_invented_schedules_get_one_verdict(seed):
    random, start = Random(seed), datetime(2027, 1, 4, tzinfo=UTC)

    def is_valid(rules):
        try:
            return bool(shown(*rules, now=(start + timedelta(seconds=random.randrange(86400))).isoformat(), count=1))
        except Invalid:
            return False

    for _ in range(12):
        rules = [inventing.ical(random, start, dense=True) for _ in range(random.randint(1, 2))]
        if "UNTIL" not in str(rules):  # which passes
            assert len({is_valid(rules) for _ in range(4)}) == 1, rules


def test_steps_within_named_hours_begin_on_the_first_of_them():
    assert times(OFFICE_HOURS, now="2027-01-04T20:39:12Z", count=2) == ["2027-01-05 08:00", "2027-01-05 08:15"]
    assert shown(OFFICE_HOURS).notes == []


def test_from_still_places_the_steps_and_a_note_says_so():
    [note] = shown(OFFICE_HOURS, from_="2027-01-04 20:39").notes
    assert "first run is at 08:09. To begin at 08:00, set From's time to 08:00" in note


def test_a_timetable_that_is_not_aligned_counts_from_the_start():
    start = datetime(2027, 1, 4, 20, 39, 12, tzinfo=UTC)
    assert f"{Timetable(define(OFFICE_HOURS), start, aligned=False).first_from(start):%H:%M}" == "08:09"


@pytest.mark.parametrize(
    ("now", "policy", "started_at", "note"),
    [
        ("2027-05-06T05:00Z", "skip", None, "nothing runs that day"),
        ("2027-05-06T12:00Z", "skip", None, None),
        ("2027-05-06T12:00Z", "run", None, None),
        ("2027-05-06T12:00Z", "next", None, None),
        ("2027-05-06T12:00Z", "next", "2027-01-01T00:00Z", "moves to Friday 7 May"),
        ("2027-05-05T05:00Z", "previous", None, "moves to Wednesday 5 May"),
        ("2027-05-05T12:00Z", "previous", None, "nothing runs that day"),
    ],
)
def test_holiday_notes_speak_only_of_times_to_come(now, policy, started_at, note):
    office = calendar(closed=["2027-05-06"])
    notes = shown(cron("0 6 * * THU"), now=now, office=office, on_closed_day=policy, started_at=started_at).notes
    assert [note in text for text in notes] == [True] if note else notes == []
