"""A run is made ready just before its due time. It begins no sooner, and nothing is skipped on a guess."""

import time

import pytest
from django.utils import timezone

from console.accounts.roles import Role
from runs.models import Run
from runs.runtimes.models import Hold
from runs.scheduler.loop import Scheduler
from tests.support.clients import add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical

EVERY_MINUTE = ical("FREQ=MINUTELY")
DAILY_AT_NINE = ical("FREQ=DAILY;BYHOUR=9")


@pytest.fixture
def feed(engine, api):
    return Feed(api)


@pytest.fixture
def waits(engine, monkeypatch):
    """Sleeping moves the clock."""
    seconds = []

    def sleep(length):
        seconds.extend([length] if length else [])
        engine.traveller.shift(length)

    monkeypatch.setattr(time, "sleep", sleep)
    return seconds


def test_a_run_is_claimed_ahead_and_begins_at_its_due_time(engine, feed, waits):
    feed.start(DAILY_AT_NINE)
    engine.look("08:59:59.7")
    assert feed.history() == []

    engine.look("08:59:59.8")
    job = engine.claim()
    assert (job.run.started_at, job.run.seconds) == (at("09:00"), 0)
    engine.finish(job)

    run = Run.objects.get()
    assert waits == [pytest.approx(0.2)]
    assert (run.status, run.due_at, run.started_at) == ("succeeded", at("09:00"), at("09:00"))


def test_a_slot_that_wakes_late_records_when_it_really_began(engine, feed, waits):
    feed.start(DAILY_AT_NINE)
    engine.look("08:59:59.8")
    job = engine.claim()
    engine.move_to("09:00:03")
    engine.finish(job)
    assert (Run.objects.get().started_at, waits) == (at("09:00:03"), [])


def test_a_run_that_ends_at_the_last_moment_causes_no_skip(engine, feed):
    feed.start(EVERY_MINUTE | {"overlap": "skip"})
    engine.look()
    first = engine.claim()
    engine.look("08:00:59.8")
    engine.finish(first)
    engine.run_until("08:01")
    assert feed.history() == ["08:00 succeeded", "08:01 succeeded"]


def test_a_pause_that_ends_at_the_last_moment_causes_no_skip(engine, feed):
    feed.start(DAILY_AT_NINE)
    feed.post("schedule/pause")
    engine.look("08:59:59.8")
    feed.post("schedule/resume")
    engine.run_until("09:00")
    assert feed.history() == ["09:00 succeeded"]


def test_a_change_that_comes_too_late_takes_effect_after_the_due_time(engine, feed, waits):
    feed.start(DAILY_AT_NINE)
    engine.look("08:59:59.8")
    feed.post("schedule/pause")
    engine.work()
    revision = Run.objects.get().deployment.schedule.revision
    assert (revision.state, revision.at, revision.since) == ("paused", at("09:00"), at("09:00:01"))
    assert feed.history() == ["09:00 succeeded"]


CHANGES = {
    "pause": lambda feed: feed.post("schedule/pause"),
    "restart": lambda feed: (feed.post("schedule/stop"), feed.post("schedule/start")),
    "edit": lambda feed: feed.schedule(ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0,1")),
    "skip": lambda feed: feed.post("schedule/skip", {"due_at": at("09:00").isoformat()}, status=409),
    "pause all": lambda feed: feed.api.post("/runtimes/default/pause", {"reason": "Now", "until": "2027-01-04T09:01Z"}),
    "calendar": lambda feed: feed.api.put("/calendars/office", {"closed": ["2027-01-04"]}),
    "zone": lambda feed: feed.api.put("/runtimes/default", {"name": "Default", "time_zone": "Asia/Tokyo"}),
    "deactivate": lambda feed: feed.post("deactivate"),
    "lock": lambda feed: feed.api.patch("/users/ben", {"locked": True}),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_claimed", [False, True])
def test_no_change_at_the_last_moment_loses_or_doubles_a_due_time(engine, api, feed, waits, change, is_claimed):
    add_user("ben", Role.USER)
    api.put("/calendars/office", {})
    feed.start(DAILY_AT_NINE | {"calendar": "office", "time_zone": "runtime"}, run_as="ben")
    engine.look("08:59:59.8")
    job = is_claimed and engine.claim()
    CHANGES[change](feed)
    if job:
        engine.finish(job)
    engine.work()
    engine.run_until("09:05")

    run, report = Run.objects.get(due_at=at("09:00")), api.get("/reports/due-times")
    stopped = {"restart": "aborted", "deactivate": "aborted", "lock": "skipped"}
    assert run.status == ("succeeded" if job else stopped.get(change, "succeeded"))
    assert run.started_at is None or run.started_at >= run.due_at
    assert (report["flagged"], report["totals"][0]["due"]) == ([], 2 if change == "edit" else 1)


def test_pause_all_covers_no_time_that_was_made_ready(engine, api, feed, waits):
    feed.start(DAILY_AT_NINE)
    engine.look("08:59:59.8")
    job = engine.claim()
    api.post("/runtimes/default/pause", {"reason": "Now"})
    assert job.run.started_at <= Hold.objects.get().since == timezone.now()


def test_a_worker_whose_clock_is_far_behind_does_not_wait_for_it(engine, feed, waits):
    feed.start(DAILY_AT_NINE)
    engine.look("09:00")
    engine.move_to("08:50")
    engine.work()
    assert (feed.history(), waits) == (["09:00 succeeded"], [])


def test_the_scheduler_wakes_in_time_and_does_not_spin_on_what_must_wait(engine, feed):
    feed.start(DAILY_AT_NINE)
    feed.post("schedule/pause")
    engine.move_to("08:59:59.7")
    assert Scheduler().tick() == pytest.approx(0.05)
    engine.move_to("08:59:59.8")
    assert Scheduler().tick() > 0
