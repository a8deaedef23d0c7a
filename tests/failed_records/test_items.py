"""One item for each record, from its first failure until it is settled."""

import pytest

from console.flows.failed_records import ledger
from tests.failed_records.conftest import CHANGED, FILES, POST, READ

NUMBERS = {
    "id": "rows",
    "type": "map",
    "from": "files",
    "fields": {"id": "{{ row.id }}", "pay": "{{ row.pay | number }}"},
}
INSERT = {"id": "load", "type": "sql_write", "connection": "hr", "from": "rows", "table": "paid"}


def test_a_record_has_one_item_however_often_it_fails_and_a_later_run_closes_it(payroll):
    payroll.build().run()
    run = payroll.run()
    [item] = payroll.items("integration=FEED&state=open")
    assert {name: item[name] for name in ("integration", "step", "run", "state", "record", "failures")} == {
        "integration": "FEED",
        "step": "send",
        "run": run["id"],
        "state": "open",
        "record": {"id": 2, "name": "Ben", "pay": -20},
        "failures": 2,
    }
    assert "422" in item["cause"]

    payroll.sql("update people set pay = -21 where id = 2")
    payroll.run()
    assert [(each["id"], each["record"]["pay"]) for each in payroll.items()] == [(item["id"], -21)]

    payroll.sql("update people set pay = 20 where id = 2")
    payroll.run()
    assert payroll.states() == ["delivered"]
    assert payroll.bank.paid == [(1, 10), (3, 30), (2, 20)]
    refusal = payroll.api.post("/failed-records/retry", {"ids": [item["id"]]}, status=409)
    assert "a newer version was delivered" in refusal["detail"]


def test_a_corrected_record_is_sent_once_and_its_source_is_held_back_until_it_changes(payroll):
    payroll.build().run()
    [item] = payroll.items()
    corrected = payroll.api.patch(f"/failed-records/{item['id']}", {"record": {"pay": 20}})
    assert (corrected["record"]["pay"], corrected["original"]) == (20, item["record"])

    retry = payroll.retry(item["id"])
    assert (retry["trigger"], retry["status"], payroll.states()) == ("records", "succeeded", ["delivered"])
    payroll.run()
    assert (payroll.bank.paid, payroll.states()) == ([(1, 10), (3, 30), (2, 20)], ["delivered"])
    history = payroll.items()[0]["history"]
    assert [entry["what"] for entry in history] == ["set_aside", "corrected", "retried", "delivered"]

    payroll.sql("update people set pay = 25 where id = 2")
    payroll.run()
    assert payroll.bank.paid[3:] == [(2, 25)]


def test_a_dismissed_record_stays_so_until_its_source_changes(payroll):
    payroll.build().run()
    ids = [payroll.items()[0]["id"]]
    payroll.api.post("/failed-records/dismiss", {"ids": ids}, status=422)
    payroll.api.post("/failed-records/confirm", {"ids": ids, "reason": "Seen"}, status=409)
    payroll.api.post("/failed-records/dismiss", {"ids": ids, "reason": "Paid by hand"})
    payroll.bank.overdraws = True
    payroll.run()
    assert (payroll.states(), len(payroll.bank.paid)) == (["dismissed"], 2)

    payroll.sql("update people set pay = -5 where id = 2")
    payroll.run()
    assert payroll.bank.paid[2:] == [(2, -5)]


def test_a_retry_moves_no_parameter_and_sends_nothing_else(payroll):
    note = {"id": "note", "type": "sql_execute", "connection": "hr", "sql": "insert into paid values (0, 0)"}
    count = {"id": "count", "type": "assign", "parameter": "runs", "value": "{{ params.runs + 1 }}"}
    payroll.build([READ, CHANGED, POST, note, count], parameters=[{"name": "runs", "type": "number", "default": 0}])
    payroll.run()
    payroll.sql("insert into people values (4, 'Di', 40)")
    [item] = payroll.items()

    again = payroll.retry(item["id"])
    assert [(each["state"], each["run"]) for each in payroll.items()] == [("open", again["id"])]
    payroll.bank.overdraws = True
    payroll.retry(item["id"])
    assert payroll.bank.paid[2:] == [(2, -20)]
    assert (payroll.feed.get("parameters"), len(payroll.sql("select * from paid"))) == ({"runs": 1}, 1)
    payroll.api.post(f"/runs/{again['id']}/resubmit", status=409)

    payroll.run()
    assert payroll.bank.paid[3:] == [(4, 40)]


