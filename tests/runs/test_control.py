"""Pausing, skipping, stopping, aborting, retries and time limits."""

import pytest

from console.accounts.roles import Role
from console.flows.cancellation import Halt
from console.flows.errors import StepError
from console.flows.execution.interpreter import Interpreter
from runs.lifecycle import leases
from runs.worker import slots
from tests.support.clients import add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical

HOURLY = ical("FREQ=HOURLY;BYHOUR=9,10,11,12,13")
FAILS_UNTIL_MENDED = {
    "parameters": [{"name": "broken", "type": "boolean", "default": True}],
    "steps": [
        {
            "id": "when",
            "type": "message",
            "text": "{{ run.event_time }} {{ run.previous_event_time }} {{ run.original_id }}",
        },
        {
            "id": "check",
            "type": "if",
            "condition": "{{ params.broken }}",
            "then": [{"id": "end", "type": "stop", "outcome": "failed"}],
        },
    ],
}


@pytest.fixture
def feed(engine, api):
    return Feed(api)


@pytest.fixture
def failing(engine, api):
    return Feed(api, **FAILS_UNTIL_MENDED)


def test_future_runs_are_listed_only_while_started(feed):
    feed.schedule(HOURLY)
    assert feed.future() == []
    feed.post("schedule/start")
    assert feed.future() == ["09:00", "10:00", "11:00"]
    feed.post("schedule/pause")
    assert feed.future() == []


def test_future_runs_of_all_integrations_are_merged_and_paged(api, feed):
    feed.start(HOURLY)
    Feed(api, code="OTHER").start(ical("FREQ=DAILY;BYHOUR=10,12"))
    first = api.get("/future-runs?limit=2")
    second = api.get(f"/future-runs?limit=3&cursor={first['next']}")
    listed = [f"{run['due_at'][11:16]} {run['integration']}" for run in first["items"] + second["items"]]
    assert listed == ["09:00 FEED", "10:00 FEED", "10:00 OTHER", "11:00 FEED", "12:00 FEED"]


@pytest.mark.parametrize("action", ["stop", "pause", "resume"])
def test_an_action_in_the_wrong_state_is_a_conflict(feed, action):
    feed.post(f"schedule/{action}", status=404)
    feed.schedule(HOURLY)
    assert "is stopped" in feed.post(f"schedule/{action}", status=409)["detail"]


def test_a_schedule_can_be_defined_but_not_started_before_activation(engine, api):
    feed = Feed(api, activate=False)
    feed.schedule(HOURLY)
    assert "not active" in feed.post("schedule/start", status=409)["detail"]
    assert "not active" in feed.post("runs", status=409)["detail"]


