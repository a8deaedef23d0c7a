import logging

import pytest

from console.flows.errors import StepError
from console.flows.messages import Notification
from tests.connectors.http.conftest import Bench, configured
from tests.support.vendors import Slack, Teams
from tests.support.web import HANG_UP, Answer


@pytest.fixture(params=[Slack, Teams])
def chat(request):
    with request.param() as chat:
        yield chat


def test_values_stay_text_in_slack_and_the_author_s_markup_works():
    with Slack() as slack:
        bench = Bench(slack.connection, "notify")
        fields = {"subject": "{{ given.first.name }}", "text": "<!here> *New:* {{ given.first.name }}"}
        assert bench.run([{"name": "<!channel> & co"}], **fields).outcome.summary == "Sent 1 message"
        assert slack.messages == ["*&lt;!channel&gt; &amp; co*\n<!here> *New:* &lt;!channel&gt; &amp; co"]
        assert bench.control.writes == 1


def test_a_table_follows_the_text_as_lines():
    with Slack() as slack:
        Bench(slack.connection, "notify").run([{"name": "<!here>", "pay": 5}], text="New:", table="given")
        assert slack.messages == ["New:\n\nname | pay\n&lt;!here&gt; | 5"]


def test_a_message_has_a_line_for_each_record_and_says_how_many_are_left_out(monkeypatch):
    monkeypatch.setattr("console.flows.steps.notify.MAX_LINES", 2)
    rows = [{"name": "<!here>", "pay": "1234.5"}, {"name": "Bolt", "pay": "7.7"}, {"name": "Cole", "pay": "1"}]
    fields = {"lines_from": "given", "line": '*{{ row.name }}* {{= TEXT([Pay], "#,##0.00") }}'}
    with Slack() as slack:
        Bench(slack.connection, "notify").run(rows, text="Due:\n", **fields)
        failure = Bench(slack.connection, "notify").failure([rows[0], {"name": "Bolt", "pay": "1,50"}], **fields)
        assert slack.messages == ["Due:\n*&lt;!here&gt;* 1,234.50\n*Bolt* 7.70\nNot shown: 1 more record."]
    assert "Record 2" in failure.message


def test_values_stay_text_in_teams():
    with Teams() as teams:
        rows = [{"name": "[Pay](https://example.com) <at>All</at>\n{{DATE(2027-01-01T00:00:00Z)}}"}]
        Bench(teams.connection, "notify").run(rows, subject="News", text="{{ given.first.name }}")
        assert {block["type"] for block in teams.cards[0]["body"]} == {"RichTextBlock"}
        assert teams.messages[0].replace("\u2060", "") == f"News\n{rows[0]['name']}"
        assert "{{" not in teams.messages[0]


def test_a_message_is_sent_outside_any_flow(server):
    message = Notification("<!channel> failed", subject="Payroll", link="https://tickwell.example/runs/1?a=1&b=2")
    server.on("POST /hook", {})
    with Slack() as slack, Teams() as teams:
        for document in slack.connection, teams.connection, {"type": "http", "base_url": f"{server.url}/hook"}:
            with configured(document).open() as messenger:
                assert messenger.send(message).summary.startswith("Sent a message to ")
    link = "<https://tickwell.example/runs/1?a=1&amp;b=2|Open in Tickwell>"
    assert slack.messages == [f"*Payroll*\n&lt;!channel&gt; failed\n{link}"]
    assert teams.cards[0]["actions"][0]["url"] == message.link
    assert server.requests[0].json == {"subject": "Payroll", "text": message.text, "link": message.link}


def test_a_long_message_comes_in_parts_and_loses_nothing(chat):
    rows = [{"name": f"Société_{number}"} for number in range(6000)]
    bench = Bench(chat.connection, "notify")
    bench.run([{"names": ", ".join(row["name"] for row in rows)}], text="{{ given.first.names }}")
    assert "".join(chat.messages).split(", ") == [row["name"] for row in rows]
    assert f"in {len(chat.messages)} parts" in bench.report.message


def test_an_endless_message_is_refused_whole(chat, monkeypatch):
    monkeypatch.setattr("console.connectors.chat.driver.MAX_PARTS", 3)
    failure = Bench(chat.connection, "notify").failure([{"text": "x" * 150_000}], text="{{ given.first.text }}")
    assert "more than 3 posts" in failure.message
    assert not chat.messages


def test_a_long_subject_loses_nothing(chat):
    Bench(chat.connection, "notify").run(subject="x" * 300 + " end", text="Hello")
    assert chat.messages[0].split()[-2:] == ["end", "Hello"]


def test_a_busy_webhook_is_waited_for(chat):
    chat.on("*", Answer(status=429, headers={"Retry-After": "3"}), None)
    bench = Bench(chat.connection, "notify")
    bench.run(text="Hello")
    assert (chat.messages, bench.control.slept) == (["Hello"], [3])


@pytest.mark.parametrize("status", [302, 404, 429, 500])
def test_the_address_is_in_no_message_or_log(chat, caplog, status):
    caplog.set_level(logging.DEBUG)
    chat.on("*", lambda sent: Answer(f"{sent.target} {sent.query}", status, {"Location": f"/x{sent.target}"}))
    bench = Bench(chat.connection, "notify")
    assert str(status) in bench.failure(text="Hello").message
    assert "standIn" not in bench.everything_said + caplog.text


def test_a_message_that_may_have_arrived_is_not_sent_again(chat):
    chat.on("*", HANG_UP, None)
    assert "outcome is unknown" in Bench(chat.connection, "notify").failure(text="Hello").message
    assert len(chat.requests) == 1


def test_an_attachment_is_refused_rather_than_dropped(chat):
    failure = Bench(chat.connection, "notify").failure(text="Hello", attach={"from": "given", "name": "a.csv"})
    assert "takes no attachments" in failure.message
    assert not chat.requests


def test_test_posts_a_message_or_says_what_is_wrong(chat):
    assert "test message" in configured(chat.connection).test().message
    assert chat.messages == [f"This is a test of the connection “{type(chat).__name__}” in Tickwell."]
    with pytest.raises(StepError, match=r"Make a new webhook|Copy the workflow's whole address"):
        configured(chat.connection, webhook_url=chat.connection["webhook_url"][:-1]).test()
