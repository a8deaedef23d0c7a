from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.support.flows import NOW, run

FILTER = {"id": "new", "type": "filter", "from": "given", "where": "{{ row.at > params.since }}"}
ASSIGN = {"id": "mark", "type": "assign", "parameter": "since", "value": "{{ given.records | max(attribute='at') }}"}
TYPO = datetime(2130, 1, 1, tzinfo=UTC)


@time_machine.travel(NOW, tick=False)
def assigned(steps, value, type="datetime"):
    return run(steps, parameters=[{"name": "since", "type": type, "default": "2020-01-01"}], given=[{"at": value}])


@pytest.mark.parametrize(
    ("value", "type"), [(TYPO, "datetime"), (NOW + timedelta(hours=1), "datetime"), ("2130-01-01 10:00", "text")]
)
def test_a_watermark_is_not_moved_into_the_future(value, type):
    failure = assigned([FILTER, ASSIGN], value, type).failure
    assert "into the future" in failure.message
    assert "allow_future" in failure.message
    assert "2130" not in failure.message


@pytest.mark.parametrize(
    ("steps", "value", "type"),
    [
        ([FILTER, ASSIGN], NOW + timedelta(seconds=20), "datetime"),
        ([FILTER, ASSIGN], "2027-01-31T20:30:00", "text"),
        ([FILTER, ASSIGN | {"allow_future": True}], TYPO, "datetime"),
        ([ASSIGN], TYPO, "datetime"),
    ],
    ids=["a clock that is a little fast", "now in Sydney", "meant", "not a watermark"],
)
def test_other_times_are_stored(steps, value, type):
    assert assigned(steps, value, type).outcome.assigned == {"since": value}
