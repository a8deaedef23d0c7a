"""Faults that other schedulers have shipped, and the promise that every due time is accounted for once."""

import pytest
from django.db import IntegrityError, transaction

from runs.models import Run
from runs.scheduler.loop import Scheduler
from schedules.models import Revision
from tests.support.feeds import Feed, ical

DAILY_AT_NINE = ical("FREQ=DAILY;BYHOUR=9")
EVERY_MINUTE = ical("FREQ=MINUTELY")
EVERY_TEN = ical("FREQ=MINUTELY;INTERVAL=10")


@pytest.fixture
def feed(engine, api):
    return Feed(api)


def test_an_outage_over_a_due_time_gives_one_catch_up_and_keeps_the_phase(engine, feed):
    feed.start({"rules": [{"kind": "simple", "days": {"every": 2}, "at": ["09:00"]}]})
    engine.look("08:55")
    engine.look("09:05")
    engine.work()
    assert feed.history() == ["09:00 succeeded"]
    assert feed.get("future-runs")["items"][0]["due_at"] == "2027-01-06T09:00:00Z"


def test_a_time_noticed_two_seconds_late_runs_under_its_own_due_time(engine, feed):
    feed.start(DAILY_AT_NINE | {"missed": "skip"})
    engine.look("09:00:02")
    engine.work()
    [run] = feed.runs()
    assert (run["status"], run["due_at"], run["event_time"]) == ("succeeded", *["2027-01-04T09:00:00Z"] * 2)


def test_slow_runs_never_overlap_and_each_time_that_did_not_run_is_listed(engine, feed):
    feed.start(EVERY_MINUTE)
    engine.look()
    first = engine.claim()
    engine.look("08:01")
    engine.look("08:02")
    assert engine.claim() is None
    engine.move_to("08:02:30")
    engine.finish(first)
    engine.claim()
    for clock in ["08:03", "08:04", "08:05"]:
        engine.look(clock)
    assert feed.history() == [
        "08:00 succeeded",
        "08:01 running",
        "08:02 skipped overlap",
        "08:03 waiting",
        "08:04 skipped overlap x2",
    ]
    assert "overlap" in feed.runs()[2]["reason"]


def test_overlap_skip_lets_no_due_time_wait_but_keeps_submitted_runs_and_catch_ups(engine, feed):
    feed.start(EVERY_TEN | {"overlap": "skip"})
    engine.look()
    engine.claim()
    engine.look("08:10")
    feed.submit()
    engine.look("08:25")
    assert feed.history() == ["08:00 running", "08:10 skipped overlap", "submit waiting", "08:20 waiting"]


def test_submit_now_does_not_displace_the_next_due_time(engine, feed):
    feed.start(DAILY_AT_NINE)
    engine.move_to("08:58")
    feed.submit()
    job = engine.claim()
    engine.look("09:00")
    engine.finish(job)
    engine.work()
    assert feed.history() == ["submit succeeded", "09:00 succeeded"]


def test_pausing_and_resuming_during_a_long_run_still_gives_one_run_at_a_time(engine, feed):
    feed.start(EVERY_TEN)
    engine.look()
    engine.claim()
    engine.move_to("08:05")
    feed.post("schedule/pause")
    feed.post("schedule/resume")
    engine.look("08:10")
    assert engine.claim() is None
    assert feed.history() == ["08:00 running", "08:10 waiting"]


def test_five_blocked_hours_give_one_run_and_one_entry(engine, feed):
    feed.start(EVERY_TEN)
    engine.look()
    job = engine.claim()
    for minutes in range(10, 301, 10):
        engine.look(f"08:{minutes}")
    engine.finish(job)
    engine.work()
    assert feed.history() == ["08:00 succeeded", "08:10 succeeded", "08:20 skipped overlap x29"]
    assert feed.runs()[-1]["last_due_at"] == "2027-01-04T13:00:00Z"


def test_an_edit_to_an_earlier_time_takes_effect_at_once(engine, feed):
    feed.start(DAILY_AT_NINE)
    feed.schedule(ical("FREQ=DAILY;BYHOUR=8;BYMINUTE=5"))
    engine.run_until("10:00")
    assert feed.history() == ["08:05 succeeded"]


def test_saving_runs_nothing(engine, feed):
    feed.start(DAILY_AT_NINE)
    engine.run_until("08:50", days=1)
    feed.schedule(ical("FREQ=DAILY;BYHOUR=7,19"))
    engine.run_until("18:00", days=1)
    assert feed.history() == ["09:00 succeeded"]


def test_a_new_version_takes_over_a_started_schedule(engine, api, feed):
    feed.start(DAILY_AT_NINE)
    Feed(api, [{"id": "second", "type": "message", "text": "Two"}])
    engine.run_until("10:00")
    assert [(run["version"], run["steps"][0]["message"]) for run in feed.runs()] == [(2, "Two")]


