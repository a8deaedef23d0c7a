from datetime import date, timedelta

import holidays
import pytest

from console.common.errors import Invalid
from schedules.recurrence.calendars.countries import countries, subdivisions
from tests.recurrence.asking import calendar


@pytest.mark.parametrize(
    ("country", "subdivision", "year"),
    [("US", "CA", 2027), ("DE", "BY", 2027), ("CN", None, 2024), ("IL", None, 2027), ("SA", None, 2013)],
)
def test_a_country_is_open_on_its_working_days(country, subdivision, year):
    office, public = calendar(country=country, subdivision=subdivision), holidays.country_holidays(country, subdivision)
    days = [date(year, 1, 1) + timedelta(days=n) for n in range(365)]
    assert [office.is_open(day) for day in days] == [public.is_working_day(day) for day in days]


def test_the_company_has_the_last_word():
    office = calendar(country="DE", weekend=["sunday"], closed="24.12.2027\n\n 2027-12-31", open=["1 Jan 2027"])
    assert office.why_closed(date(2027, 12, 24)) == "Company closed day"
    assert office.why_closed(date(2027, 12, 25)) == "Christmas Day"
    assert office.why_closed(date(2027, 1, 3)) == "Weekend"
    assert office.why_closed(date(2027, 1, 1)) is office.why_closed(date(2027, 1, 2)) is None


def test_a_company_can_have_no_weekend():
    assert calendar(weekend=[]).is_open(date(2027, 1, 3))


def test_places_are_listed_and_found_by_name():
    definition = calendar(country="united kingdom", subdivision="scotland").definition
    assert (definition.country, definition.subdivision) == ("GB", "SCT")
    assert (countries()["GB"], subdivisions("GB")["SCT"]) == ("United Kingdom", "Scotland")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"country": "Atlantis"}, "country: .*Atlantis"),
        ({"country": "DE", "subdivision": "Texas"}, "subdivision: Germany .*Texas"),
        ({"subdivision": "BY"}, "subdivision: Choose the country"),
        ({"closed": ["2027-01-01", "01/02/2027"]}, "closed.1: .*could be"),
        ({"closed": ["2027-01-01"], "open": ["1.1.2027"]}, "open: 2027-01-01 is listed as both"),
    ],
)
def test_a_faulty_calendar_is_refused(fields, cause):
    with pytest.raises(Invalid, match=cause):
        calendar(**fields)
