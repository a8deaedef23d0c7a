import json

import pytest

from console.common.errors import Invalid
from schedules.recurrence.rules.boomi import rules_from
from tests.recurrence.asking import advanced, define

ENTRY = {"@type": "Schedule", "minutes": "0,30", "hours": "8-17", "daysOfWeek": "2-6", "daysOfMonth": "*"}
RETRY = {"@type": "ScheduleRetry", "Schedule": [{"minutes": "5", "hours": "*"}], "maxRetry": 5}
OBJECT = {"@type": "ProcessSchedules", "Retry": RETRY, "Schedule": [ENTRY], "id": "Q1BTMzQ1", "atomId": "3456789a"}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECT, indent=2),
        json.dumps({"@type": "QueryResult", "result": [OBJECT], "numberOfResults": 1}),
        json.dumps([ENTRY]),
        json.dumps(ENTRY | {"months": None, "years": ""}),
        "Schedule: [{minutes: 0,30, hours: 8-17, daysOfWeek: 2-6, daysOfMonth: *, months: *, years: *}]",
        "schedule: [{Minutes: “0,30”, hours: '8-17',\r\n days_of_week: 2-6,},]",
    ],
)
def test_a_paste_becomes_advanced_rules(text):
    assert rules_from(text) == list(define(advanced(minutes="0,30", hours="8-17", days_of_week="2-6")).rules)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 6 * * *", "No schedule"),
        (json.dumps(OBJECT | {"Schedule": []}), "No schedule"),
        (json.dumps(OBJECT)[:-70], "brackets"),
        (json.dumps([OBJECT, OBJECT]), "2 processes"),
        (json.dumps([ENTRY] * 51), "50"),
        (json.dumps([ENTRY, ENTRY | {"daysOfWeek": "0"}]), "Schedule 2: .*1 is Sunday"),
        ("Schedule: [{minutes: 0, hour: 6}]", "“hour” is not one of"),
        ("Schedule: [{minutes, hours}]", "Give each field a value"),
        ("{" * 200_000, "100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_paste_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        rules_from(text)
