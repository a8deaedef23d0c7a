import pytest

from schedules.models import Revision
from schedules.timetables import timetable_of
from tests.support.engine import at
from tests.support.feeds import Feed

MESSAGE = [{"id": "hello", "type": "message", "text": "Hello"}]


def advanced(**fields):
    return {"rules": [{"kind": "advanced", "minutes": "0", **fields}]}


@pytest.mark.parametrize("fields", [{"hours": "1 2"}, {"minutes": "0,1\t5"}, {"days_of_month": "1-2 8"}])
def test_a_space_between_values_is_refused(api, fields):
    Feed(api, MESSAGE)
    [error] = api.put("/integrations/FEED/schedule", advanced(**fields), status=422)["errors"]
    assert error["field"] == f"rules.0.{next(iter(fields))}"
    assert "Put a comma between values" in error["message"]


def test_spaces_beside_marks_are_valid_and_a_stored_rule_keeps_its_times(api, engine):
    Feed(api, MESSAGE).start(advanced(hours=" 9 , 14 - 15 "))
    assert timetable_of(Revision.objects.latest("id")).first_from(at("09:01")) == at("14:00")
    stored = Revision.objects.latest("id")
    stored.definition["rules"][0]["hours"] = "1 2"
    assert timetable_of(stored).first_from(at("09:01")) == at("12:00")
