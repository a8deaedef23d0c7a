"""Alerts about runs that end."""

import os

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from runs.alerts import run_events
from runs.lifecycle import leases, status
from runs.models import Run, Worker
from tests.alerts.conftest import Flaky
from tests.support.feeds import Feed, ical

MINUTELY = ical("FREQ=MINUTELY;BYSECOND=30")


def play(feed, engine, outcomes, **body):
    for outcome in outcomes:
        (feed.fail if outcome == "x" else feed.succeed)(**body)
        engine.work()


def test_a_failure_says_why_and_names_its_run(desk, feed, engine):
    rule = desk.rule()
    run = feed.fail()
    engine.work()
    [alert] = desk.alerts()
    assert (alert["rule"], alert["run"], alert["integration"], alert["state"]) == (rule["id"], run, "FEED", "waiting")
    assert (alert["subject"], alert["text"]) == ("Feed failed", "Step “fail” failed. The ledger is closed.")


def test_only_enough_failures_in_a_row_alert_and_only_they_recover(desk, feed, engine):
    desk.rule("failed", "recovered", failures_in_a_row=3)
    play(feed, engine, "xx.xx.")
    assert desk.subjects() == []
    play(feed, engine, "xxxx..")
    assert desk.subjects() == ["Feed failed 3 times in a row", "Feed failed 4 times in a row", "Feed has recovered"]


def test_an_ad_hoc_success_is_no_recovery(desk, feed, engine):
    desk.rule("recovered")
    play(feed, engine, "x")
    play(feed, engine, ".", mode="adhoc")
    assert desk.subjects() == []
    play(feed, engine, ".")
    assert desk.subjects() == ["Feed has recovered"]


def test_an_interruption_alerts_and_recovers(desk, feed, engine):
    desk.rule("interrupted", "recovered")
    feed.succeed()
    engine.claim()
    with transaction.atomic():
        leases.interrupt(Worker.objects.get().pk)
    play(feed, engine, ".")
    assert desk.subjects() == ["Feed was interrupted", "Feed has recovered"]


def test_a_stretch_of_skips_alerts_once_and_a_pause_not_at_all(desk, feed, engine):
    desk.rule("skipped")
    feed.start(MINUTELY | {"overlap": "skip"})
    for clock in ["08:00:30", "08:01:30", "08:02:30", "08:03:30"]:
        engine.look(clock)
    feed.post("schedule/pause")
    engine.look("08:10")
    assert feed.history() == ["08:00 queued", "08:01 skipped overlap x3", "08:04 skipped pause x6"]
    [alert] = desk.alerts()
    assert alert["text"].endswith("had not finished. The run due 4 Jan 2027 at 08:01 UTC did not take place.")


@pytest.mark.parametrize(("on_error", "subject"), [("set_aside", "Feed set 1 record aside"), ("fail", "Feed failed")])
def test_no_record_value_gets_out(desk, api, engine, slack, tmp_path, on_error, subject):
    (tmp_path / "pay.csv").write_text("salary\nconfidential\n100\n")
    api.put("/connections/inbox", {"type": "folder", "path": str(tmp_path)})
    read = {"id": "pay", "type": "read_files", "connection": "inbox", "pattern": "*.csv"}
    os.utime(tmp_path / "pay.csv", (0, 0))
    convert = {"id": "rows", "type": "map", "from": "pay", "fields": {"n": "{{ row.salary | number }}"}}
    desk.rule("failed", "set_aside")
    Feed(api, [read, convert | {"on_error": on_error}]).submit()
    engine.work()
    desk.send()
    assert desk.subjects() == [subject]
    assert "rows" in slack.messages[0]
    assert "confidential" not in repr([desk.alerts(), slack.messages])


def test_a_short_run_that_started_late_is_not_missed(desk, feed, engine):
    desk.rule("late")
    feed.start(ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0"))
    engine.look("11:00")
    engine.work()
    assert [alert["text"] for alert in desk.alerts()] == [
        "It was due 4 Jan 2027 at 09:00 UTC, and started 2 h 0 min later."
    ]


def test_a_rule_is_about_all_or_one_or_a_label(desk, api, engine):
    feeds = [Flaky(api, code) for code in ["PAY", "TAX", "HR"]]
    api.put("/integrations/TAX/labels", {"labels": ["Finance"]})
    rules = [desk.rule(), desk.rule(integration="PAY"), desk.rule(label="finance"), desk.rule(enabled=False)]
    for feed in feeds:
        play(feed, engine, "x")
    told = [[alert["integration"] for alert in desk.alerts(f"rule={rule['id']}")] for rule in rules]
    assert told == [["PAY", "TAX", "HR"], ["PAY"], ["TAX"], []]


def test_with_no_rule_that_cares_a_batch_costs_one_query(desk, api, feed, engine):
    Flaky(api, "OTHER")
    desk.rule(integration="OTHER")
    desk.rule("too_long")
    play(feed, engine, "xx")
    runs = list(Run.objects.all())
    with CaptureQueriesContext(connection) as queries:
        run_events.raise_alerts(runs)
    assert len(queries) == 1


def test_a_fault_in_alerts_does_not_stop_a_run_being_recorded(desk, feed, engine, caplog):
    desk.rule()
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE alerts_alert RENAME TO mislaid")
    play(feed, engine, "x")
    assert feed.history() == ["submit failed"]
    assert "No alerts could be raised" in caplog.text


def test_an_alert_stands_or_falls_with_its_event(desk, feed):
    desk.rule()
    run = Run.objects.get(pk=feed.fail())
    with transaction.atomic():
        status.end([(run, "failed")])
        assert desk.subjects() == ["Feed failed"]
        transaction.set_rollback(True)
    assert desk.subjects() == []
