import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.audit.models import Entry
from console.common import yamlfiles
from console.common.errors import Conflict
from console.connections.models import Connection
from console.connections.settings_merge import stored_secrets
from console.integrations.deployments import runtime_named
from console.integrations.models import Integration, Version
from runs.operations.configuration import applying
from tests.configuration.conftest import (
    DAILY,
    LOOKUP,
    RATES,
    apply,
    company,
    faults,
    flow,
    lines,
    runs,
    texts,
    waits_for,
)
from tests.support.clients import Api, add_user
from tests.support.feeds import Feed

GOODBYE = [{"id": "hello", "type": "message", "text": "Goodbye"}]


def edited(files, path, **fields):
    return {path: yamlfiles.load(files[path].encode()) | fields}


def test_files_refer_to_each_other_in_any_order_and_what_they_make_runs(exported, api, engine):
    assert sorted(exported) == sorted(company())
    assert api.get("/integrations/A/labels") == {"labels": ["Finance"]}
    assert api.get("/integrations/B/schedule")["state"] == "stopped"
    assert [row["Note"] for row in api.get("/tables/rates")["rows"]] == ["null", "Zoë:\n two lines"]
    run = api.post("/integrations/B/runs")["id"]
    engine.work()
    assert api.get(f"/runs/{run}")["status"] == "succeeded"
    assert Entry.objects.get(action="configuration.apply").changes["integrations"]["after"] == 3
    assert api.get("/audit/verify")["intact"]


def test_applying_again_writes_nothing_and_the_export_is_stable(exported, api):
    for files in company(), exported:
        with CaptureQueriesContext(connection) as queries:
            assert apply(api, files) == {"differences": [], "unchanged": 7, "needs_approval": False}
        assert not [each for each in queries if re.match(r'(INSERT|UPDATE|DELETE) (?!"accounts_token)', each["sql"])]
    assert api.get("/configuration")["files"] == exported
    assert "s3cret" not in str(exported)
    assert "- {Code: '007', Rate: '1.250', Note: 'null'}\n" in exported["tables/rates.yaml"]


def test_a_dry_run_shows_what_apply_then_does(exported, api):
    api.post("/integrations/B/schedule/start")
    files = edited(exported, "integrations/B.yaml", steps=GOODBYE, schedule=DAILY | {"retries": 2}, labels="HR; Pay")
    files |= edited(exported, "calendars/office.yaml", closed=["2027-12-24", "31 Dec 2027"])
    entries = Entry.objects.count()
    dry = apply(api, files, dry_run=True)
    assert (Entry.objects.count(), Version.objects.count()) == (entries, 3)
    assert lines(dry)["calendars/office.yaml"] == ["closed: – → 2027-12-31"]
    assert {"steps › hello › text: – → Goodbye", "activate it", "labels: – → HR, Pay", "schedule › retries: 0 → 2"} < {
        *lines(dry)["integrations/B.yaml"]
    }
    assert apply(api, files) == dry
    schedule = api.get("/integrations/B/schedule")
    assert (schedule["state"], schedule["retries"]) == ("started", 2)
    assert api.get("/integrations/B/versions/2")["steps"] == GOODBYE


def test_one_refusal_at_the_last_step_undoes_everything(engine, api):
    entries = Entry.objects.count()
    files = company() | {"alert-rules/failures.yaml": {"name": "Failures", "connection": "chat"}}
    assert list(faults(apply(api, files, status=422))) == ["alert-rules/failures.yaml: connection"]
    assert (Entry.objects.count(), Integration.objects.count(), Connection.objects.count()) == (entries, 0, 0)


def test_every_fault_names_its_file_and_field(engine, api):
    files = {
        "calendar/office.yaml": {"country": "DE"},
        "calendars/office.yaml": {"closed": ["soon"]},
        "connections/chat.yaml": {"type": "slack"},
        "integrations/A.yaml": flow(schedule=DAILY | {"retries": "many"}),
        "integrations/B.yaml": "name: [",
        "integrations/more/a.yaml": flow(),
        "integrations/my feed.yaml": flow(),
        "tables/rates.yaml": RATES | {"rows": [{"Code": "1", "Rate": "high"}]},
    }
    found = faults(apply(api, files, status=422))
    assert sorted(found) == [
        "calendar/office.yaml",
        "calendars/office.yaml: closed.0",
        "connections/chat.yaml: webhook_url",
        "integrations/A.yaml: schedule.retries",
        "integrations/B.yaml",
        "integrations/more/a.yaml: code",
        "integrations/my feed.yaml: code",
        "tables/rates.yaml: rows.0.Rate",
    ]
    assert "Files hold no secrets" in found["connections/chat.yaml: webhook_url"]


