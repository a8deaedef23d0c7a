"""What waits for approval and what does not, including the ways round through what runtimes share."""

import sqlite3

import pytest

from console.accounts import users
from console.installation import rotation
from runs.approvals.models import Change
from tests.approvals.conftest import HOURLY
from tests.support.clients import signed_in
from tests.support.engine import Engine
from tests.support.feeds import Feed

FEED = "/integrations/FEED"
GRANTED = {"granted_to": {"roles": ["ServiceDeveloper", "ServiceUser"]}}
WEB = {"type": "http", "base_url": "https://example.invalid", **GRANTED}


def bearer(token):
    return WEB | {"auth": {"kind": "bearer", "token": token}}


@pytest.fixture
def calling(company):
    """CALL is active with approval, and uses the connection `web`."""
    company.admin.put("/connections/web", bearer("first secret"))
    Feed(company.dev, [{"id": "call", "type": "http", "connection": "web", "path": "/"}], code="CALL", activate=False)
    company.approved("POST", "/integrations/CALL/activate")


def test_stopping_and_plain_runs_are_immediate(company, engine):
    run = company.feed.submit()
    company.dev.post(f"/runs/{run}/abort")
    company.dev.post(f"/runs/{run}/resubmit", status=201)
    for path, body in [(f"{FEED}/schedule/pause", {}), (f"{FEED}/schedule/stop", {})]:
        company.dev.post(path, body, status=200)
    company.admin.post("/runtimes/default/pause", {"reason": "Upgrade"})
    company.admin.put("/runtimes/default", {"name": "Production"}, status=200)
    company.dev.put(f"{FEED}/labels", {"labels": ["pay"]}, status=200)
    assert not Change.objects.exists()


@pytest.mark.parametrize("body", [{"parameters": {"p": "x"}}, {"reprocess": True}, {"run_as": "dev"}])
def test_any_other_run_is_proposed(company, body):
    change = company.propose("POST", f"{FEED}/runs", body, by=company.admin)
    company.feed.submit()  # which takes the number that the proposed run had
    company.approve(change)
    assert len(company.feed.runs()) == 2


def test_an_approved_run_can_not_be_repeated_unseen(company, engine):
    company.approved("POST", f"{FEED}/runs", {"parameters": {"p": "x"}})
    engine.work()
    company.propose("POST", f"/runs/{company.feed.runs()[0]['id']}/resubmit", {"mode": "adhoc"})


def test_turning_it_off_and_moving_the_zone_are_proposed(company):
    company.propose("PUT", "/runtimes/default", {"time_zone": "Asia/Tokyo"}, by=company.admin)
    company.approved("PUT", "/runtimes/default", {"needs_approval": False}, by=company.admin)
    company.dev.patch(f"{FEED}/parameters", {"p": "new"}, status=200)
    assert company.admin.get("/audit/verify")["intact"]


def test_a_calendar_is_guarded_once_a_schedule_uses_it(company):
    company.dev.put("/calendars/bank", {"name": "Bank"})
    using = HOURLY | {"calendar": "bank", "on_closed_day": "skip"}
    change = company.propose("PUT", f"{FEED}/schedule", using)
    company.dev.put("/calendars/bank", {"name": "Bank", "weekend": ["SU"]}, status=200)
    assert "The calendar bank has changed" in company.approve(change, status=409)["detail"]
    company.approved("PUT", f"{FEED}/schedule", using)

    change = company.propose("PUT", "/calendars/bank", {"name": "Bank", "weekend": ["TU", "SU"]})
    assert company.eve.get(change)["effects"][0]["runs"][0]["dropped"]
    company.approve(change)


def test_a_table_is_guarded_and_only_approvers_see_its_cells(company):
    table = {"name": "Rates", "columns": [{"name": "id"}, {"name": "rate", "type": "number"}], **GRANTED}
    company.admin.put("/tables/rates", table | {"rows": [{"id": "a", "rate": 1}]})
    Feed(company.dev, [{"id": "read", "type": "read_table", "table": "rates"}], code="READ", activate=False)
    company.approved("POST", "/integrations/READ/activate")

    change = company.propose("POST", "/tables/rates/rows", {"rows": [{"id": "a", "rate": 98765}]})
    assert company.eve.get(change)["effects"][0]["details"][0]["values"][0]["after"] == "98765"
    assert "98765" not in str(list(Change.objects.values()))
    company.approve(change)
    company.approved("POST", "/tables/rates/revisions/1/restore")
    assert company.dev.get("/tables/rates")["rows"] == [{"id": "a", "rate": 1}]


def test_a_secret_is_kept_encrypted_follows_new_keys_and_is_never_shown(company, calling, settings):
    change = company.propose("PUT", "/connections/web", bearer("second secret"), by=company.admin)
    page = signed_in(company.approver).get(change.replace("changes", "approvals") + "/").text
    assert "(changed)" in page
    assert "second secret" not in str([page, company.eve.get(change), list(Change.objects.values())])

    settings.ENCRYPTION_KEY = f"a new key,{settings.ENCRYPTION_KEY}"
    for field in rotation.encrypted_fields():
        assert rotation._reencrypt(field) == []
    settings.ENCRYPTION_KEY = "a new key"
    company.approve(change)
    assert not Change.objects.exclude(content="").exists()


def test_a_grant_is_proposed_and_taking_one_away_is_not(company, calling):
    kept = WEB | {"auth": {"kind": "bearer"}}
    company.admin.put("/connections/web", kept | {"granted_to": {"roles": ["ServiceDeveloper"]}}, status=200)
    company.propose("PUT", "/connections/web", kept, by=company.admin)


def test_own_settings_are_guarded_only_on_the_runtime_with_approval(company, calling):
    company.admin.put("/runtimes/test", {})
    company.admin.put("/connections/web?runtime=test", {"base_url": "https://test.invalid"}, status=200)
    company.dev.post("/integrations/CALL/activate?runtime=test", status=200)


def test_its_settings_can_not_be_used_from_a_runtime_without_approval(company, engine, tmp_path):
    sqlite3.connect(tmp_path / "erp.db").close()
    company.admin.put("/runtimes/open", {"name": "Open", "own_settings_only": False})
    company.admin.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/erp.db", **GRANTED})
    query = [{"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1"}]
    Feed(company.dev, query, code="READ", activate=False).post("activate?runtime=open")

    change = company.propose("POST", "/integrations/READ/activate")
    assert "“Read” can then no longer" in company.eve.get(change)["effects"][0]["warning"]
    company.approve(change)

    run = company.dev.post("/integrations/READ/runs?runtime=open")["id"]
    Engine(runtime="open").work()
    assert "“Open” may not" in str(company.dev.get(f"/runs/{run}"))
    assert "“Open” may not" in company.dev.post("/integrations/READ/activate?runtime=open", status=422)["detail"]
    for runtime in ["default", "open"]:
        _, text = company.dev.send("POST", f"/api/v1/integrations/READ/try?runtime={runtime}", b'{"step":"read"}')
        assert b"needs approval" in text
    assert company.admin.post("/connections/erp/test")["ok"]


def test_locking_is_immediate_though_handing_over_waits(company):
    change = company.propose("PATCH", "/users/dev", {"locked": True, "hand_over_to": "ada"}, by=company.admin)
    assert users.named("dev").locked
    assert company.admin.get(f"{FEED}/schedule")["run_as"] == "dev"
    company.approve(change)
    assert company.admin.get(f"{FEED}/schedule")["run_as"] == "ada"
