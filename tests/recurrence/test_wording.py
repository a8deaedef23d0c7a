"""The sentence, the notes and the marks of a preview."""

import pytest

from schedules.recurrence.wording.description import describe
from tests.recurrence.asking import advanced, calendar, cron, define, ical, shown, simple

ORACLE = ical(
    "FREQ=DAILY;BYHOUR=17;BYMINUTE=30,40,50;BYSECOND=0;&FREQ=DAILY;BYHOUR=18;BYMINUTE=0,10,20,30,40,50;BYSECOND=0;"
    "&FREQ=DAILY;BYHOUR=19;BYMINUTE=0,10,20,30;BYSECOND=0;"
)
BOOMI = [
    advanced(minutes=minute, hours=f"{first}-23/3") for minute, first in [("0", 0), ("45", 0), ("30", 1), ("15", 2)]
]
TWELVE_HOURS = {"kind": "interval", "every": 12, "unit": "hour"}


@pytest.mark.parametrize(
    ("rules", "sentence"),
    [
        ([ORACLE], "Every 10 minutes from 17:30 to 19:30, every day"),
        (BOOMI, "Every 45 minutes"),
        ([cron("*/45 * * * *")], "Every hour at 0 and 45 minutes past"),
        ([cron("0 22,23,0-2 * * *")], "Every hour from 22:00 to 02:00, every day"),
        (
            [cron("*/30 8-11,14-17 * * 1-5")],
            "Every 30 minutes from 08:00 to 11:30 and from 14:00 to 17:30, every weekday",
        ),
        ([cron("0 6 * * *"), ical("FREQ=DAILY;BYHOUR=18")], "Every day at 06:00 and 18:00"),
        ([cron("0 6 * * 1"), cron("0 9 1 * *")], "Every Monday at 06:00; and on the 1st of every month at 09:00"),
        ([cron("0 9 13 * FRI")], "Every Friday and on the 13th of every month at 09:00"),
        ([cron("0 9 * 4-10 *")], "Every day from April to October at 09:00"),
        ([advanced(minutes=0, hours=9, days_of_week="1-5")], "Every day from Sunday to Thursday at 09:00"),
        ([ical("FREQ=DAILY")], "Every day at the time it is started"),
        ([ical("FREQ=HOURLY;INTERVAL=2;BYMINUTE=30;COUNT=5")], "Every 2 hours at 30 minutes past, 5 times in all"),
        ([ical("FREQ=MINUTELY;INTERVAL=5;BYHOUR=9,10")], "Every 5 minutes from 09:00 to 10:59, every day"),
        (
            [ical("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9")],
            "On the last weekday of every month at 09:00",
        ),
        ([ical("FREQ=MONTHLY;INTERVAL=2;BYDAY=1MO;BYHOUR=9")], "On the first Monday of every second month at 09:00"),
        ([simple(repeat={"hours": 1, "minutes": 5})], "Every 65 minutes"),
        (
            [simple(weeks={"every": 2}, days={"weekdays": ["TH", "MO"]}, at="7:30")],
            "Every 2 weeks on Monday and Thursday at 07:30",
        ),
        (
            [simple(days={"business": [-1, 3]}, at="08:00")],
            "On the third and last business day of every month at 08:00",
        ),
        ([simple(days={"of_month": [15, -1]}, at="06:00")], "On the 15th and the last day of every month at 06:00"),
        ([simple(months={"every": 1})], "Every month, on the day and at the time it is started"),
        ([simple(weeks={"every": 2}, at="06:00")], "Every 2 weeks on the day of the week it is started, at 06:00"),
        ([TWELVE_HOURS | {"weekdays": ["TU", "WE"]}], "Every 12 hours, every Tuesday and Wednesday"),
        ([{"kind": "calendar", "every": "year", "month": 3, "day": 13, "hour": 9}], "Every year on 13 March at 09:00"),
    ],
)
def test_the_sentence(rules, sentence):
    assert describe(define(*rules)) == sentence


def test_the_sentence_uses_the_rest_of_the_schedule():
    assert describe(define({"kind": "once"}, from_="2027-02-01 09:30")) == "Once, on 1 February 2027 at 09:30"
    definition = define(ical("FREQ=WEEKLY"), from_="2027-02-01 09:30", until="2027-12-31", on_closed_day="skip")
    ends = "from 1 February 2027 at 09:30 until 31 December 2027"
    assert describe(definition) == f"Every Monday at 09:30, except on closed days, {ends}"


