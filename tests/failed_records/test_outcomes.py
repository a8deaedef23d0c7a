"""Records that did not arrive are offered again. Those that may have are left to a person."""

import pytest

from runs.failed_records.models import FailedRecord
from tests.failed_records.conftest import CHANGED, POST, READ
from tests.support.engine import at
from tests.support.feeds import ical
from tests.support.web import Answer

BUSY = Answer(status=429, headers={"Retry-After": "3600"})  # too long to wait for
NEWER = READ | {"sql": "select * from people where id > :last order by id", "bind": {"last": "{{ params.last }}"}}
MOVE_ON = {"id": "move", "type": "assign", "parameter": "last", "value": "{{ params.last + people.count }}"}


@pytest.fixture
def payroll(payroll):
    """It reads from a watermark, so no run meets a record twice."""
    payroll.bank.overdraws = True
    return payroll.build([NEWER, POST | {"from": "people"}, MOVE_ON], parameters=[{"name": "last", "type": "number"}])


def test_a_record_that_failed_while_the_clock_was_fast_does_not_wait_for_that_date(payroll):
    payroll.bank.answers[2] = BUSY
    payroll.run()
    FailedRecord.objects.update(offer_at=at("08:00", days=30))
    payroll.bank.answers.clear()
    payroll.run()
    assert payroll.states() == ["delivered"]


def test_what_did_not_arrive_is_offered_again_with_a_growing_wait(payroll):
    payroll.bank.answers[2] = BUSY
    payroll.feed.start(ical("FREQ=MINUTELY"))
    payroll.engine.run_until("08:10")
    [item] = payroll.items()
    assert (item["state"], item["failures"], item["offer_at"][11:16]) == ("open", 5, "08:16")
    assert {run["status"] for run in payroll.feed.runs()} == {"succeeded"}

    payroll.bank.answers.clear()
    payroll.engine.run_until("08:20")
    assert (payroll.states(), payroll.bank.paid) == (["delivered"], [(1, 10), (3, 30), (2, -20)])


@pytest.mark.parametrize("on_error", ["set_aside", "fail"])
@pytest.mark.parametrize("arrived", [True, False])
def test_an_unknown_outcome_waits_for_a_person(payroll, arrived, on_error):
    payroll.build(on_error=on_error)
    payroll.bank.answers[2] = Answer(status=500)
    payroll.run()
    payroll.bank.answers.clear()
    payroll.run()
    [item] = payroll.items("state=unknown")
    assert 2 not in dict(payroll.bank.paid)
    assert "unknown" in [group["kind"] for group in payroll.api.get("/dashboard")["attention"]]

    if arrived:
        payroll.api.post("/failed-records/confirm", {"ids": [item["id"]], "reason": "It is on the statement"})
    else:
        payroll.retry(item["id"])
    assert payroll.run()["status"] == "succeeded"
    assert (payroll.states(), payroll.bank.paid.count((2, -20))) == (["delivered"], 0 if arrived else 1)


@pytest.mark.parametrize("answer", [BUSY, Answer(status=403)], ids=["offered again", "read again"])
def test_a_record_that_fails_again_by_itself_does_not_fail_its_run(payroll, answer):
    receipts = {"id": "file", "type": "write_file", "connection": "folder", "from": "send", "path": "{{ run.id }}.csv"}
    payroll.build([READ, CHANGED, POST, receipts]).bank.answers[2] = answer
    assert [payroll.run()["status"] for _ in range(2)] == ["succeeded"] * 2
    assert [item["failures"] for item in payroll.items()] == [2]
