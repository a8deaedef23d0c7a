import time

import pytest

from console.accounts.roles import Role
from console.integrations.designer import trying
from console.integrations.designer.models import Findings
from tests.designer.conftest import READ
from tests.support.clients import Api, add_user
from tests.support.feeds import ical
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
    assert Findings.objects.get().fields == {"renamed": [[[name], kind] for name, kind in kinds.items()]}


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
    monkeypatch.setattr(trying, "SECONDS", 0.3)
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
