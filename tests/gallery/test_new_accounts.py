import pytest

from tests.support.vendors import Salesforce, Slack
from tests.support.web import Answer

THURSDAY = 3


@pytest.fixture
def salesforce(api):
    with Salesforce() as server:
        api.put("/connections/salesforce", server.connection)
        yield server


@pytest.fixture
def slack(api, monkeypatch):
    monkeypatch.setattr("console.connectors.slack.declaration.Slack.pause", 0)
    with Slack() as server:
        api.put("/connections/slack", server.connection)
        yield server


@pytest.fixture
def feed(use, salesforce, slack):
    return use("salesforce-to-slack", salesforce="salesforce", slack="slack")


def create(salesforce, name, at="2020-01-01T00:00:00"):
    account = {"Id": f"001{len(salesforce.accounts):015}", "Name": name, "CreatedDate": f"{at}.000+0000"}
    salesforce.accounts.append(account)
    return account


def announcing(*names):
    return "\n".join([f"*New accounts in Salesforce: {len(names)}*", *names])


def test_everything_at_first_and_then_each_hour_with_a_failed_one_made_good(engine, feed, salesforce, slack):
    create(salesforce, "Ancient", "1999-03-08T00:00:00")
    create(salesforce, "Tuesday's", "2027-01-05T12:00:00")
    create(salesforce, "In the failed hour", "2027-01-07T01:30:00")
    create(salesforce, "On the hour", "2027-01-07T02:00:00")
    create(salesforce, "<!channel>", "2027-01-07T02:59:00")
    slack.on("*", None, None, Answer("no_service", 404), None)
    feed.post("schedule/start")
    engine.run_until("04:30", THURSDAY)
    assert feed.history() == [
        "08:00 succeeded",
        "01:00 succeeded",
        "02:00 failed",
        "03:00 succeeded",
        "04:00 succeeded",
    ]
    assert slack.messages == [
        announcing("Ancient"),
        announcing("Tuesday's"),
        announcing("In the failed hour", "On the hour", "&lt;!channel&gt;"),
        announcing(),
    ]


def test_an_account_committed_late_comes_next_time_and_a_renamed_one_does_not(engine, feed, salesforce, slack):
    early = create(salesforce, "Early", "2027-01-04T09:59:59")
    engine.move_to("10:00:02")
    feed.go()
    early["Name"] = "Renamed"
    create(salesforce, "Committed late", "2027-01-04T10:00:00")
    engine.move_to("11:00")
    feed.go()
    assert slack.messages == [announcing("Early"), announcing("Committed late")]


def test_no_accounts_at_all(feed, slack):
    feed.go()
    assert slack.messages == [announcing()]


def test_thousands_of_names_all_arrive(feed, salesforce, slack):
    names = [create(salesforce, f"Northwind Traders {number}")["Name"] for number in range(5000)]
    feed.go()
    assert len(slack.messages) > 1
    assert "".join(slack.messages) == announcing(*names)


def test_more_names_than_slack_takes_are_counted(feed, salesforce, slack):
    for _ in range(10_001):
        create(salesforce, "Northwind")
    feed.go()
    assert slack.messages == ["*New accounts in Salesforce: 10001*\nThat is too many to name here."]
