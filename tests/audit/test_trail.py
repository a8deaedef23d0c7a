import csv
import json

import pytest
from django.test import Client

from console.accounts import auth_events
from console.accounts.roles import Role
from console.audit import differences
from console.audit.models import Entry
from console.audit_reading import exports
from runs.models import Run
from tests.audit.conftest import seal
from tests.support.clients import HTMX, PASSWORD, Api, add_user, signed_in
from tests.support.feeds import Feed, ical


def access():
    return list(
        Entry.objects.filter(action__startswith="access.").order_by("id").values_list("actor", "action", "target")
    )


def test_sign_ins_are_recorded_and_what_was_typed_is_not(admin, client):
    for name, password in [(PASSWORD, "ada"), ("ADA", "wrong horse"), ("ada", PASSWORD)]:
        client.post("/sign-in/", {"username": name, "password": password})
    client.post("/sign-out/")
    client.post("/sign-out/")
    assert access() == [
        ("(not signed in)", "access.failed", "(unknown name)"),
        ("(not signed in)", "access.failed", "ada"),
        ("ada", "access.sign_in", "ada"),
        ("ada", "access.sign_out", "ada"),
    ]
    assert Entry.objects.last().address == "127.0.0.1"
    assert "horse" not in str(list(Entry.objects.values()))


def test_a_stranger_cannot_flood_the_trail(engine, admin, monkeypatch):
    monkeypatch.setattr(auth_events, "MAX_FAILURES", 6)
    stranger = Client()
    for number in range(13):
        stranger.post("/sign-in/", {"username": "ada", "password": "guess"})
        stranger.post("/sign-in/", {"username": f"user{number}", "password": "guess"}, REMOTE_ADDR=f"127.0.1.{number}")
        stranger.get("/api/v1/audit", headers={"Authorization": "Bearer guess"})
        Client(enforce_csrf_checks=True).post("/sign-in/")
    kinds = [(action, target) for _, action, target in access()]
    assert {kind: kinds.count(kind) for kind in kinds} == {
        ("access.failed", "ada"): 5,
        ("access.throttled", "ada"): 6,
        ("access.failed", "(unknown name)"): 6,
    }
    assert "Any more are not listed" in Entry.objects.last().changes["note"]["after"]
    engine.move_to("09:01")
    stranger.post("/sign-in/", {"username": "nobody", "password": "guess"})
    assert len(access()) == 18


def test_a_refusal_outlives_the_change_that_it_rolled_back(engine, api, tmp_path):
    api.put("/connections/pay", {"type": "folder", "path": str(tmp_path)})
    feed = Feed(api, [{"id": "read", "type": "read_files", "connection": "pay", "pattern": "*.csv"}])
    run = feed.submit()
    engine.work()
    ben = add_user("ben", Role.USER)
    his_api, his_pages = Api(ben), signed_in(ben)
    his_api.get("/audit?secret=1", status=403)
    his_api.post(f"{feed.path}/runs", status=403)
    his_api.post("/runs/resubmit", {"runs": [run]})
    his_pages.get("/users/")
    his_pages.post(f"{feed.path}/submit/", {"mode": "schedule"}, headers=HTMX)
    assert [target for _, action, target in access() if action == "access.refused"] == [
        *("GET /api/v1/audit", "POST /api/v1/integrations/FEED/runs", "POST /api/v1/runs/resubmit"),
        *("GET /users/", "POST /integrations/FEED/submit/"),
    ]
    assert "may not use the connection “pay”" in Entry.objects.last().changes["reason"]["after"]


def test_filters_narrow_the_page_and_the_api_alike(engine, api, pages):
    engine.move_to("09:00")
    Feed(api).start(ical("FREQ=DAILY"))
    seal()
    for query, actions in [
        ("action=schedule", ["schedule.start", "schedule.add"]),
        ("actor=ADA&target=fee&action=integration.add", ["integration.add"]),
        ("until=2027-01-04 08:30&actor=ada", ["access.sign_in"]),
        ("actor=(Tickwell)", []),
        ("action=history.seal&target=versions", ["history.seal"]),
    ]:
        assert [entry["action"] for entry in api.get(f"/audit?{query}")["items"]] == actions
        assert [row[0].action for row in pages.get(f"/audit/?{query}").context["rows"]] == actions
    assert "Started a schedule" in pages.get("/audit/").text
    assert "is not a date" in pages.get("/audit/?since=soon").text


def test_a_changed_list_of_steps_reads_as_what_changed():
    read, keep, send = {"id": "read", "sql": "a"}, {"id": "keep", "key": ["id"]}, {"id": "send", "raw": False}
    change = {"before": [read, keep, send], "after": [send, read | {"sql": "b"}, {"id": "log", "text": "Done"}]}
    assert differences.lines({"steps": change}) == [
        ("steps › order", ["read", "keep", "send"], ["send", "read", "log"]),
        ("steps › read › sql", "a", "b"),
        ("steps › keep › key", ["id"], None),
        ("steps › log › text", None, "Done"),
    ]