@pytest.mark.parametrize(
    ("missed", "expected"),
    [
        ("latest", ["09:00 skipped outage x2", "11:00 succeeded"]),
        ("all", ["09:00 succeeded", "10:00 succeeded", "11:00 succeeded"]),
        ("skip", ["09:00 skipped outage x3"]),
    ],
)
def test_missed_times_follow_the_policy(engine, feed, missed, expected):
    feed.start(ical("FREQ=HOURLY;BYHOUR=9,10,11,12", missed=missed))
    engine.look("11:30")
    engine.work()
    assert feed.history() == expected
    assert feed.future(1) == ["12:00"]


def test_at_most_a_thousand_missed_times_are_caught_up(engine, feed):
    feed.start(EVERY_MINUTE | {"missed": "all"})
    engine.look("08:00:30", days=30)
    runs = Run.objects.order_by("id")
    assert runs.filter(catch_up=True).count() == 1000
    assert (runs[0].cause, runs[0].covers) == ("outage", 30 * 1440 - 1000)
    assert sum(run.covers for run in runs) == 30 * 1440 + 1


@pytest.mark.parametrize("change", ["edit", "pause", "stop", "deactivate"])
def test_a_change_first_settles_what_was_due_under_the_old_definition(engine, feed, change):
    feed.start(ical("FREQ=HOURLY;BYHOUR=9,10,11"))
    engine.move_to("10:00:20")
    if change == "edit":
        feed.schedule(ical("FREQ=DAILY;BYHOUR=19"))
    else:
        feed.post(change if change == "deactivate" else f"schedule/{change}")
    ending = "queued" if change in ("edit", "pause") else "aborted"
    assert feed.history() == ["09:00 skipped outage", f"10:00 {ending}"]


def test_the_anchor_survives_edits_and_pauses_and_is_set_afresh_by_starting(engine, feed):
    feed.start(EVERY_TEN)
    engine.run_until("08:03")
    feed.schedule(ical("FREQ=MINUTELY;INTERVAL=20"))
    feed.post("schedule/pause")
    engine.move_to("08:07")
    feed.post("schedule/resume")
    assert feed.future() == ["08:20", "08:40", "09:00"]
    feed.post("schedule/stop")
    engine.move_to("08:11")
    feed.post("schedule/start")
    assert feed.future() == ["08:11", "08:31", "08:51"]


def test_stopping_and_starting_within_a_second_gives_no_due_time_twice(engine, feed):
    feed.start(EVERY_TEN | {"run_on_start": True})
    engine.run_until("08:00:00.2")
    feed.post("schedule/stop")
    feed.post("schedule/start")
    engine.run_until("08:00:05")
    assert [run["due_at"][11:] for run in feed.runs()] == ["08:00:00Z", "08:00:01Z"]


def test_a_clock_that_is_behind_gives_no_due_time_twice(engine, feed):
    feed.start(DAILY_AT_NINE)
    engine.run_until("09:00")
    engine.move_to("08:59:50")
    feed.schedule(DAILY_AT_NINE | {"name": "Renamed"})
    engine.run_until("09:30")
    assert feed.history() == ["09:00 succeeded"]


def test_run_on_start_runs_on_starting_and_not_on_resuming(engine, feed):
    feed.start(DAILY_AT_NINE | {"run_on_start": True})
    engine.run_until("08:10")
    feed.post("schedule/pause")
    feed.post("schedule/resume")
    engine.run_until("09:00")
    assert feed.history() == ["08:00 succeeded", "09:00 succeeded"]


def test_a_schedule_that_reaches_its_end_shows_as_ended(engine, feed):
    feed.start({"from": "2027-01-04T08:30:15", "rules": [{"kind": "once"}]})
    engine.run_until("09:00")
    assert feed.history() == ["08:30 succeeded"]
    assert (feed.get("schedule")["state"], feed.future()) == ("ended", [])
    assert "never runs" in feed.post("schedule/start", status=422)["detail"]


def test_one_bad_schedule_holds_up_no_other_and_loses_nothing(engine, api, feed):
    feed.start(DAILY_AT_NINE)
    other = Feed(api, code="OTHER")
    other.start(DAILY_AT_NINE)
    Revision.objects.filter(integration_code="FEED").update(definition={"rules": "damaged"})
    engine.move_to("09:00")
    Scheduler().tick()
    assert (feed.history(), other.history()) == ([], ["09:00 queued"])
    Revision.objects.filter(integration_code="FEED").update(definition=DAILY_AT_NINE)
    Scheduler().tick()
    assert feed.history() == ["09:00 queued"]


@pytest.mark.parametrize(
    "copy", [{"status": "waiting"}, {"trigger": "submit", "due_at": None}], ids=["due time", "turn"]
)
def test_the_database_itself_refuses_a_second_run_for_a_due_time_or_a_turn(engine, feed, copy):
    feed.start(EVERY_TEN)
    engine.look()
    run = Run.objects.get()
    vars(run).update(copy, id=None)
    with pytest.raises(IntegrityError), transaction.atomic():
        run.save()
