"""Where a run's records went, and the auditor's counts."""

from console.accounts.roles import Role
from console.audit import rewinds, trail
from console.common.times import iso
from console.db import periods
from runs.history.destinations import CAME, WENT
from runs.models import Run
from tests.failed_records.conftest import CHANGED, POST, READ
from tests.support.clients import Api, add_user, signed_in
from tests.support.engine import at

SOME = {"id": "some", "type": "filter", "from": "people", "where": "{{ row.pay != 0 }}"}
STEPS = [READ, SOME, CHANGED | {"from": "some"}, POST]


def figures(run):
    [each] = run["destinations"].values()
    assert sum(each[name] for name in CAME) == sum(each[name] for name in WENT)
    return {name: number for name, number in each.items() if number}


def test_the_figures_add_up_for_each_run_and_for_a_period(payroll, pages):
    payroll.sql("insert into people values (4, 'Di', 0)")
    first = payroll.build(STEPS).run()
    assert figures(first) == {"read": 4, "filtered_out": 1, "set_aside": 1, "delivered": 2}
    assert "<dt>Filtered out</dt><dd>1</dd>" in pages.get(f"/runs/{first['id']}/").text
    assert figures(payroll.run()) == {"read": 4, "filtered_out": 1, "unchanged": 2, "set_aside": 1}
    payroll.bank.overdraws = True
    assert figures(payroll.retry(payroll.items()[0]["id"])) == {"offered_again": 1, "delivered": 1}

    payroll.engine.move_to("09:00")
    auditor, period = add_user("ida", Role.AUDITOR), "?since=2027-01-04T00:00Z&until=2027-01-04T09:00Z"
    [line] = Api(auditor).get(f"/reports/records{period}")["items"]
    assert (line["step"], line["runs"], line["figures"]["read"], line["figures"]["delivered"]) == ("send", 3, 8, 3)
    assert '<td class="number">8</td>' in signed_in(auditor).get(f"/reports/records/{period}").text
    assert b"FEED,Feed,default,send,send,3,8," in signed_in(auditor).get(f"/reports/records/export/{period}").getvalue()


def test_the_counts_find_runs_that_follow_those_of_a_clock_that_was_ahead(payroll, api, monkeypatch):
    monkeypatch.setattr(periods, "NEAR_ENOUGH", 1)
    early, ahead = payroll.build(STEPS).run(), at("08:00", 30)
    Run.objects.filter(pk=early["id"]).update(created_at=ahead)
    trail.record(None, rewinds.REWIND, "clock", before={"time": iso(ahead)})
    payroll.run()
    payroll.engine.move_to("09:00")
    [line] = api.get("/reports/records?since=2027-01-04T00:00Z&until=2027-01-04T09:00Z")["items"]
    assert line["runs"] == 1


def test_a_run_that_fails_halfway_says_what_was_not_sent(payroll):
    run = payroll.build(on_error="fail").run()
    assert figures(run) == {"read": 3, "not_sent": 2, "delivered": 1}


def test_what_a_failed_run_delivered_counts_as_already_delivered(payroll):
    paid = READ | {"sql": "select id, abs(pay) as pay from people"}
    insert = {"id": "load", "type": "sql_write", "connection": "hr", "from": "people", "table": "paid"}
    payroll.build([paid, insert, {"id": "end", "type": "stop", "outcome": "failed"}]).run()
    payroll.sql("insert into people values (4, 'Di', 40)")
    assert figures(payroll.run()) == {"read": 4, "already_delivered": 3, "delivered": 1}
