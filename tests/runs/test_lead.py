"""A run is made ready just before its due time. It begins no sooner, and nothing is skipped on a guess."""

import time

import pytest

from runs.models import Run
from runs.scheduler.loop import Scheduler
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
    assert Scheduler().turn() == pytest.approx(0.05)
    engine.move_to("08:59:59.8")
    assert Scheduler().turn() > 0
