"""What people type is understood, or refused with the cause and the field."""

from datetime import UTC

import pytest

from console.common.times import parse_period_end
from schedules.recurrence.definition import Definition
from tests.recurrence.asking import advanced, cron, define, ical, refusal, simple, times

DAILY = cron("@daily")


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (ical(" rrule: freq = weekly ;\r\n byday = Mon , friday; byhour=008;;"), cron("0 8 * * 1,5")),
        (ical("FREQ=YEARLY;BYMONTH=jan;BYMONTHDAY=+05;BYHOUR=0"), cron("0 0 5 1 *")),
        (ical("RRULE:FREQ=DAILY;BYHOUR=1\nRRULE:FREQ=DAILY;BYHOUR=2;&"), cron("0 1,2 * * *")),
        (ical("FREQ=DAILY;BYHOUR=1;&amp;FREQ=DAILY;BYHOUR=2"), cron("0 1,2 * * *")),
        (cron("  0\t6 * jan-Feb fri-SUN "), cron("0 6 * 1,2 0,5,6")),
        (ical("FREQ=MONTHLY\r\nBY DAY = - 1 FR\n  BYHOUR=8"), ical("FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=8")),
        (cron("5/15 * * * *"), cron("5,20,35,50 * * * *")),
        (cron("0 0 * * 7"), cron("@Weekly")),
        (advanced(minutes=0, hours=" 6 , 8 - 9 ", days_of_week="", months=None), cron("0 6,8,9 * * *")),
        (advanced(minutes="0", hours="0", days_of_week="FRI-SUN"), cron("0 0 * * 5-7")),
        (simple(at=["6:00 pm", "12 AM", "9.00"], days={"weekdays": "monday"}), cron("0 0,9,18 * * 1")),
        ({"kind": "Calendar", "every": "Year", "month": "March", "day": "13"}, cron("0 0 13 3 *")),
        ({"kind": "interval", "every": "2", "unit": "Hours"}, {"kind": "interval", "every": 120, "unit": "minute"}),
    ],
)
def test_other_spellings_mean_the_same(typed, clean):
    assert times(typed, count=8) == times(clean, count=8)


@pytest.mark.parametrize(
    ("rule", "field", "cause"),
    [
        (ical("DTSTART:20270101T080000\nRRULE:FREQ=DAILY"), "expression", "From"),
        (ical("FREQ=DAILY;COUNT=100001"), "expression", "1 to 100,000"),
        (ical("FREQ=DAILY;UNTIL=20270230"), "expression", "UNTIL"),
        (ical("FREQ=DAILY;BYHOUR=1 2"), "expression", "BYHOUR"),
        (ical("FREQ=DAILY;BYHOUR="), "expression", "BYHOUR"),
        (ical("FREQ=DAILY;BYHOUR=²"), "expression", "BYHOUR"),
        (ical("FREQ=DAILY;INTERVAL=" + "9" * 5000), "expression", "INTERVAL"),
        (ical("FREQ=DAILY BYHOUR=8"), "expression", "; or & is missing"),
        (ical("FREQ=DAILY&FREQ=FORTNIGHTLY"), "expression", "Rule 2 of 2: FREQ"),
        (ical("FREQ=WEEKLY;BYDAY=2MO"), "expression", "BYDAY"),
        (ical("FREQ=MONTHLY;BYDAY=0MO"), "expression", "BYDAY"),
        (ical("FREQ=MONTHLY;BYDAY=6MO"), "expression", "1 to 5"),
        (ical("&".join(["FREQ=DAILY"] * 51)), "expression", "50"),
        (ical("FREQ=DAILY" + " " * 10_000), "expression", "10,000"),
        (ical(" "), "expression", "required"),
        (cron("0 0 6 * * ?"), "expression", "five fields"),
        (cron("60 * * * *"), "expression", "0 to 59"),
        (cron("*/0 * * * *"), "expression", "step"),
        (cron("0 22-2 * * *"), "expression", "22-23,0-2"),
        (cron("0 0 L * *"), "expression", "1 to 31"),
        (cron("@reboot"), "expression", "first switched on"),
        (advanced(hours="{{ params.hour }}"), "hours", "lookup"),
        (advanced(years="27"), "years", "1970 to 2199"),
        (simple(at=["24:00"]), "at.0", "00:00 to 23:59"),
        (simple(at=[]), "at", "at least one"),
        (simple(at=["06:00"], repeat={"hours": 1}), "at", "either"),
        (simple(between=["09:00", "17:00"]), "repeat", "how often"),
        (simple(repeat={}), "repeat", "10 minutes"),
        (simple(days={"every": 2, "weekdays": ["MO"]}), "days", "exactly one"),
        (simple(days={"of_month": [32]}), "days.of_month.0", "1 to 31"),
        ({"kind": "calendar", "every": "week", "hour": 9}, "weekday", "needs its weekday"),
        ({"kind": "calendar", "every": "hour", "hour": 9}, "hour", "has no hour"),
        ({"kind": "calendar", "every": "day", "hour": 24}, "hour", "0 to 23"),
        ({"kind": "interval", "every": 0, "unit": "hour"}, "every", "from 1 to"),
    ],
)
def test_a_faulty_rule_is_refused(rule, field, cause):
    problem = refusal(DAILY, rule)
    assert problem.field == f"rules.1.{field}"
    assert cause in problem.message


