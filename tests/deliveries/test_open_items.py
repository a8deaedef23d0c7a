"""A run that delivers a failed record and then dies leaves its item open. The record is still sent only once."""

import re
from html import unescape

import pytest

from runs.deliveries.models import Delivery
from tests.deliveries.conftest import INSERT
from tests.failed_records.conftest import CHANGED, POST, READ
from tests.support.web import Answer

ONCE = [(1, 10), (2, -20), (3, 30)]
FROM_MARK = READ | {"sql": "select id, name, pay from people where id not in (select id from paid) order by id"}
CALL = POST | {"from": "people"}
BODY = {"id": "{{ row.id }}", "pay": "{{ row.pay }}", "name": "{{ row.name }}"}
LOOP = {"id": "each", "type": "for_each", "from": "people", "steps": [POST | {"from": None, "body": BODY}]}


def set_ben_aside(payroll, *steps):
    payroll.sql("update people set pay = -20 where id = 2")
    payroll.build(FROM_MARK, *steps, on_error="set_aside").succeed()
    payroll.sql("insert into paid values (1, 0), (2, 0), (3, 0)")  # so the source gives none of them again
    [item] = payroll.items()
    return item["id"]


def retry_and_die(payroll, item):
    """Just after the commit that records the delivery."""
    [run] = payroll.api.post("/failed-records/retry", {"ids": [item]})["runs"]
    assert payroll.crash(2, run_id=run["id"])["status"] == "interrupted"


@pytest.mark.parametrize("steps", [[CALL], [CHANGED, POST], [LOOP]], ids=["call", "changed", "loop"])
def test_a_success_does_not_forget_what_a_dead_retry_delivered(payroll, steps):
    item = set_ben_aside(payroll, *steps)
    payroll.bank.overdraws = True
    retry_and_die(payroll, item)
    assert sorted(payroll.bank.paid) == ONCE
    payroll.succeed()
    payroll.succeed()
    payroll.retry(item)
    assert (sorted(payroll.bank.paid), payroll.states()) == (ONCE, ["delivered"])
    payroll.succeed()
    assert CHANGED in steps or not Delivery.objects.exists()


def test_nor_what_it_inserted(payroll):
    item = set_ben_aside(payroll, INSERT)
    payroll.api.patch(f"/failed-records/{item}", {"record": {"pay": 20}})
    retry_and_die(payroll, item)
    payroll.succeed()
    payroll.retry(item)
    assert (sorted(payroll.ledger()), payroll.states()) == ([(1, 10), (2, 20), (3, 30)], ["delivered"])


def test_an_equal_record_that_an_earlier_run_delivered_does_not_stand_for_the_item(payroll):
    ada = READ | {"sql": "select id, name, pay from people where id = 1 union all select id, 'Ada', pay from paid"}
    payroll.build(ada, CALL, on_error="set_aside").fail()
    payroll.sql("insert into paid values (1, 10)")
    payroll.bank.answers[1] = Answer({}, 422)
    payroll.succeed()
    payroll.bank.answers.clear()
    payroll.retry(payroll.items()[0]["id"])
    assert payroll.bank.paid == [(1, 10), (1, 10)]


@pytest.mark.parametrize("step", [CALL, LOOP], ids=["call", "loop"])
def test_a_retry_under_an_idempotency_key_binds_the_run_that_is_still_owed(payroll, step):
    payroll.api.put("/connections/bank", {"type": "http", "base_url": payroll.bank.url, "idempotency_header": "Key"})
    payroll.build(READ, step).crash(1)
    payroll.retry(payroll.items()[0]["id"])
    payroll.succeed()
    assert len({request.headers["Key"] for request in payroll.bank.requests if request.json["id"] == 1}) == 1


def test_a_retry_is_no_newer_version_of_another_record_with_the_same_first_field(payroll):
    payroll.sql("insert into paid values (1, 5)")
    both = READ | {"sql": "select id, name, pay from people where id = 1 union all select id, 'Ada', -pay from paid"}
    payroll.build(both, CALL, on_error="set_aside").fail()
    payroll.bank.overdraws = True
    payroll.retry(payroll.items()[0]["id"])
    payroll.succeed()
    assert payroll.bank.paid == [(1, 10), (1, -5)]


def test_a_retry_decided_on_an_old_look_does_not_send_what_may_have_arrived_since(payroll, engine, pages):
    item = set_ben_aside(payroll, CALL)
    seen = payroll.items()[0]["failed_at"]
    [address] = re.findall(r'"([^"]*/retry/\?[^"]*)"', pages.get(f"/failed-records/{item}/").text)
    engine.move_to("11:00")
    payroll.bank.overdraws = True
    [run] = payroll.api.post("/failed-records/retry", {"ids": [item], "as_of": seen})["runs"]
    payroll.crash(1, run_id=run["id"])
    assert "since you looked" in payroll.api.post("/failed-records/retry", {"ids": [item]}, status=409)["detail"]
    [unknown] = payroll.items()
    assert unknown["state"] == "unknown"

    refusal = payroll.api.post("/failed-records/retry", {"ids": [item], "as_of": seen}, status=409)
    assert "since you looked" in refusal["detail"]
    assert "since you looked" in pages.post(f"{unescape(address)}&again=1", headers={"HX-Request": "true"}).text
    assert payroll.states() == ["unknown"]
    assert payroll.api.post("/failed-records/retry", {"ids": [item]})["runs"]
