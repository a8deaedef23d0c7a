"""The newest message tells how things stand."""

import pytest

from console.accounts.roles import Role
from tests.alerts.test_endings import play
from tests.support.clients import add_user
from tests.support.feeds import Feed, ical
from tests.support.smtp import MailServer
from tests.support.web import Answer, WebServer

POST = {"id": "pay", "type": "http", "connection": "bank", "method": "POST", "path": "/pay"}


def subjects(slack):
    return [message.split("\n")[0].strip("*") for message in slack.messages]


def test_failing_again_after_a_recovery_is_news_and_a_waiting_alert_says_why(desk, feed, engine, slack, pages):
    desk.rule("failed", "recovered")
    for outcome in "x.xx":
        play(feed, engine, outcome)
        desk.send()
    assert subjects(slack) == ["Feed failed", "Feed has recovered", "Feed failed"]
    held = desk.alerts()[-1]
    assert ("summary" in held["waits_because"], held["waits_until"]) == (True, "2027-01-04T08:15:09Z")

    for outcome in ".x":
        play(feed, engine, outcome)
        desk.send()
    assert subjects(slack)[3:] == ["2 alerts: Feed has recovered"]
    assert "alerts wait until 4 Jan 2027 at 08:05 UTC" in slack.messages[3]
    assert desk.alerts()[-1]["waits_until"] == "2027-01-04T08:00:45Z"
    assert "4 messages went to the same place" in pages.get("/alerts/").text
    desk.send(after=30)
    assert subjects(slack)[4:] == ["Feed failed"]

    play(feed, engine, ".")
    desk.wait(600)
    assert "no scheduler" in desk.alerts()[-1]["waits_because"]


def test_a_recovery_that_was_overtaken_is_not_told(desk, feed, engine, slack):
    desk.rule("failed", "recovered")
    play(feed, engine, "x.x")
    desk.send()
    assert (subjects(slack), "recovered" in slack.messages[0]) == (["3 alerts: Feed failed"], False)


def test_ad_hoc_runs_do_not_recover_while_the_sequence_fails(desk, feed, engine):
    desk.rule("recovered")
    play(feed, engine, "x")
    play(feed, engine, "x.", mode="adhoc")
    assert desk.subjects() == []


@pytest.mark.parametrize("failed_as", ["schedule", "adhoc"])
@pytest.mark.parametrize("mode", ["schedule", "adhoc"])
def test_a_resubmit_of_either_kind_ends_the_failure_that_it_makes_good(desk, api, engine, failed_as, mode):
    desk.rule("recovered")
    with WebServer() as bank:
        bank.on("POST /pay", Answer(status=400), Answer(status=400), {})
        api.put("/connections/bank", {"type": "http", "base_url": bank.url})
        run = Feed(api, [POST]).submit(mode=failed_as)
        for recoveries in [[], ["Feed has recovered"]]:
            engine.work()
            assert api.get("/dashboard")["attention"]
            api.post(f"/runs/{run}/resubmit", {"mode": mode})
            engine.work()
            assert desk.subjects() == recoveries
    assert api.get("/dashboard")["attention"] == []


def test_an_ad_hoc_resubmit_of_an_older_failure_leaves_the_latest(desk, api, engine):
    desk.rule("recovered")
    with WebServer() as bank:
        bank.on("POST /pay", Answer(status=400), Answer(status=400), {})
        api.put("/connections/bank", {"type": "http", "base_url": bank.url})
        feed = Feed(api, [POST])
        older, _ = feed.submit(), feed.submit()
        engine.work()
        api.post(f"/runs/{older}/resubmit", {"mode": "adhoc"})
        engine.work()
    assert (desk.subjects(), [group["kind"] for group in api.get("/dashboard")["attention"]]) == ([], ["failing"])


@pytest.mark.parametrize("taken", ["role", "grant"])
def test_a_default_rule_and_the_dashboard_tell_of_lost_access_before_a_run_is_lost(desk, api, taken):
    add_user("ben", Role.USER)
    bank = {"type": "http", "name": "The bank", "base_url": "http://127.0.0.1:1"}
    api.put("/connections/bank", bank | {"granted_to": {"users": ["ben"]}})
    rule = api.post("/alert-rules", {"name": "Ops", "connection": "chat"})
    assert {"skipped", "user_locked"} <= set(rule["conditions"])
    Feed(api, [POST]).start(ical("FREQ=DAILY;BYHOUR=9"), run_as="ben")
    assert desk.look() == []
    if taken == "role":
        api.patch("/users/ben", {"roles": ["ServiceViewer"]})
    else:
        api.put("/connections/bank", bank | {"granted_to": {"users": []}})
    [blocked] = api.get("/dashboard")["attention"]
    assert (blocked["kind"], desk.look()) == ("blocked", ["Feed can't run"])
    assert {"role": "no role", "grant": "“The bank”"}[taken] in blocked["first"][0]["text"]


def test_an_alert_that_misses_a_recipient_is_not_sent_again_and_the_dashboard_says_so(desk, api, feed, engine):
    with MailServer() as mail:
        api.put("/connections/mail", mail.connection)
        rule = desk.rule(connection="mail", to=["ops@example.com", "gone@refused.example"])
        play(feed, engine, "x.")
        desk.send()
        desk.send(after=3600)
        assert (desk.states(), len(mail.emails)) == (["sent"], 1)
        assert not api.post(f"/alert-rules/{rule['id']}/test")["ok"]
    [group] = api.get("/dashboard")["attention"]
    assert (group["kind"], "1 of 2 recipients" in group["first"][0]["text"]) == ("alerts", True)
    desk.change(rule, to=["ops@example.com"])
    assert api.get("/dashboard")["attention"] == []