def test_a_chain_and_a_wait_can_be_turned_round_but_not_made_a_cycle(exported, api):
    files = {"integrations/0.yaml": flow(code="C", steps=runs("A"))}
    files |= {"integrations/B.yaml": flow(steps=LOOKUP, schedule=waits_for("A"))}
    assert "cycle" in apply(api, files, status=422)["detail"]
    apply(api, files | {"integrations/A.yaml": flow(schedule=DAILY)})
    assert api.get("/integrations/B/schedule")["wait_for"][0]["integration"] == "A"
    assert api.get("/integrations/C/versions/2")["steps"] == runs("A")


def test_what_the_files_leave_out_stays(exported, api):
    api.put("/connections/erp", api.get("/connections/erp") | {"granted_to": {"roles": ["ServiceUser"]}})
    files = {"integrations/A.yaml": flow("Renamed"), "tables/rates.yaml": RATES | {"rows": None, "name": "Prices"}}
    apply(api, files | edited(exported, "connections/erp.yaml", granted_to=None, name="ERP"))
    assert api.get("/integrations/A/labels") == {"labels": ["Finance"]}
    assert api.get("/integrations/A/schedule")["wait_for"]
    assert len(api.get("/tables/rates")["rows"]) == 2
    assert api.get("/connections/erp")["granted_to"]["roles"] == ["ServiceUser"]
    assert sorted(api.get("/configuration")["files"]) == sorted(exported)


@pytest.mark.parametrize(
    ("table", "loss"),
    [({"rows": RATES["rows"][:1]}, "delete 1 row: no"), ({"columns": RATES["columns"][:2], "rows": None}, "1 column")],
)
def test_rows_and_columns_go_only_when_that_is_accepted(exported, api, table, loss):
    files = {"tables/rates.yaml": RATES | table}
    assert loss in apply(api, files, status=409)["detail"]
    apply(api, files, accept_losses=True)
    assert api.get("/tables/rates")["revision"] == 2


def test_a_column_is_renamed_together_with_what_looks_it_up(exported, api):
    columns = [{"name": "Code"}, {"name": "Price", "type": "number", "was": "Rate"}, {"name": "Note"}]
    files = {"tables/rates.yaml": RATES | {"columns": columns, "rows": None}}
    assert "Second (looks up “Rate”" in apply(api, files, status=409)["detail"]
    files["integrations/B.yaml"] = exported["integrations/B.yaml"].replace('"Rate"', '"Price"')
    apply(api, files)
    assert str(api.get("/tables/rates")["rows"][0]["Price"]) == "1.250"
    assert not apply(api, files)["differences"]


def test_a_draft_that_is_ahead_is_neither_exported_nor_quietly_replaced(exported, api):
    api.put("/integrations/C", flow("Third", GOODBYE))
    Feed(api, code="D", activate=False)
    now = api.get("/configuration")
    assert now["files"]["integrations/C.yaml"] == exported["integrations/C.yaml"]
    assert "activate: false" in now["files"]["integrations/D.yaml"]
    assert not apply(api, now["files"])["differences"]
    assert "replace a draft" in apply(api, {"integrations/C.yaml": flow("Other")}, status=409)["detail"]
    assert api.get("/integrations/C")["steps"] == GOODBYE


def test_a_secret_is_kept_and_never_follows_a_new_address(exported, api):
    path = "connections/erp.yaml"
    apply(api, edited(exported, path, calls_per_minute=5))
    refusal = apply(api, edited(exported, path, base_url="https://other.example.com"), status=422)
    assert "The address has changed" in faults(refusal)[f"{path}: auth.token"]
    stored = Connection.objects.get()
    assert (stored.settings["base_url"], stored.settings["calls_per_minute"]) == ("https://erp.example.com", 5)
    assert stored_secrets(stored) == {"auth.token": "s3cret-token"}
    changed = apply(api, edited(exported, path, calls_per_minute=5, auth={"kind": "bearer", "token": "an0ther"}))
    assert lines(changed) == {path: ["auth.token: (changed)"]}


def test_another_runtime_gets_the_same_version_and_its_own_settings(exported, api):
    api.put("/runtimes/live", {"name": "Live"})
    own = {"base_url": "https://live.example.com", "auth": {"kind": "bearer"}}
    files = exported | edited(exported, "connections/erp.yaml", runtimes={"live": own})
    refusal = apply(api, files, query="?runtime=live", status=422)
    assert list(faults(refusal)) == ["connections/erp.yaml: runtimes.live.auth.token"]
    own["auth"]["token"] = "live-token"
    apply(api, files, query="?runtime=live")
    assert Version.objects.count() == 3
    assert api.get("/integrations/B/schedule?runtime=live")["calendar"] == "office"
    again = api.get("/configuration?runtime=live")["files"]
    assert "live.example.com" in again["connections/erp.yaml"]
    assert "live-token" not in str(again)
    assert not apply(api, files, query="?runtime=live")["differences"]


