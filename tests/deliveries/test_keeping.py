"""How long the log keeps what, and which runs it binds."""

from runs.deliveries.models import Delivery
from runs.processes import retention
from runs.runtimes import clock
from tests.deliveries.conftest import FILE, INSERT
from tests.deliveries.test_records import ALL, EACH
from tests.failed_records.conftest import CHANGED, READ

PERIOD = {"parameters": [{"name": "period", "type": "text", "default": "now"}]}
TYPED = {"mode": "adhoc", "parameters": {"period": "May"}}


def prune_after(engine, days, monkeypatch):
    engine.move_to("08:00", days)
    monkeypatch.setattr(clock, "pruning_time", clock.now)
    list(retention.prune())


def test_the_log_holds_no_record_values_once_there_is_an_outcome(payroll):
    payroll.build(READ, INSERT, EACH).fail()
    rows = list(Delivery.objects.values())
    assert len(rows) == 4
    assert not any(bytes(row["rejections"]) or "Ada" in row["reply"] for row in rows)


def test_the_sequence_s_entries_are_never_pruned(payroll, engine, monkeypatch):
    payroll.build(READ, CHANGED, FILE).fail()
    prune_after(engine, 4000, monkeypatch)
    assert Delivery.objects.get().reply


def test_an_ad_hoc_run_s_replies_go_with_payloads_and_its_entries_with_the_run(payroll, engine, monkeypatch):
    payroll.build(READ, FILE | {"from": "people"}, **PERIOD).fail(**TYPED)
    prune_after(engine, 8, monkeypatch)
    assert list(Delivery.objects.values_list("reply", "is_reply_erased")) == [("", True)]
    monkeypatch.setattr(
        retention, "_prune_runs", lambda: [retention.delete_runs([Delivery.objects.get().run_id], clock.now())]
    )
    list(retention.prune())
    assert not Delivery.objects.exists()


def test_an_ad_hoc_run_with_values_of_its_own_binds_only_its_repeats(payroll):
    first = payroll.build(READ, INSERT, **PERIOD).fail(**TYPED)
    payroll.succeed()
    assert payroll.resubmit(first, mode="adhoc")["status"] == "succeeded"
    assert payroll.ledger() == ALL * 2
    assert not Delivery.objects.exists()


def test_deleting_an_integration_deletes_its_log(payroll, api):
    payroll.build(READ, EACH).crash(2)
    api.post("/failed-records/dismiss", {"ids": [payroll.items()[0]["id"]], "reason": "Retired."})
    payroll.feed.post("deactivate")
    api.delete(payroll.feed.path)
    assert not Delivery.objects.exists()


def test_the_resubmit_dialog_warns_of_doubles_only_once_the_log_is_cleared(payroll, pages):
    first = payroll.build(READ, INSERT).fail()
    assert "is not sent again" in pages.get(f"/runs/resubmit/?run={first['id']}").text
    payroll.succeed()
    assert "may write or send something twice" in pages.get(f"/runs/resubmit/?run={first['id']}").text
