"""Sending, trying again, and keeping storms short."""

import pytest
from django.db.models import F

from console.db import bulk
from runs.alerts import delivery, sending, wording
from runs.alerts.models import Alert, Episode, Rule
from runs.alerts.watching import ConditionMonitor
from runs.models import Run
from runs.processes import retention
from tests.alerts.conftest import Flaky
from tests.runs.test_races import together
from tests.support.smtp import MailServer
from tests.support.vendors import Teams
from tests.support.web import Answer, WebServer

SLY = "<!channel> **Pay** [x](y)\r\nBcc: eve@example.com"


def failures(numbers):
    """Stores an alert for each of these integrations, as their failing would."""
    rule = Rule.objects.first()
    runs = [Run(pk=n, integration_code=f"F{n}", integration_name=f"Feed {n}", runtime_code="default") for n in numbers]
    bulk.insert([wording.failed(run, 1).alert(rule) for run in runs])


@pytest.fixture
def failed(desk, feed, engine):
    desk.rule()
    run = feed.fail()
    engine.work()
    return run


@pytest.mark.parametrize("url", ["https://tickwell.example.com", ""])
def test_a_lone_failure_is_told_within_seconds_and_once(desk, slack, failed, settings, url):
    settings.PUBLIC_URL = url
    desk.send(after=3)
    desk.send(after=3600)
    text = f"*Feed failed*\nStep “fail” failed. The ledger is closed.\n\nThis is run {failed} in Track Instances."
    assert slack.messages == [text + (url and f"\n<{url}/runs/{failed}/|Open in Tickwell>")]
    assert desk.states() == ["sent"]


def test_every_kind_of_connection_and_users_text_stays_text(desk, api, engine, slack):
    with Teams() as teams, MailServer() as mail, WebServer() as hook:
        hook.on("POST /alerts", {})
        api.put("/connections/teams", teams.connection)
        api.put("/connections/mail", mail.connection)
        api.put("/connections/hook", {"type": "http", "base_url": f"{hook.url}/alerts"})
        for code in ["chat", "teams", "mail", "hook"]:
            desk.rule(connection=code, to="ops@example.com" if code == "mail" else [])
        feed = Flaky(api)
        api.put(feed.path, {"name": SLY, "steps": [{"id": "x", "type": "stop", "outcome": "failed"}]})
        feed.post("activate")
        feed.submit()
        engine.work()
        desk.send()
    assert desk.states() == ["sent"] * 4
    assert slack.messages[0].startswith("*&lt;!channel&gt;")
    assert teams.messages[0].startswith(" ".join(SLY.split()))
    assert (mail.envelopes[0].rcpt_tos, mail.emails[0]["Bcc"]) == (["ops@example.com"], None)
    assert hook.requests[0].json["subject"] == f"{SLY} failed"


def test_a_thousand_failures_together_are_one_message(desk, slack):
    desk.rule()
    for second in range(10):
        failures(range(second * 100 + 1, second * 100 + 101))
        desk.send(after=1)
    desk.send()
    [message] = slack.messages
    assert message.startswith("*1,000 alerts: Failed (1,000)*\nFeed 1 failed.")
    assert message.endswith("And 985 more, which the Alerts page lists.")
    assert set(desk.states()) == {"sent"}


def test_rules_with_one_destination_share_a_message_that_repeats_nothing(desk, api, engine, slack):
    desk.rule()
    for code in ["PAY", "TAX"]:
        Flaky(api, code).fail()
        desk.rule(integration=code)
    engine.work()
    desk.send()
    [message] = slack.messages
    assert (message.count("Pay failed"), message.count("Tax failed"), desk.states()) == (1, 1, ["sent"] * 4)


def test_failing_every_minute_is_one_message_and_then_summaries(desk, feed, engine, slack):
    desk.rule()
    for _ in range(31):
        feed.fail()
        engine.work()
        desk.send()
        desk.wait(57)
    assert [message.split("\n")[0] for message in slack.messages] == [
        "*Feed failed*",
        "*15 alerts: Feed failed 16 times in a row*",
        "*15 alerts: Feed failed 31 times in a row*",
    ]


