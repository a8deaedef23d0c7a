from datetime import timedelta

import pytest
from django.db.models import F

from console.accounts.roles import Role
from runs.models import Worker
from runs.runtimes import health
from runs.runtimes.heartbeat import HeartbeatSender
from runs.runtimes.models import Heartbeat
from runs.scheduler.loop import Scheduler
from tests.support.clients import add_user, signed_in
from tests.support.feeds import Feed


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(health, "_started_at", -1e9)


def fall_silent(model):
    model.objects.update(heartbeat_at=F("heartbeat_at") - timedelta(minutes=2))


def unserved():
    return [(fault.runtime.code, fault.queued, fault.has_workers) for fault in health.check().unserved]


def test_nothing_is_missed_just_after_starting(api, engine):
    Feed(api).submit()
    engine.move_to("09:00")
    assert (health.check().scheduler_is_silent, unserved()) == (False, [])


def test_pages_warn_while_no_scheduler_is_heard(settled, api, pages):
    assert "The scheduler is silent" in pages.get("/users/").text
    Scheduler().tick()
    assert "is silent" not in pages.get("/users/").text
    fall_silent(Heartbeat)
    assert "The scheduler is silent since" in pages.get("/users/").text
    assert api.get("/health")["scheduler_is_silent"]
    Scheduler().tick()
    assert [scheduler["alive"] for scheduler in api.get("/health")["schedulers"]] == [True]


def test_a_scheduler_writes_only_every_few_seconds(engine, django_assert_num_queries):
    heartbeat = HeartbeatSender()
    heartbeat.beat()
    engine.move_to("08:00:04")
    with django_assert_num_queries(0):
        heartbeat.beat()


def test_pages_warn_of_queued_runs_whose_worker_is_gone(settled, api, engine):
    viewer = signed_in(add_user("vic", Role.VIEWER))
    engine.work()
    fall_silent(Worker)
    assert unserved() == []
    Feed(api).submit()
    assert unserved() == []  # a worker may be restarting
    engine.move_to("08:01")
    assert unserved() == [("default", 1, False)]
    text = viewer.get("/integrations/").text
    assert "1 queued run has no worker" in text
    assert "runtime" not in text.lower()
    api.post("/runtimes/default/pause", {"reason": "New machines"})
    assert unserved() == []


def test_a_worker_that_is_alive_but_takes_nothing(api, engine):
    heartbeat = HeartbeatSender()
    engine.work()
    Feed(api).submit()
    for clock, faults in [("08:00", []), ("08:00:20", []), ("08:00:40", [("default", 1, True)])]:
        engine.move_to(clock)
        heartbeat.beat()
        assert unserved() == faults
    engine.work()
    assert unserved() == []


def test_a_long_queue_is_no_fault_while_it_moves_or_every_slot_is_busy(api, engine):
    feed, heartbeat = Feed(api), HeartbeatSender()
    for _ in range(6):
        feed.submit(mode="adhoc")
    for minute in range(1, 8):
        if minute <= engine.writer.slots:
            engine.claim()
        engine.move_to(f"08:{minute}")
        heartbeat.beat()
        assert unserved() == []
    [load] = api.get("/health")["runtimes"]
    assert (load["slots"], load["busy"], load["queued"], load["workers"][0]["busy"]) == (4, 4, 2, 4)


def test_pages_share_one_check(db, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(health, "CACHE_SECONDS", 60)
    with django_assert_num_queries(7):
        assert health.recent() is health.recent()