@pytest.mark.parametrize(
    ("rule", "note"),
    [
        (cron("*/45 * * * *"), "not every 45 minutes"),
        (advanced(minutes="0-59/45"), "not every 45 minutes"),
        (cron("0 */5 * * *"), "not every 5 hours"),
        (cron("* 6 * * *"), "every minute of those hours"),
        (cron("0 6 31 * *"), "no 31st, so that run is left out"),
        (cron("0 6 13 * FRI"), "matches either"),
        (advanced(minutes=0, hours=9, days_of_week="1-5"), "is Sunday to Thursday"),
        (ical("FREQ=WEEKLY;INTERVAL=54"), "one week out of every 54"),
        (ical("FREQ=MONTHLY;BYDAY=FR"), "every Friday, not one a month"),
        (ical("FREQ=DAILY&FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), "Part 2 of the expression never runs"),
        (simple(days={"of_month": [30]}), "February has no 30th, so that run is on the month's last day"),
    ],
)
def test_likely_mistakes_are_pointed_out(rule, note):
    assert any(note in text for text in shown(rule).notes)


@pytest.mark.parametrize("rules", [[ORACLE], BOOMI, [cron("*/15 9-17 * * 1-5")], [simple(at="06:00")]])
def test_a_plain_schedule_has_no_notes(rules):
    assert shown(*rules).notes == []


@pytest.mark.parametrize(
    ("rule", "now", "marks", "note"),
    [
        (cron("30 2 * * *"), "2027-03-13T00:00-05:00", ["", "Moved from 02:30", ""], "02:30 run happens at 03:30"),
        (cron("30 * * * *"), "2027-03-14T01:00-05:00", ["", "02:30 run is left out", ""], "go forward 1 hour"),
        (cron("30 * * * *"), "2027-11-07T01:00-04:00", ["the first", "the second", ""], "01:30 run happens twice"),
        (cron("30 1 * * *"), "2027-11-06T00:00-04:00", ["", "the first", ""], "only the first time"),
        (TWELVE_HOURS, "2027-03-13T12:00-05:00", ["", "1 hour later", ""], "shift on the clock"),
    ],
)
def test_clock_changes_are_marked_and_noted(rule, now, marks, note):
    preview = shown(rule, now=now, time_zone="America/New_York")
    assert [bool(mark) for mark in preview.marks] == [bool(text) for text in marks]
    assert all(
        mark.kind == "clock" and text in mark.text for mark, text in zip(preview.marks, marks, strict=True) if mark
    )
    assert note in preview.notes[0]


def test_a_move_off_a_holiday_is_marked_and_noted():
    preview = shown(cron("0 6 26 * *"), office=calendar(country="DE"), on_closed_day="next")
    assert preview.marks == [None, None, ("moved", "Moved from Friday 26 March 2027 (Good Friday).")]
    assert "Good Friday) is closed, so what is due moves to Tuesday 30 March 2027" in preview.notes[0]


@pytest.mark.parametrize(
    ("expression", "sentence"),
    [
        (
            "FREQ=DAILY;BYHOUR=6;COUNT=3&FREQ=DAILY;BYHOUR=9;COUNT=3",
            "Every day at 06:00, 3 times in all; and every day at 09:00, 3 times in all",
        ),
        ("FREQ=DAILY;BYHOUR=6;COUNT=3;UNTIL=20280101", "Every day at 06:00, 3 times at most, until 1 January 2028"),
        ("FREQ=WEEKLY;INTERVAL=2;BYMONTHDAY=13;BYHOUR=6", "On the 13th of every month, in every second week at 06:00"),
        (
            "FREQ=MONTHLY;INTERVAL=2;BYYEARDAY=40;BYHOUR=6",
            "On the 40th day of the year, in every second month at 06:00",
        ),
    ],
)
def test_the_sentence_leaves_out_no_limit(expression, sentence):
    assert describe(define(ical(expression))) == sentence


def test_a_run_on_start_that_comes_before_from_is_pointed_out():
    [note] = shown(cron("@daily"), from_="2027-02-01", run_on_start=True).notes
    assert "doesn't wait for From" in note
