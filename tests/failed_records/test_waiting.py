"""What is open is counted, and kept, for as long as it is."""

from runs.failed_records.models import FailedRecord
from runs.models import Run
from runs.processes import retention
from tests.failed_records.conftest import CHANGED, POST, READ

MAIL = {"type": "smtp", "host": "127.0.0.1", "port": 9, "sender": "Tickwell <t@example.com>"}


def attention(api):
    return [(group["kind"], item["text"]) for group in api.get("/dashboard")["attention"] for item in group["first"]]


def test_the_dashboard_alerts_and_metrics_count_what_is_open_though_later_runs_set_none_aside(payroll, api):
    api.put("/connections/mail", MAIL)
    api.post("/alert-rules", {"name": "Ops", "connection": "mail", "to": "a@example.com", "conditions": ["set_aside"]})
    payroll.build().run()
    payroll.sql("update people set id = 4 where id = 2")
    payroll.run()
    payroll.sql("delete from people")
    payroll.run()
    assert attention(api) == [("set_aside", "2 failed records still to settle.")]
    assert api.get("/alerts")["items"][0]["text"].endswith("1 record aside. Failed records has 2 still to settle.")
    assert 'failed_records{integration="FEED",runtime="default",state="open"} 2' in api.client.get("/metrics").text

    api.post("/failed-records/dismiss", {"ids": [item["id"] for item in payroll.items()], "reason": "Left"})
    assert attention(api) == []


def prune_after(payroll, days):
    payroll.engine.move_to("08:00", days=days)
    list(retention.prune())


def test_only_what_is_settled_is_pruned(payroll, api):
    payroll.sql("insert into people values (4, 'Dinah', -40)")
    payroll.build([READ, CHANGED, POST]).run()
    kept, dismissed = payroll.items()
    api.patch(f"/failed-records/{dismissed['id']}", {"record": {"pay": -41}})
    api.post("/failed-records/dismiss", {"ids": [dismissed["id"]], "reason": "Left"})

    prune_after(payroll, 8)
    assert [item["record"] for item in payroll.items()] == [kept["record"], None]
    assert "Dinah" not in str(list(FailedRecord.objects.values()))

    api.patch("/settings", {"run_days": 30})
    prune_after(payroll, 40)
    assert (Run.objects.count(), payroll.states()) == (0, ["open", "dismissed"])
    payroll.bank.overdraws = True
    payroll.retry(kept["id"])
    payroll.run()
    assert payroll.bank.paid[2:] == [(2, -20)]

    payroll.sql("delete from people")
    payroll.engine.move_to("07:00", days=80)
    payroll.run()
    prune_after(payroll, 80)
    assert payroll.items() == []