def test_times_in_a_change_are_shown_in_the_viewers_zone(engine, api, pages):
    api.patch("/users/ada", {"time_zone": "Asia/Tokyo"})
    feed = Feed(api, parameters=[{"name": "since", "type": "datetime"}, {"name": "note", "type": "text"}])
    api.patch(f"{feed.path}/parameters", {"since": "2026-06-01T20:00:00Z", "note": "2026-13-01T20:00Z"})
    html = pages.get("/audit/?action=parameters.set").text
    assert '>2 Jun 2026, 05:00:00 <span class="zone">JST' in html
    assert "<ins>2026-13-01T20:00Z</ins>" in html
    until = {"until": {"before": None, "after": "2027-03-01T09:00:00"}}
    assert differences.lines(until) == [("until", None, "1 Mar 2027, 09:00:00")]


def test_who_had_which_role(engine, api, pages):
    def on(day):
        held = api.get(f"/reports/roles?on=2027-01-0{day}")["items"]
        return [(each["role"], bool(each["until"]), each["locked"]) for each in held if each["username"] == "ben"]

    api.post("/users", {"username": "ben", "roles": ["ServiceUser"]})
    engine.move_to("10:00", days=1)
    api.patch("/users/ben", {"roles": ["ServiceUser", "ServiceAdministrator"]})
    api.patch("/users/ben", {"roles": ["ServiceUser"]})
    engine.move_to("10:00", days=2)
    api.patch("/users/ben", {"locked": True})
    engine.move_to("23:30", days=3)
    api.delete("/users/ben")
    engine.move_to("10:00", days=4)
    assert [on(day) for day in range(3, 9)] == [
        [],
        [("ServiceUser", False, False)],
        [("ServiceAdministrator", True, False), ("ServiceUser", False, False)],
        [("ServiceUser", False, True)],
        [("ServiceUser", True, True)],
        [],
    ]
    api.patch("/users/ada", {"time_zone": "Europe/Berlin"})
    assert on(8) == [("ServiceUser", True, True)]


@pytest.mark.parametrize("path", ["runs", "audit", "reports/due-times", "reports/roles"])
def test_an_export_is_the_same_in_each_format_and_from_page_and_api(engine, api, path, monkeypatch):
    monkeypatch.setattr(exports, "CHUNK", 2)
    Feed(api).start(ical("FREQ=HOURLY"))
    engine.run_until("12:00")
    ida = add_user("ida", Role.AUDITOR)
    her_api, her_pages = Api(ida), signed_in(ida)
    response = her_pages.get(f"/{path}/export/")
    rows = list(csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines()))
    assert response["Tickwell-Audit-Head"] == Entry.objects.get(action="export.download", actor="ida").hash
    items = json.loads(her_api.send("GET", f"/api/v1/{path}/export?format=json", b"")[1])["items"]
    assert len(rows) == len(items) - (path == "audit") >= 2
    for row, item in zip(rows, items, strict=False):
        texts = {name: value for name, value in item.items() if isinstance(value, str)}
        assert (list(row), texts) == (list(item), {name: row[name] for name in texts})
    assert her_pages.get(f"/{path}/export/?format=pdf").status_code == 422


def test_exported_runs_follow_the_filters_and_hold_no_record_value_or_formula(engine, api, pages):
    feed = Feed(api, [{"id": "say", "type": "message", "text": "Salary 90210"}], name="=HYPERLINK(1)")
    feed.submit(), feed.submit(mode="adhoc")
    engine.work()
    Run.objects.update(reason="A number is wrong.", reason_detail="90210 is wrong.")
    assert "runs/export/?trigger=adhoc&amp;format=csv" in pages.get("/runs/?trigger=adhoc").text
    text = pages.get("/runs/export/?trigger=adhoc").getvalue().decode()
    [row] = csv.DictReader(text.splitlines())
    assert (row["trigger"], row["integration_name"], "90210" in text) == ("adhoc", "'=HYPERLINK(1)", False)
    assert Entry.objects.last().changes["trigger"]["after"] == "adhoc"
    assert json.loads(pages.get("/runs/export/?status=failed&format=json").getvalue())["items"] == []
    assert pages.get("/runs/export/?since=soon").status_code == 422


def test_downloading_a_definition_is_recorded(api, pages):
    Feed(api).schedule(ical("FREQ=DAILY"))
    pages.get("/integrations/FEED/export/"), pages.get("/integrations/FEED/schedule/export/")
    assert [entry["changes"]["what"]["after"] for entry in api.get("/audit?action=export")["items"]] == [
        *("schedule", "integration")
    ]
