"""The edges of when a schedule fires."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from schedules.recurrence.timetable import Timetable
from tests.recurrence.asking import NOW, calendar, cron, define, ical, refusal, shown, simple, times

START = datetime(2027, 1, 1, tzinfo=UTC)
TEN_MINUTES = simple(repeat={"minutes": 10})
EVERY_DAY = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]


def test_a_start_between_two_seconds_still_fires_at_once():
    assert times(TEN_MINUTES, now="2027-01-04T12:00:05.9Z", count=1) == ["2027-01-04 12:00:05"]


def test_a_started_schedule_keeps_its_anchor_and_does_not_run_on_start_again():
    assert times(TEN_MINUTES, started_at="2020-05-05T05:05:05Z", run_on_start=True, count=1) == ["2027-01-04 12:45:05"]


def test_the_run_on_start_comes_before_a_later_from_and_merges_with_a_rule():
    expected = ["2027-01-04 12:41:16", "2027-02-01 00:00"]
    assert times(TEN_MINUTES, run_on_start=True, from_="2027-02-01", count=2) == expected
    assert times(TEN_MINUTES, run_on_start=True, count=2) == ["2027-01-04 12:41:16", "2027-01-04 12:51:16"]


def test_the_runtime_lends_its_zone():
    timetable = Timetable(define(cron("0 9 * * *"), time_zone="Runtime"), START, runtime_zone=ZoneInfo("Asia/Tokyo"))
    assert timetable.first_from(START + timedelta(microseconds=1)) == datetime(2027, 1, 2, tzinfo=UTC)


def test_nothing_is_looked_for_after_2199():
    timetable = Timetable(define(cron("@yearly"), time_zone="Pacific/Kiritimati"), START)
    ever = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    assert timetable.count(*ever) == 2199 - 2027
    assert timetable.latest(*ever, 1) == [datetime(2198, 12, 31, 10, tzinfo=UTC)]
    assert timetable.first_from(ever[1]) is None


@pytest.mark.parametrize("rule", [cron("* * * * *"), ical("FREQ=MINUTELY"), ical("FREQ=SECONDLY;INTERVAL=60")])
def test_every_minute_of_a_year_is_counted_once(rule):
    timetable = Timetable(define(rule, time_zone="Europe/Berlin"), START)
    assert timetable.count(START, START + timedelta(days=365)) == 365 * 1440 + 1


@pytest.mark.parametrize("step", [61, 3601, 86_399])
def test_count_ends_a_rule_that_steps_by_seconds(step):
    timetable = Timetable(define(ical(f"FREQ=SECONDLY;INTERVAL={step};COUNT=50000")), START)
    last = START + timedelta(seconds=step * 49_999)
    assert list(timetable.times_from(last - timedelta(seconds=step))) == [last - timedelta(seconds=step), last]


def test_threads_can_share_a_timetable():
    definition = define(ical("FREQ=MONTHLY;BYDAY=MO,FR;BYSETPOS=-1;COUNT=900"), on_closed_day="next")
    moments = [START + timedelta(days=97 * n) for n in range(300)]
    shared = Timetable(definition, START, business_days=calendar(country="DE"))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(shared.first_from, moments))
    assert found == list(map(Timetable(definition, START, business_days=calendar(country="DE")).first_from, moments))


def test_a_move_crosses_new_year_in_both_directions():
    office = calendar(closed=["2027-12-31"])
    assert times(cron("0 6 31 12 *"), office=office, on_closed_day="next", count=1) == ["2028-01-03 06:00"]
    assert times(cron("0 6 1 1 *"), office=office, on_closed_day="previous", count=1) == ["2027-12-30 06:00"]


def test_a_time_that_passed_before_the_start_is_not_moved_after_it():
    assert times(cron("0 6 * * SAT"), on_closed_day="next", now="2027-01-10T00:00Z", count=1) == ["2027-01-18 06:00"]


def test_a_month_short_of_business_days_takes_its_last():
    assert times(simple(days={"business": [22]}, at="08:00"), count=3) == [
        "2027-01-29 08:00",
        "2027-02-26 08:00",
        "2027-03-30 08:00",
    ]


@pytest.mark.parametrize(
    ("rule", "fields", "field"),
    [
        (cron("@daily"), {"until": "2026-12-31", "run_on_start": True}, "until"),
        (cron("@yearly"), {"until": "2027-06-30"}, "until"),
        (cron("0 0 * * SUN"), {"on_closed_day": "skip"}, "on_closed_day"),
        (cron("0 0 25 12 *"), {"on_closed_day": "skip", "office": calendar(country="DE")}, "on_closed_day"),
        (cron("@daily"), {"on_closed_day": "next", "office": calendar(weekend=EVERY_DAY)}, "on_closed_day"),
        (ical("FREQ=DAILY;COUNT=3"), {"from": "2020-01-01"}, "rules.0.expression"),
        (ical("FREQ=DAILY;UNTIL=20200101"), {}, "rules.0.expression"),
        (ical("FREQ=HOURLY;INTERVAL=48;BYHOUR=3"), {"from": NOW}, "rules.0.expression"),
        (ical("FREQ=MINUTELY;INTERVAL=10080;BYDAY=TU"), {}, "rules.0.expression"),
        (simple(weeks={"of_month": [1]}, days={"of_month": [20]}), {}, "rules.0"),
    ],
)
def test_a_schedule_that_never_fires_is_refused_at_the_cause(rule, fields, field):
    problem = refusal(rule, **fields)
    assert problem.field == field
    assert "never runs" in problem.message


@pytest.mark.parametrize(
    "expression",
    [
        "FREQ=DAILY;BYHOUR=23;BYMINUTE=59;BYSECOND=30&FREQ=YEARLY;BYYEARDAY=1;BYHOUR=0",
        "FREQ=DAILY;BYHOUR=8&FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO;BYHOUR=8;BYSECOND=59",
        "FREQ=MINUTELY;INTERVAL=97&FREQ=DAILY;BYHOUR=8",
        "FREQ=SECONDLY;INTERVAL=59",
    ],
)
def test_times_under_a_minute_apart_are_found_however_far_off(expression):
    assert "one minute apart" in refusal(ical(expression), from_=NOW).message


@pytest.mark.parametrize(
    "rules",
    [
        [ical("FREQ=SECONDLY;BYSECOND=15")],
        [ical("FREQ=SECONDLY;INTERVAL=90")],
        [ical("FREQ=SECONDLY;BYHOUR=8")],
        [ical("FREQ=WEEKLY;BYDAY=MO;BYHOUR=8&FREQ=WEEKLY;BYDAY=TU;BYHOUR=8;BYSECOND=20")],
        [ical("FREQ=MINUTELY"), cron("* * * * *")],
    ],
)
def test_times_that_only_look_close_are_accepted(rules):
    assert len(shown(*rules).times) == 3


@pytest.mark.parametrize(
    ("expression", "dates"),
    [
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", ["2027-01-05", "2027-01-06"]),
        ("FREQ=DAILY;COUNT=9;UNTIL=20270105", ["2027-01-05"]),
        ("FREQ=WEEKLY;BYMONTHDAY=13", ["2027-01-13", "2027-02-13", "2027-03-13"]),
        ("FREQ=DAILY;BYYEARDAY=32", ["2027-02-01", "2028-02-01", "2029-02-01"]),
        ("FREQ=WEEKLY;BYWEEKNO=2,4;BYDAY=FR", ["2027-01-15", "2027-01-29", "2028-01-14"]),
        ("FREQ=YEARLY;BYWEEKNO=2;BYDAY=2MO", ["2027-01-11", "2028-01-10", "2029-01-08"]),
    ],
)
def test_parts_that_the_rfc_keeps_apart_narrow_each_other(expression, dates):
    assert times(ical(f"{expression};BYHOUR=6")) == [f"{date} 06:00" for date in dates]


def test_a_day_that_the_month_lacks_is_its_last_from_whichever_end_it_is_counted():
    seen = shown(simple(days={"of_month": [-31]}, at=["06:00"]))
    assert [f"{time:%d %b}" for time in seen.times] == ["28 Feb", "01 Mar", "30 Apr"]
    assert "no 31st day from the end, so that run is on the month's last day" in seen.notes[0]


def test_a_long_count_ends_on_its_day_when_earlier_years_were_passed_without_counting():
    rule, start = ical("FREQ=DAILY;COUNT=10000"), datetime(2000, 1, 1, 6)
    assert times(rule, from_=start.isoformat(), count=1) == ["2027-01-05 06:00"]
    assert times(rule, from_=start.isoformat(), count=999)[-1] == f"{start + timedelta(days=9999):%Y-%m-%d %H:%M}"