@pytest.mark.parametrize(
    ("rules", "fields", "field", "cause"),
    [
        ([], {}, "rules", "1 to 50"),
        ([DAILY] * 51, {}, "rules", "1 to 50"),
        ([ical("FREQ=DAILY" + " " * 6000)] * 2, {}, "rules", "10,000"),
        ([DAILY], {"from": "01/02/2027"}, "from", "could be"),
        ([DAILY], {"from": 1800000000}, "from", "date"),
        ([DAILY], {"from": "2200-01-01"}, "from", "2199"),
        ([DAILY], {"from": "2027-02-01T06:00Z", "time_zone": "runtime"}, "from", "offset"),
        ([DAILY], {"from": "2027-10-31T01:30Z", "time_zone": "Europe/Berlin"}, "from", "twice"),
        ([DAILY], {"retries": 6}, "retries", "0 to 5"),
    ],
)
def test_a_faulty_schedule_is_refused(rules, fields, field, cause):
    problem = refusal(*rules, **fields)
    assert problem.field == field
    assert cause in problem.message


@pytest.mark.parametrize(
    ("field", "typed", "meant"),
    [
        ("from", "2027-02-01", "2027-02-01T00:00:00"),
        ("from", "1 Feb 2027 6pm", "2027-02-01T18:00:00"),
        ("from", "2027-02-01T06:00:00.750Z", "2027-02-01T07:00:00"),
        ("until", "31.12.2027", "2027-12-31T23:59:59"),
        ("until", "2027-12-31 00:00", "2027-12-31T00:00:00"),
        ("until", "9999-12-31", "9999-12-31T23:59:59"),
    ],
)
def test_from_and_until_become_wall_times(field, typed, meant):
    assert define(DAILY, time_zone="europe/berlin", **{field: typed}).model_dump(mode="json")[field] == meant
    assert times(DAILY, time_zone="America/Adak", **{field: typed})


@pytest.mark.parametrize(
    ("typed", "last"),
    [
        ("2027-01-31", "31 23:59:59"),
        ("2027-01-31Z", "31 23:59:59"),
        (" 2027-01-31+01:00 ", "31 22:59:59"),
        ("20270131 0000", "31 00:00:00"),
        ("31 Jan 2027 12am", "31 00:00:00"),
    ],
)
def test_until_includes_the_whole_of_a_day_that_is_given_without_a_time(typed, last):
    definition = Definition(rules=[{"kind": "cron", "expression": "@daily"}], until=typed)
    assert f"{definition.until:%d %T}" == f"{parse_period_end(typed, UTC):%d %T}" == last
