"""Lasting conditions alert once, and again only after they have cleared."""

import pytest
from django.db.models.functions import Now

from console.accounts.roles import Role
from console.runtimes import Runtime
from runs.alerts.watching import ConditionMonitor
from runs.models import Worker
from tests.alerts.conftest import Flaky
from tests.support.clients import add_user
from tests.support.feeds import ical

NINE = "FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0"


def test_running_too_long_by_each_rules_own_measure(desk, feed, engine):
    desk.rule("too_long", running_minutes=30)
    desk.rule("too_long", running_minutes=60)
    feed.succeed()
    job = engine.claim()
    assert [len(desk.look(clock)) for clock in ["08:29", "08:30", "08:59", "09:00", "12:00"]] == [0, 1, 1, 2, 2]
    engine.finish(job)
    assert desk.look("13:00") == ["Feed is running too long"] * 2


def test_a_late_run_alerts_once_from_due_time_to_end(desk, feed, engine):
    desk.rule("late", late_minutes=5)
    feed.start(ical(NINE))
    assert desk.look("09:04") == []
    assert desk.look("09:05") == ["Feed did not start on time"]  # though no scheduler has taken it up
    engine.look()
    desk.look("09:06")
    job = engine.claim()
    desk.look("09:07")
    engine.finish(job)
    assert len(desk.look("09:08")) == 1
    engine.look("09:00", days=1)
    assert len(desk.look("09:05", days=1)) == 2


def test_a_long_run_that_started_on_time_is_not_late(desk, feed, engine):
    desk.rule("late")
    feed.start(ical(NINE))
    engine.look("09:00")
    engine.claim()
    assert desk.look("12:00") == []


def test_a_locked_or_deleted_run_as_user_is_told_before_any_run_is_due(desk, api, feed):
    add_user("ben", Role.USER)
    desk.rule("user_locked")
    feed.start(ical(NINE), run_as="ben")
    for locked, count in [(False, 0), (True, 1), (True, 1), (False, 1)]:
        api.patch("/users/ben", {"locked": locked})
        assert len(desk.look()) == count
    api.delete("/users/ben")
    desk.look()
    assert [alert["text"].split(".")[0] for alert in desk.alerts()] == [
        "The run-as user ben is locked",
        "The run-as user ben was deleted",
    ]


@pytest.mark.parametrize("schedule", [ical(NINE, until="2027-01-20"), ical(f"{NINE};COUNT=17")])
def test_a_schedule_about_to_end(desk, feed, schedule):
    desk.rule("ending", ending_days=7)
    feed.start(schedule)
    assert desk.look("08:59", days=9) == []
    assert desk.look("09:00", days=9) == ["The schedule of Feed is about to end"]
    assert "20 Jan 2027 at 09:00 UTC" in desk.alerts()[0]["text"]
    feed.post("schedule/pause")
    desk.look()
    feed.post("schedule/resume")
    assert len(desk.look()) == 1
    feed.schedule(ical(NINE, until="2029-01-20"))
    assert len(desk.look()) == 1
    assert len(desk.look("09:00", days=745)) == 2


def test_an_endless_schedule_and_a_single_run_are_not_about_to_end(desk, api, feed):
    desk.rule("ending")
    feed.start(ical(NINE))
    Flaky(api, "ONCE").start({"from": "2027-01-05 09:00", "rules": [{"kind": "once"}]})
    assert desk.look() == []


def test_a_runtime_without_workers(desk, api, feed):
    Flaky(api, "IDLE").post("deactivate")
    desk.rule("no_workers")
    desk.rule("no_workers", integration="IDLE")
    feed.start(ical(NINE))
    assert desk.look("08:00") == desk.look("08:00:20") == []  # as when one is being restarted
    assert desk.look("08:01") == ["Tickwell has no workers"]
    desk.watcher = ConditionMonitor()  # a scheduler that has just started
    desk.look("08:02")
    assert len(desk.look("08:03")) == 1
    worker = Worker.objects.create(name="one", runtime=Runtime.objects.get(), slots=1, heartbeat_at=Now())
    desk.look("08:04")
    worker.delete()
    desk.look("08:05")
    assert len(desk.look("08:06")) == 2


def test_a_label_is_followed_as_it_changes(desk, api, feed, engine):
    Flaky(api, "OTHER")
    api.put("/integrations/OTHER/labels", {"labels": ["Finance"]})
    desk.rule("too_long", label="Finance")
    feed.succeed()
    engine.claim()
    assert desk.look("10:00") == []
    api.put("/integrations/FEED/labels", {"labels": ["Finance"]})
    assert desk.look() == ["Feed is running too long"]