def test_a_row_of_a_file_has_its_line_and_goes_on_through_the_steps_that_it_feeds(payroll):
    payroll.drop("may.csv", "id,pay\n1,10\n2,lots\n3,-3\n")
    payroll.build([FILES, NUMBERS, INSERT]).run()
    bad, refused = payroll.items()
    assert [(each["step"], each["file"], each["line"]) for each in (bad, refused)] == [
        ("rows", "may.csv", 3),
        ("load", "may.csv", 4),
    ]
    payroll.api.patch(f"/failed-records/{bad['id']}", {"record": {"pay": "-2"}})
    payroll.retry(bad["id"])
    assert [(each["id"], each["step"]) for each in payroll.items()] == [(bad["id"], "load"), (refused["id"], "load")]
    for item in (bad, refused):
        payroll.api.patch(f"/failed-records/{item['id']}", {"record": {"pay": 7}})
    payroll.retry(bad["id"], refused["id"])
    assert (payroll.sql("select * from paid"), payroll.states()) == ([(1, 10), (2, 7), (3, 7)], ["delivered"] * 2)


@pytest.mark.parametrize(
    "last",
    [
        {
            "id": "file",
            "type": "write_file",
            "from": "rows",
            "connection": "folder",
            "path": "all.json",
            "if_exists": "replace",
        },
        {"id": "total", "type": "summarize", "from": "rows", "totals": {"pay": "sum(pay)"}},
    ],
    ids=["replaced file", "total"],
)
def test_records_that_feed_a_whole_are_resubmitted_instead(payroll, pages, last):
    payroll.drop("may.csv", "id,pay\n1,10\n2,lots\n")
    after = [INSERT | {"from": "total"}] if last["id"] == "total" else []
    run = payroll.build([FILES, NUMBERS, last, *after]).run()
    [item] = payroll.items()
    refusal = payroll.api.post("/failed-records/retry", {"ids": [item["id"]]}, status=409)
    assert f"Resubmit run {run['id']} instead" in refusal["detail"]
    page = pages.get(f"/failed-records/{item['id']}/").text
    assert f"Resubmit run {run['id']}</button>" in page
    assert "Retry</button>" not in page


def test_a_step_overrules_the_integrations_on_error(payroll):
    run = payroll.build([READ, CHANGED, POST | {"on_error": "fail"}]).run()
    assert (run["status"], payroll.items()) == ("failed", [])


def test_past_the_limit_the_run_fails_and_no_record_is_dropped(payroll, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_OPEN", 2)
    payroll.drop("may.csv", "id,pay\n1,a\n2,b\n3,c\n4,40\n")
    run = payroll.build([FILES, NUMBERS, INSERT]).run()
    assert (run["status"], "2 open failed records" in run["reason"]) == ("failed", True)
    payroll.api.post("/failed-records/dismiss", {"ids": [item["id"] for item in payroll.items()], "reason": "Junk"})
    assert payroll.run()["status"] == "succeeded"
    assert (payroll.states(), payroll.sql("select * from paid")) == (["dismissed", "dismissed", "open"], [(4, 40)])


def test_an_integration_with_open_items_is_not_deleted(payroll):
    payroll.build().run()
    payroll.feed.post("deactivate")
    assert "1 failed record" in payroll.api.delete("/integrations/FEED", status=409)["detail"]
    payroll.api.post("/failed-records/dismiss", {"ids": [payroll.items()[0]["id"]], "reason": "Obsolete"})
    payroll.api.delete("/integrations/FEED")


def test_what_is_being_retried_is_not_handed_out_twice(payroll):
    payroll.build().run()
    ids = [payroll.items()[0]["id"]]
    [run] = payroll.api.post("/failed-records/retry", {"ids": ids})["runs"]
    assert f"by run {run['id']}" in payroll.api.post("/failed-records/retry", {"ids": ids}, status=409)["detail"]
    payroll.api.post(f"/runs/{run['id']}/abort")
    payroll.bank.overdraws = True
    payroll.retry(*ids)
    assert payroll.bank.paid[2:] == [(2, -20)]