def test_a_pause_skips_with_its_reason_and_resume_can_run_the_latest_time(engine, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause", {"reason": "Stocktake"})
    engine.run_until("11:30")
    feed.post("schedule/resume", {"run_latest": True})
    engine.run_until("12:00")
    assert feed.history() == ["09:00 skipped pause x3", "resubmit succeeded", "12:00 succeeded"]
    skipped, latest, _ = feed.runs()
    assert skipped["reason"] == "The schedule was paused: Stocktake"
    assert latest["event_time"] == "2027-01-04T11:00:00Z"


def test_a_pause_ends_at_its_own_time_even_during_an_outage(engine, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause", {"until": "2027-01-04T11:00:00Z"})
    engine.look("12:30")
    assert feed.history() == ["09:00 skipped pause x2", "11:00 skipped outage", "12:00 queued"]
    assert feed.get("schedule")["state"] == "started"


def test_a_pause_that_ends_within_a_due_second_loses_no_time(engine, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause", {"until": "2027-01-04T10:00:00.5Z"})
    engine.look("10:00:01")
    engine.run_until("11:00")
    assert feed.history() == ["09:00 skipped pause x2", "11:00 succeeded"]


def test_null_means_not_given(feed):
    feed.post("activate", {"notes": None, "tracing": None})
    assert feed.post("runs", {"mode": None, "parameters": None, "run_as": None})["trigger"] == "submit"


def test_a_pause_cannot_end_in_the_past(feed):
    feed.start(HOURLY)
    assert feed.post("schedule/pause", {"until": "2027-01-01"}, status=422)["errors"][0]["field"] == "until"


def test_one_future_run_is_skipped_and_a_skip_can_be_undone(engine, feed):
    feed.start(HOURLY)
    for hour in ("10", "11"):
        feed.post("schedule/skip", {"due_at": f"2027-01-04T{hour}:00:00Z"})
    feed.post("schedule/unskip", {"due_at": "2027-01-04T12:00:00+01:00"})
    feed.post("schedule/skip", {"due_at": "2027-01-04T10:30:00Z"}, status=409)
    assert [run["skipped_by"] for run in feed.get("future-runs?limit=3")["items"]] == [None, "ada", None]
    engine.run_until("11:00")
    assert feed.history() == ["09:00 succeeded", "10:00 skipped request", "11:00 succeeded"]


def test_stop_aborts_only_scheduled_runs_that_have_not_begun(engine, feed):
    feed.start(HOURLY)
    engine.look("09:00")
    job = engine.claim()
    engine.look("10:00")
    feed.submit()
    feed.post("schedule/stop")
    engine.finish(job)
    engine.run_until("13:00")
    assert feed.history() == ["09:00 succeeded", "10:00 aborted", "submit succeeded"]


def test_a_running_run_is_aborted_and_the_next_takes_its_turn(engine, api, feed):
    first, _ = feed.submit(), feed.submit()
    job = engine.claim()
    api.post(f"/runs/{first}/abort")
    engine.finish(job)
    assert feed.history() == ["submit aborted", "submit queued"]
    assert feed.run(first)["reason"] == "ada aborted this run."
    api.post(f"/runs/{first}/abort", status=409)


def test_retries_are_linked_runs_that_keep_the_event(engine, failing):
    failing.start(HOURLY | {"retries": 2, "retry_delay_minutes": 10})
    engine.run_until("09:09")
    assert failing.history() == ["09:00 failed", "retry waiting"]
    engine.run_until("09:10")
    engine.run_until("09:20")
    engine.run_until("09:50")
    runs = failing.runs()
    assert failing.history() == ["09:00 failed", "retry failed", "retry failed"]
    assert [run["parent"] for run in runs] == [None, runs[0]["id"], runs[1]["id"]]
    assert {run["steps"][0]["message"] for run in runs} == {
        f"2027-01-04T09:00:00Z 1970-01-01T00:00:00Z {runs[0]['id']}"
    }


def test_a_pending_retry_holds_up_nothing_and_is_dropped_after_a_success(engine, api, failing):
    failing.start(HOURLY | {"retries": 1, "retry_delay_minutes": 90, "overlap": "skip"})
    engine.run_until("09:30")
    api.patch(f"{failing.path}/parameters", {"broken": False})
    engine.run_until("10:45")
    assert failing.history() == ["09:00 failed", "retry skipped not_needed", "10:00 succeeded"]


@pytest.mark.parametrize(("action", "ending"), [("pause", "retry skipped pause"), ("stop", "retry aborted")])
def test_a_retry_does_not_run_through_a_pause_or_a_stop(engine, failing, action, ending):
    failing.start(HOURLY | {"retries": 1})
    engine.run_until("09:01")
    failing.post(f"schedule/{action}")
    engine.run_until("09:30")
    assert failing.history() == ["09:00 failed", ending]


def test_a_queued_run_that_is_aborted_runs_no_step_and_is_not_retried(engine, api, failing):
    failing.start(HOURLY | {"retries": 3})
    engine.look("09:00")
    api.post(f"/runs/{failing.runs()[0]['id']}/abort")
    engine.run_until("09:59")
    assert (failing.history(), failing.runs()[0]["steps"]) == (["09:00 aborted"], [])


def test_an_interrupted_run_is_retried(engine, feed):
    feed.start(HOURLY | {"retries": 1, "retry_delay_minutes": 0})
    engine.look("09:00")
    engine.claim()
    leases.give_up(engine.writer.worker_id)
    engine.run_until("09:01")
    assert feed.history() == ["09:00 interrupted", "retry succeeded"]


@pytest.mark.parametrize(("schedule", "minutes"), [(None, 360), (HOURLY | {"time_limit_minutes": 5}, 5)])
def test_a_run_fails_at_its_time_limit(engine, feed, schedule, minutes):
    if schedule:
        feed.schedule(schedule)
    run_id = feed.submit()
    job = engine.claim()
    engine.move_to(f"08:{minutes - 1}")
    slots.enforce_time_limits(engine.writer)
    assert job.control.halt is None
    engine.traveller.move_to(at(f"08:{minutes}"), tick=False)
    slots.enforce_time_limits(engine.writer)
    engine.finish(job)
    run = feed.run(run_id)
    assert (run["status"], run["reason"]) == ("failed", f"It was stopped at its time limit of {minutes} minutes.")


def test_a_run_that_fails_after_an_abort_ends_as_aborted(engine, feed, monkeypatch):
    run_id = feed.submit()
    job = engine.claim()

    def fail_to_connect(*_):
        job.control.stop(Halt.ABORTED)
        raise StepError("The server did not answer.")

    monkeypatch.setattr(Interpreter, "perform", fail_to_connect)
    engine.finish(job)
    assert feed.run(run_id)["status"] == "aborted"


def test_a_retry_follows_a_handover_made_while_the_run_was_going(engine, api, failing):
    add_user("ben", Role.USER)
    failing.start(HOURLY | {"retries": 1, "retry_delay_minutes": 0}, run_as="ben")
    engine.look("09:00")
    job = engine.claim()
    api.patch("/users/ben", {"locked": True, "hand_over_to": "ada"})
    engine.finish(job)
    engine.run_until("09:01")
    assert [(run["run_as"], run["status"]) for run in failing.runs()] == [("ben", "failed"), ("ada", "failed")]


def test_a_run_that_is_already_due_offers_no_skip(engine, api, pages):
    engine.move_to("08:30")
    Feed(api, code="PROMPT").start(ical("FREQ=HOURLY;COUNT=3"))
    page = pages.get("/integrations/PROMPT/schedule/").text
    assert (page.count("Due now"), page.count(">Skip<")) == (1, 2)


def test_a_retry_that_came_due_behind_a_later_run_is_dropped_when_that_succeeds(engine, api, failing):
    failing.start(HOURLY | {"retries": 1, "retry_delay_minutes": 65})
    engine.run_until("09:30")
    api.patch(f"{failing.path}/parameters", {"broken": False})
    engine.look("10:00")
    job = engine.claim()
    engine.look("10:06")
    failing.submit()
    engine.finish(job)
    engine.work()
    assert failing.history() == ["09:00 failed", "retry skipped not_needed", "10:00 succeeded", "submit succeeded"]


def test_a_retry_with_its_own_values_outlives_a_success_with_others(engine, failing):
    failing.schedule(HOURLY | {"retries": 1})
    failing.submit(parameters={"broken": True})
    failing.submit(parameters={"broken": False})
    engine.work()
    assert failing.history() == ["submit failed", "submit succeeded", "retry waiting"]


def test_a_skip_goes_with_the_time_that_an_edit_removes_only_if_that_is_agreed(api, feed):
    feed.start(HOURLY)
    for hour in ("09", "10"):
        feed.post("schedule/skip", {"due_at": f"2027-01-04T{hour}:00:00Z"})
    assert "1 skip will be lost" in api.put(f"{feed.path}/schedule", ical("FREQ=DAILY;BYHOUR=10"), status=409)["detail"]
    api.put(f"{feed.path}/schedule?drop_skips=true", ical("FREQ=DAILY;BYHOUR=10"))
    feed.schedule(HOURLY)
    assert [run["skipped_by"] for run in feed.get("future-runs?limit=2")["items"]] == [None, "ada"]
