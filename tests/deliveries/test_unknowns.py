"""An intent with no outcome is listed, and is never sent again unasked."""

import pytest

from runs.deliveries.models import Delivery
from tests.deliveries.conftest import EMAIL, FILE, INSERT
from tests.deliveries.test_records import ALL, EACH
from tests.deliveries.test_whole_runs import COPY
from tests.failed_records.conftest import CHANGED, POST, READ


def answer(payroll, how):
    ids = [item["id"] for item in payroll.items("state=unknown")]
    payroll.api.post(f"/failed-records/{how}", {"ids": ids} | ({} if how == "retry" else {"reason": "Looked."}))
    payroll.engine.work()


def test_a_record_of_unknown_outcome_holds_up_no_other_and_can_be_sent_again(payroll):
    assert payroll.build(READ, EACH).crash(2)["status"] == "interrupted"
    [item] = payroll.items()
    assert (item["state"], item["record"]["id"], payroll.ledger()) == ("unknown", 2, [(1, 10)])
    payroll.fail()
    assert payroll.ledger() == [(1, 10), (3, 30)]
    answer(payroll, "retry")
    payroll.succeed()
    assert (sorted(payroll.ledger()), payroll.states(), Delivery.objects.count()) == (ALL, ["delivered"], 0)


@pytest.mark.parametrize("how", ["confirm", "dismiss"])
def test_a_record_that_arrived_is_not_sent_again(payroll, how):
    payroll.build(READ, EACH).crash(2, after=False)
    answer(payroll, how)
    payroll.succeed()
    assert payroll.ledger() == ALL


def test_a_commit_of_unknown_outcome_holds_up_no_other_record(payroll):
    payroll.build(READ, CHANGED, INSERT | {"from": "changed"}).crash(1)
    assert payroll.states() == ["unknown"]
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.fail()
    payroll.succeed()
    assert ([item["record"]["id"] for item in payroll.items("state=unknown")], payroll.ledger()) == (
        [1, 2, 3],
        [(4, 40)],
    )
    answer(payroll, "retry")
    payroll.succeed()
    assert (set(payroll.states()), payroll.ledger()) == ({"delivered"}, [(4, 40), *ALL])


def test_a_commit_that_is_too_large_to_list_keeps_the_sequence_from_moving_on(payroll, monkeypatch):
    monkeypatch.setattr("console.flows.deliveries.effect_log.MAX_LISTED_APART", 2)
    first = payroll.build(READ, CHANGED, INSERT | {"from": "changed"}).crash(1)
    payroll.sql("insert into people values (4, 'Di', 40)")
    assert f"It is not known whether what run {first['id']} sent arrived" in payroll.run()["reason"]
    assert (payroll.states(), payroll.ledger()) == (["unknown"], [(4, 40)])
    answer(payroll, "retry")
    assert (payroll.states(), payroll.ledger()) == (["delivered"], [(4, 40), *ALL])


@pytest.mark.parametrize("arrived", [True, False])
def test_the_records_of_a_file_of_unknown_outcome_end_in_one_file(payroll, arrived):
    payroll.build(READ, CHANGED, FILE | {"if_empty": "skip"}).crash(1 + arrived, after=not arrived)
    payroll.sql("insert into people values (4, 'Di', 40)")
    payroll.succeed()
    answer(payroll, "confirm" if arrived else "retry")
    payroll.succeed()
    assert sorted(map(len, payroll.files())) == [1, 3]
    assert set(payroll.states()) == {"delivered"}


def test_an_email_of_unknown_outcome_stops_its_own_repeats_only(payroll):
    first = payroll.build(READ, EMAIL).crash(1)
    assert payroll.resubmit(first)["status"] == "failed"
    assert (payroll.states(), payroll.mail.emails) == (["unknown"], [])
    answer(payroll, "retry")
    assert (payroll.states(), len(payroll.mail.emails)) == (["delivered"], 1)


def test_a_copy_that_is_still_there_settles_itself(payroll):
    payroll.build(COPY).drop("a.csv", "id\n1\n")
    payroll.crash(2, after=False)
    assert "“a.csv”" in payroll.items()[0]["cause"]
    payroll.succeed()
    assert (payroll.states(), payroll.names()) == (["delivered"], ["a.csv"])


@pytest.mark.parametrize("logged", [True, False])
def test_a_copy_that_was_collected_is_not_made_again(payroll, logged):
    payroll.build(COPY).drop("a.csv", "id\n1\n")
    payroll.crash(2, after=logged)
    (payroll.out / "a.csv").unlink()
    if not logged:
        assert payroll.run()["status"] == "failed"
        answer(payroll, "confirm")
    payroll.succeed()
    payroll.succeed()
    assert not payroll.names()


def test_an_old_version_is_not_retried_after_a_worker_died_sending_a_newer_one(payroll):
    payroll.sql("update people set pay = -20 where id = 2")
    payroll.build(READ, CHANGED, POST, on_error="set_aside").succeed()
    [item] = payroll.items()
    payroll.sql("update people set pay = 25 where id = 2")
    assert payroll.crash(2)["status"] == "interrupted"
    assert (2, 25) in payroll.bank.paid
    assert "newer version" in payroll.api.post("/failed-records/retry", {"ids": [item["id"]]}, status=409)["detail"]
    payroll.succeed()
    assert (payroll.states(), len(payroll.bank.paid)) == (["delivered"], 3)
