import pytest

from console.pages.schedules.editor.simple_to_ical import as_ical
from tests.recurrence.asking import ical, simple, times


@pytest.mark.parametrize(
    "rows",
    [
        {},
        {"days": {"weekdays": ["MO", "FR"]}, "between": ["09:10", "11:00"]},
        {"between": ["23:00", "01:30"]},
        {"days": {"of_month": [1, -1]}, "months": {"of_year": [2, 3]}},
        {"weeks": {"every": 2}, "between": ["09:00", "09:30"]},
        {"weeks": {"of_month": [-1]}, "days": {"weekdays": ["FR"]}, "months": {"every": 2}},
        {"days": {"every": 3}},
    ],
)
def test_the_expression_gives_the_simple_rules_times(monkeypatch, rows):
    rule = simple(repeat={"hours": "", "minutes": "5"}, **rows)
    expression = as_ical(rule)
    monkeypatch.setattr("schedules.recurrence.rules.simple.SHORTEST_REPEAT", 60)
    assert times(ical(expression), from_="2027-01-06", count=700) == times(rule, from_="2027-01-06", count=700)


@pytest.mark.parametrize(
    ("minutes", "rows"),
    [("0", {}), ("five", {}), ("5", {"days": {"business": [1]}}), ("5", {"days": {"of_month": [31]}})],
)
def test_nothing_is_offered_that_would_run_at_other_times(minutes, rows):
    assert as_ical(simple(repeat={"minutes": minutes}, **rows)) is None
