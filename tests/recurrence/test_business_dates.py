from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from schedules.recurrence.business_dates import business_date, day_of, start_of
from schedules.recurrence.timetable import Timetable
from tests.recurrence.asking import cron, define


def dates(expression, since, count, starts="00:00", **fields):
    """Each due time on the schedule's clock, with its business date."""
    start = datetime.fromisoformat(since).replace(tzinfo=UTC)
    timetable = Timetable(define(cron(expression), **fields), start)
    return [
        f"{due.astimezone(timetable.zone):%d %H:%M} is {business_date(timetable, due, time.fromisoformat(starts)):%d}"
        for due in islice(timetable.times_from(start), count)
    ]


def test_it_is_the_date_on_the_schedules_clock():
    assert dates("0 7 * * *", "2027-01-04", 1, time_zone="Pacific/Auckland") == ["05 07:00 is 05"]
    assert dates("0 22 * * *", "2027-01-04T12:00", 1, time_zone="America/Denver") == ["04 22:00 is 04"]


def test_the_day_turns_when_the_schedule_says():
    assert dates("0 2,6 * * *", "2027-01-04", 2, "06:00") == ["04 02:00 is 03", "04 06:00 is 04"]


@pytest.mark.parametrize(
    ("expression", "policy", "starts", "expected"),
    [  # 30 and 31 January 2027 are a weekend
        ("0 18 31 * *", "next", "00:00", "01 18:00 is 31"),
        ("0 18 31 * *", "previous", "00:00", "29 18:00 is 31"),
        ("0 2 31 * *", "next", "06:00", "01 02:00 is 30"),
        ("0 18 30,31 * *", "next", "00:00", "01 18:00 is 31"),
        ("0 18 1,31 * *", "next", "00:00", "01 18:00 is 01"),
        ("0 18 29,31 * *", "previous", "00:00", "29 18:00 is 29"),
    ],
)
def test_a_moved_run_keeps_its_date_unless_it_merged_with_the_days_own(expression, policy, starts, expected):
    assert dates(expression, "2027-01-20", 1, starts, on_closed_day=policy) == [expected]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Nuuk", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("at", ["0 0", "0 2", "15 2", "0 3", "30 23"])
@pytest.mark.parametrize("starts", [time(), time(2, 30)])
def test_a_daily_run_has_each_date_once_however_the_clocks_change(zone, at, starts):
    start = datetime(2027, 3, 1, tzinfo=UTC)
    timetable = Timetable(define(cron(f"{at} * * *"), time_zone=zone), start)
    found = [business_date(timetable, due, starts) for due in islice(timetable.times_from(start), 250)]
    assert found == [found[0] + timedelta(days=n) for n in range(250)]


@pytest.mark.parametrize("day", [date(2027, 3, 28), date(2027, 10, 31)])
def test_a_day_that_starts_as_the_clocks_change_starts_once(day):
    zone, starts = ZoneInfo("Europe/Berlin"), time(2, 30)
    first = start_of(day, zone, starts)
    for minutes in range(-180, 180, 5):
        assert (day_of(first + timedelta(minutes=minutes), zone, starts) == day) == (minutes >= 0)
