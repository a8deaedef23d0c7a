from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from console.flows.host import RunFacts
from tests.support.flows import NOW, FakeHost, run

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


@time_machine.travel(NOW, tick=False)
def test_a_time_with_no_zone_may_be_on_the_schedules_clock():
    host = FakeHost(run=RunFacts(1, 1, NOW, NOW, NOW, NOW, "Australia/Sydney"))  # where it is 20:30

    def reading(at):
        steps = [FILTER | {"where": "row.at | date > params.since"}, ASSIGN]
        return run(steps, host, parameters=[{"name": "since", "type": "datetime"}], given=[{"at": at}])

    assert [len(reading(f"2027-01-31 {at}").records("new")) for at in ("20:28", "20:28", "20:29")] == [1, 0, 1]
    assert "into the future" in reading("2027-01-31 21:00").failure.message
