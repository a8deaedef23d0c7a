import time

import pytest

from console.accounts.roles import Role
from console.integrations.designer import dry_run
from console.integrations.designer.conversions import CONVERSIONS
from console.integrations.designer.field_refs import FieldRef
from console.integrations.designer.models import Findings
from tests.designer.conftest import READ
from tests.support.clients import Api, add_user
from tests.support.feeds import ical
from tests.support.vendors import Slack
from tests.support.web import Answer, WebServer

TRY = "/integrations/FEED/try"


def test_try_shows_records_and_keeps_only_the_names_of_their_fields(designer, erp):
    designer.load(READ, {"id": "rows", "type": "map", "from": "read", "fields": {"a": "1"}}, at="steps.1")
    assert "row.name" not in designer.form.options["step.fields.0.item"]
    assert "&lt;b&gt;Bolt" in designer.change(do="try", of="steps.0")
    designer.open("steps.0")
    designer.change({"name": "renamed"})
    designer.open("steps.1")
    assert "row.name" in designer.form.options["step.fields.0.item"]
    kinds = {"id": "number", "name": "text", "amount": "text", "updated_at": "time"}
    assert Findings.objects.get().fields == {"read": [[[name], kind] for name, kind in kinds.items()]}


def test_try_has_the_time_zone_that_a_run_would(designer):
    designer.load({"id": "zone", "type": "message", "text": "{{ run.time_zone }}"})
    assert designer.api.post(TRY)["steps"][0]["message"] == "UTC"
    designer.api.put("/integrations/FEED/schedule", ical("FREQ=DAILY", time_zone="Asia/Tokyo"))
    assert designer.api.post(TRY)["steps"][0]["message"] == "Asia/Tokyo"


def test_try_starts_from_what_runs_have_left_and_leaves_no_mark(designer, erp, engine):
    designer.load(
        READ | {"sql": "select id from suppliers where id >= :least", "bind": {"least": "{{ params.least }}"}},
        {"id": "new", "type": "only_changed", "from": "read", "key": "id"},
        {"id": "set", "type": "assign", "parameter": "least", "value": "0"},
        {"id": "log", "type": "sql_execute", "connection": "erp", "sql": "update suppliers set amount = amount + 1"},
        parameters=[{"name": "least", "type": "number"}],
    )
    api = designer.api
    api.post("/integrations/FEED/activate")
    api.post("/integrations/FEED/runs")
    engine.work()
    erp("insert into suppliers (id) values (3)")
    api.patch("/integrations/FEED/parameters", {"least": 2})
    for _ in range(2):
        read, new, _, log = api.post(TRY)["steps"]
        assert (read["records"], new["records"], log["status"]) == ([{"id": 2}, {"id": 3}], [{"id": 3}], "skipped")
    assert erp("select amount from suppliers where id = 1") == [("13",)]
    assert api.get("/integrations/FEED/parameters") == {"least": 2}
    assert len(api.get("/runs")["items"]) == 1


def test_try_needs_the_use_of_the_connections_that_it_reaches(designer, erp):
    designer.load({"id": "say", "type": "message", "text": "Hi"}, READ)
    developer = Api(add_user("bob", Role.DEVELOPER))
    assert developer.post(TRY, {"step": "say"})["succeeded"]
    developer.post(TRY, status=403)
    developer.post(TRY, {"step": "nothing"}, status=404)
    Api(add_user("cy", Role.USER)).post(TRY, {"step": "say"}, status=403)


@pytest.mark.parametrize("slow", ["query", "reply"])
def test_a_slow_try_is_cancelled(designer, erp, monkeypatch, slow):
    monkeypatch.setattr(dry_run, "TIMEOUT_SECONDS", 0.3)
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
    with WebServer() as server:
        server.on("*", Answer([], delay=40))
        designer.api.put("/connections/web", {"type": "http", "name": "Web", "base_url": server.url})
        designer.load(READ | {"sql": endless} if slow == "query" else {"id": "a", "type": "http", "connection": "web"})
        started = time.monotonic()
        assert "Try stopped after" in designer.api.post(TRY)["reason"]
        assert time.monotonic() - started < 30


def test_a_failure_names_its_step_and_shows_what_went_into_it(designer, erp):
    designer.load(
        READ, {"id": "rows", "type": "map", "from": "read", "fields": {"a": "{{ row.name | number }}"}}, at="steps.1"
    )
    html = designer.change(do="try", of="steps.1")
    assert "“Acme” is not a number" in html
    assert "2 records going into rows" in html


def test_a_pattern_that_matches_nothing_names_the_files_that_are_there(designer, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "Payroll Jan.xlsx").touch()
    designer.api.put("/connections/in", {"type": "folder", "path": str(inbox)})
    designer.load({"id": "files", "type": "read_files", "connection": "in", "pattern": "pay.xls"}, at="steps.0")
    assert "The folder holds 1 file, such as “Payroll Jan.xlsx”." in designer.change(do="try", of="steps.0")


def test_an_amount_with_a_currency_sign_leads_to_the_conversion_that_reads_it(designer, erp):
    erp("update suppliers set amount = '£2,500.00' where id = 1")
    rows = {"id": "rows", "type": "map", "from": "read", "fields": {"pay": "{{ row.amount | number }}"}}
    designer.load(READ, rows, at="steps.1")
    assert CONVERSIONS["without"].label in designer.change(do="try", of="steps.1").partition('id="tried"')[2]
    pick = FieldRef("row.amount", "", (("without", "£"), ("number", "")))
    designer.load(READ, rows | {"fields": {"pay": pick.template()}}, at="steps.1")
    assert '<td class="number">2500.00</td>' in designer.change(do="try", of="steps.1")


def test_records_are_fitted_to_a_table_in_two_clicks(designer, erp):
    erp("create table pay (supplier_id integer primary key, full_name text)")
    read = READ | {"sql": 'select id as "Supplier ID", name as "Full Name", amount from suppliers'}
    write = {"id": "write", "type": "sql_write", "from": "read", "connection": "erp", "table": "pay"}
    designer.load(read, write, at="steps.1")
    assert "no column called Supplier ID, Full Name, amount." in designer.change(do="try", of="steps.0")
    assert ("1 problem" in designer.open(), "Ready to activate" in designer.html) == (True, False)
    assert all(words in designer.ask("activate") for words in ("no column called Supplier ID", "Activate anyway"))
    designer.open("steps.1")
    assert "Ready to activate" in designer.change(do="map")
    assert designer.steps[1]["fields"] == {
        "supplier_id": '{{ row["Supplier ID"] }}',
        "full_name": '{{ row["Full Name"] }}',
    }
    assert "takes one row for each supplier_id" in designer.open("steps.2")
    assert 'id="table-fit"' not in designer.change(do="key")
    assert designer.steps[2] == write | {"from": "map", "key": ["supplier_id"]}
    assert "2 records would fit" in designer.change(do="try", of="steps.2")


def test_try_shows_the_message_that_would_be_sent(designer, erp):
    with Slack() as slack:
        designer.api.put("/connections/slack", slack.connection)
        tell = {"id": "tell", "type": "notify", "connection": "slack", "text": "New: {{ read.count }}"}
        designer.load(READ, tell, at="steps.1")
        assert "It would say:\nNew: 2" in designer.change(do="try", of="steps.1")
        assert slack.messages == []