def test_rules_that_share_a_name_are_told_apart(exported, api):
    api.post("/alert-rules", {"name": "Failures", "connection": "erp"})
    files = api.get("/configuration")["files"]
    assert not apply(api, files)["differences"]
    second = edited(files, "alert-rules/failures-2.yaml", late_minutes=3)
    assert "Several alert rules" in apply(api, second, status=422)["detail"]
    apply(api, files | second)
    assert [rule["late_minutes"] for rule in api.get("/alert-rules")["items"]] == [10, 3]


def test_each_role_gets_and_changes_only_what_it_could_by_hand(exported, api):
    developer, viewer = Api(add_user("dev", "ServiceDeveloper")), Api(add_user("vi", "ServiceViewer"))
    seen = viewer.get("/configuration")
    assert {path.partition("/")[0] for path in seen["files"]} == {"alert-rules", "calendars", "integrations"}
    assert len(seen["notes"]) == 2
    apply(viewer, seen["files"], status=403)
    path = "connections/erp.yaml"
    apply(developer, {path: exported[path], "integrations/NEW.yaml": flow()})
    own = {"tables/own.yaml": RATES | {"granted_to": {"roles": []}}}
    assert [len(apply(developer, own)["differences"]) for _ in range(2)] == [1, 0]
    assert Version.objects.get(integration__code="NEW").created_by == "dev"
    for files in edited(exported, path, name="Mine"), {"tables/rates.yaml": RATES}, {"NEW.yaml": flow(steps=LOOKUP)}:
        assert list(faults(apply(developer, files, status=403))) == list(files)


def test_where_approval_is_needed_the_whole_apply_is_one_change(engine, api):
    approver = Api(add_user("eve", "Approver"))
    api.put("/runtimes/default", {"needs_approval": True})
    assert apply(api, company(), dry_run=True)["needs_approval"]
    assert api.get("/changes")["items"] == []
    reply = apply(api, company(), status=202, query="?reason=Go+live&ticket=CHG-1")
    assert len(reply["differences"]) == 7
    assert (Integration.objects.count(), Connection.objects.count()) == (0, 0)
    assert apply(api, company(), status=202)["change"] == reply["change"]
    change = f"/changes/{reply['change']['id']}"
    shown = str(approver.get(change))
    assert ("erp.example.com" in shown, "1.250" in shown, "s3cret" in shown) == (True, True, False)
    assert approver.post(f"{change}/approve", {"comment": "Checked"})["state"] == "approved"
    assert not apply(api, company())["differences"]
    assert api.get("/audit/verify")["intact"]


def test_rows_that_are_changed_or_added_are_named_and_applied_once(api):
    apply(api, {"tables/rates.yaml": RATES})
    first, second = RATES["rows"]
    files = {"tables/rates.yaml": RATES | {"rows": [first | {"Rate": "2"}, second, {"Code": "new"}]}}
    assert lines(apply(api, files)) == {"tables/rates.yaml": ["row 007: changed", "row new: added"]}
    assert [row["Rate"] for row in api.get("/tables/rates")["rows"]] == [2, None, None]
    assert not apply(api, files)["differences"]


NEW_ROW = {"rows": [{"Code": "new", "Rate": 2}]}
RENAMED = {"tables/rates.yaml": RATES | {"name": "Prices"}}


@pytest.mark.parametrize(
    ("meanwhile", "lapsed"),
    [
        (("POST", "/tables/rates/rows", NEW_ROW), "The table rates"),
        (("PUT", "/integrations/IDLE", flow("Later work")), "The draft of IDLE"),
    ],
)
def test_an_apply_that_waits_lapses_if_anything_in_it_changes(engine, api, meanwhile, lapsed):
    apply(api, {"tables/rates.yaml": RATES, "integrations/IDLE.yaml": flow(activate=False)})
    api.put("/runtimes/default", {"needs_approval": True})
    files = RENAMED | {"integrations/IDLE.yaml": flow("Idle", activate=False), "integrations/NEW.yaml": flow()}
    change = apply(api, files, status=202)["change"]["id"]
    api.call(*meanwhile, status=200)
    assert lapsed in Api(add_user("eve", "Approver")).post(f"/changes/{change}/approve", status=409)["detail"]


def test_a_row_that_is_added_after_the_files_were_compared_is_not_lost(engine, api, admin):
    apply(api, {"tables/rates.yaml": RATES})
    runtime = runtime_named("default")
    plan = applying.plan(texts(RENAMED), runtime, by=admin)
    api.post("/tables/rates/rows", NEW_ROW)
    with pytest.raises(Conflict, match="delete 1 row"):
        applying.apply(plan.documents, runtime, by=admin)
