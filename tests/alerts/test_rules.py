"""Rules, through the API and the pages."""

from importlib import import_module

import pytest
from django.apps import apps

from console.accounts.roles import Role
from tests.audit.conftest import faults
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.web import Answer

MAIL = {"type": "smtp", "host": "127.0.0.1", "sender": "tickwell@example.com"}


def test_each_change_is_audited(desk, api, slack):
    rule = desk.rule("recovered", "failed", "failed")
    path = f"/alert-rules/{rule['id']}"
    assert rule["conditions"] == ["failed", "recovered"]
    assert api.get("/alert-rules")["items"] == [api.get(path)] == [desk.change(rule)]
    desk.change(rule, failures_in_a_row=3)
    assert api.post(f"{path}/test") == {"ok": True, "message": "Sent a message to Slack."}
    assert "ada sent this to test the alert rule “Ops”" in slack.messages[0]
    api.delete(path)
    api.get(path, status=404)
    entries = api.get("/audit?limit=4")["items"][::-1]
    assert [entry["action"] for entry in entries] == [
        f"alert_rule.{verb}" for verb in ["add", "edit", "test", "delete"]
    ]
    assert entries[1]["changes"] == {"failures_in_a_row": {"before": 1, "after": 3}}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"integration": "NONE"}, "integration"),
        ({"label": "None"}, "label"),
        ({"integration": "FEED", "label": "x"}, "label"),
        ({"conditions": []}, "conditions"),
        ({"conditions": ["broken"]}, "conditions.0"),
        ({"failures_in_a_row": 0}, "failures_in_a_row"),
        ({"connection": "none"}, "connection"),
        ({"connection": "files"}, "connection"),
        ({"to": ["ops@example.com"]}, "to"),
        ({"connection": "mail"}, "to"),
        ({"connection": "mail", "to": "ops"}, "to"),
    ],
)
def test_a_fault_is_named(desk, api, tmp_path, fields, field):
    api.put("/connections/mail", MAIL)
    api.put("/connections/files", {"type": "folder", "path": str(tmp_path)})
    assert [error["field"] for error in desk.rule(status=422, **fields)["errors"]] == [field]


def test_a_builder_needs_the_use_of_the_connection(desk, api, slack):
    rule, ben = desk.rule(), add_user("ben", Role.DEVELOPER)
    his, path = Api(ben), f"/alert-rules/{rule['id']}"
    api.put("/connections/his", slack.connection | {"granted_to": {"users": ["ben"]}})
    assert his.get(path) == rule
    his.post("/alert-rules", rule, status=403)
    his.put(path, rule | {"connection": "his"}, status=403)
    his.post(f"{path}/test", status=403)
    his.delete(path, status=403)
    assert "Send a test" not in signed_in(ben).get("/alerts/rules/").text
    his.post("/alert-rules", rule | {"connection": "his"})
    assert signed_in(ben).get("/alerts/rules/").text.count("Send a test") == 1


def test_a_connection_in_use_stays(desk, api, pages):
    rule = desk.rule()
    assert "“Ops”" in api.delete("/connections/chat", status=409)["detail"]
    assert "while an alert rule uses it" in pages.post("/connections/chat/delete/", headers=HTMX).text
    api.put("/connections/chat", MAIL, status=409)
    api.delete(f"/alert-rules/{rule['id']}")
    api.delete("/connections/chat")


def test_deleting_an_integration_removes_its_rules(desk, api, feed, engine):
    general, _ = desk.rule(), desk.rule(integration="FEED")
    feed.fail()
    engine.work()
    feed.post("deactivate")
    api.delete(feed.path)
    assert api.get("/alert-rules")["items"] == [general]
    assert [alert["rule"] for alert in desk.alerts()] == [general["id"]]


def test_turning_a_rule_off_drops_what_it_has_not_sent(desk, feed, engine, slack):
    rule = desk.rule()
    feed.fail()
    engine.work()
    desk.change(rule, enabled=False)
    desk.send()
    assert (desk.states(), slack.messages) == (["not_sent"], [])


def test_an_upgrade_adds_the_clock_to_rules_that_watch_for_workers_and_still_verifies(desk, api):
    desk.rule("failed", "no_workers")
    desk.rule("failed", name="Payroll")
    import_module("runs.alerts.migrations.0004_clock_in_rules").add_clock(apps, None)
    rules = {rule["name"]: rule["conditions"] for rule in api.get("/alert-rules")["items"]}
    assert rules == {"Ops": ["failed", "no_workers", "clock"], "Payroll": ["failed"]}
    assert api.get("/audit/verify")["faults"] == faults() == []


def test_an_upgrade_adds_deadlines_and_approval_to_rules_about_runs_and_still_verifies(desk, api):
    for condition in ("failed", "late", "ending"):
        desk.rule(condition, name=condition)
    import_module("runs.alerts.migrations.0008_deadlines_and_approval_in_rules").add_conditions(apps, None)
    rules = {rule["name"]: rule["conditions"][1:] for rule in api.get("/alert-rules")["items"]}
    deadlines = ["deadline_at_risk", "deadline_missed"]
    assert rules == {"failed": [*deadlines, "approval"], "late": deadlines, "ending": []}
    assert api.get("/audit/verify")["faults"] == faults() == []


def test_a_test_that_passes_brings_the_next_try_forward(desk, api, feed, engine, slack):
    path = f"/alert-rules/{desk.rule()['id']}/test"
    slack.on("*", Answer("no_service", 404), Answer("no_service", 404), None)
    feed.fail()
    engine.work()
    desk.send()
    assert "Make a new webhook" in api.post(path)["message"]
    assert api.post(path)["ok"]
    desk.send(after=0)
    assert desk.states() == ["sent"]


def test_the_form_saves_what_was_typed_and_reopens_with_it(desk, api, feed, pages):
    api.put("/connections/mail", MAIL)
    typed = {"name": "Pay", "scope": "integration:FEED", "conditions": ["late"], "connection": "mail", "enabled": "on"}
    typed["to"] = "Tom <tom@example.com>; ann@example.com, TOM@example.com,"
    assert "at least 1" in pages.post("/alerts/rules/new/", typed | {"late_minutes": 0}, headers=HTMX).text
    pages.post("/alerts/rules/new/", typed | {"late_minutes": 25}, headers=HTMX)
    [rule] = api.get("/alert-rules")["items"]
    assert (rule["integration"], rule["late_minutes"], len(rule["to"])) == ("FEED", 25, 2)
    assert 'value="integration:FEED" selected' in pages.get(f"/alerts/rules/{rule['id']}/").text
    pages.post(f"/alerts/rules/{rule['id']}/", typed | {"connection": "chat", "scope": ""}, headers=HTMX)
    [rule] = api.get("/alert-rules")["items"]
    assert (rule["integration"], rule["connection"], rule["to"]) == (None, "chat", [])
