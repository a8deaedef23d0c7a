from datetime import date, timedelta

import pytest

from console.flows.errors import RecordError
from console.flows.expressions.business_days import BusinessCalendar
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition
from tests.support.feeds import Feed, ical

OFFICE = BusinessDays(CalendarDefinition(country="DE", closed=["2027-12-31"], open=["2028-01-02"]))


def test_counting_agrees_with_going_day_by_day():
    calendar, days = BusinessCalendar(OFFICE.ordinals), [date(2026, 12, 1) + timedelta(n) for n in range(800)]
    for start in days[385:405]:
        later = [day for day in days if day > start and OFFICE.is_open(day)]
        earlier = [day for day in reversed(days) if day < start and OFFICE.is_open(day)]
        for count in (1, 2, 7, 255):
            assert (calendar.after(start, count), calendar.after(start, -count)) == (
                later[count - 1],
                earlier[count - 1],
            )
            assert calendar.between(start, later[count - 1]) == count + OFFICE.is_open(start)


def test_a_year_whose_holidays_are_not_known_is_refused():
    with pytest.raises(RecordError, match="doesn't know"):
        BusinessCalendar(OFFICE.ordinals).after(date(2027, 1, 1), 10**9)


def test_a_run_and_try_count_by_the_schedules_calendar(engine, api):
    api.put("/calendars/office", {"closed": ["2027-01-05", "2027-01-29"]})
    text = (
        "{{= WORKDAY(run.business_date, 1) }} {{= WORKDAY(EOMONTH(run.business_date, 0) + 1, -1) }} "
        '{{ run.business_date | add_business_days(1) }} {{ run.business_date | end_of("month") is business_day }}'
    )
    feed = Feed(api, [{"id": "say", "type": "message", "text": text}])
    feed.start(ical("FREQ=DAILY;BYHOUR=9") | {"calendar": "office"})
    engine.run_until("09:00")
    [run] = api.get("/runs")["items"]
    for steps in api.get(f"/runs/{run['id']}")["steps"], feed.post("try", {})["steps"]:
        assert steps[0]["message"] == "2027-01-06 2027-01-28 2027-01-06 false"