def test_news_does_not_wait_behind_a_storm(desk, api, engine, slack):
    desk.rule()
    failures(range(1001, 1101))
    desk.send()
    for _ in range(2):
        failures(range(1001, 1101))
        Alert.objects.filter(state="waiting").update(run_id=F("id") + 5000)
        desk.send()
    assert (len(slack.messages), desk.states()[-1]) == (1, "held")
    Flaky(api, "PAY").fail()
    engine.work()
    desk.send()
    assert "Pay failed" in slack.messages[1]


def test_a_steady_stream_of_news_is_slowed_and_none_is_lost(desk, slack):
    desk.rule()
    for number in range(1, 61):
        failures([number])
        desk.send(after=10)
    desk.send(after=300)
    assert (len(slack.messages), set(desk.states())) == (6, {"sent"})


def test_a_failed_send_shows_its_cause_and_is_tried_again_ever_more_slowly(desk, slack, failed, pages):
    slack.on("*", *[Answer("oops", 500)] * 3, None)
    tries = []
    for seconds in [3, 9, 1, 19, 1, 39]:
        desk.send(after=seconds)
        tries.append(len(slack.requests))
    assert tries == [1, 1, 2, 2, 3, 3]
    page = pages.get("/alerts/").text
    assert "Slack answered 500" in page
    assert "Trying again" in page
    assert slack.PATH not in page
    assert "did not send it again" not in page
    desk.send(after=1)
    assert (desk.states(), len(slack.messages)) == (["sent"], 1)
    assert "answered 500" not in pages.get("/alerts/").text


def test_a_long_wait_that_is_asked_for_is_kept_without_sleeping(desk, slack, failed):
    slack.on("*", Answer(status=429, headers={"Retry-After": "120"}), None)
    desk.send()
    desk.send(after=119)
    assert desk.states() == ["retrying"]
    desk.send(after=1)
    assert desk.states() == ["sent"]


def test_a_server_that_never_answers_is_cut_off(desk, slack, failed, monkeypatch):
    monkeypatch.setattr(sending, "SECONDS", 0.2)
    slack.on("*", Answer(delay=30))
    desk.send()
    assert "did not answer" in desk.alerts()[0]["outcome"]


def test_it_is_given_up_after_days_of_trying(desk, slack, failed):
    slack.on("*", Answer("no_service", 404))
    desk.send(after=4 * 86400)  # Tickwell was off, which is no reason to give up
    assert desk.states() == ["retrying"]
    for _ in range(9):
        desk.send(after=900)
    [alert] = desk.alerts()
    assert (alert["state"], "no longer exists" in alert["outcome"]) == ("not_sent", True)


def test_what_a_dead_scheduler_had_claimed_is_sent_by_another(desk, slack, failed):
    desk.wait(3)
    assert delivery._claim(*delivery.due())
    desk.send(after=60)
    assert slack.messages == []
    desk.send(after=30)
    assert len(slack.messages) == 1


@pytest.mark.django_db(transaction=True)
def test_several_schedulers_double_nothing(desk, slack, feed, engine):
    desk.rule("too_long")
    feed.succeed()
    engine.claim()
    engine.move_to("10:00")
    together(*[ConditionMonitor().look for _ in range(4)])
    desk.wait(3)
    [destination] = delivery.due()
    together(*[lambda: delivery.deliver(destination)] * 4)
    assert (desk.states(), len(slack.messages)) == (["sent"], 1)


def test_old_alerts_are_pruned_unless_they_are_still_to_be_sent(desk, api, feed, failed):
    desk.send()
    failures([2])
    desk.wait(31 * 86400)
    failures([3])
    feed.post("deactivate")
    api.delete(feed.path)
    assert Episode.objects.exists()
    list(retention.prune())
    assert (desk.subjects(), Episode.objects.exists()) == (["Feed 2 failed", "Feed 3 failed"], False)
