import pytest

from console.accounts.roles import Role
from runs.runtimes.models import Hold
from runs.scheduler.waking import Sender, Waker
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.engine import Engine, at
from tests.support.feeds import Feed, ical

TENS = "FREQ=HOURLY;BYMINUTE=10,20,30,40,50"


@pytest.fixture
def feed(api, engine):
    feed = Feed(api)
    feed.start(ical(TENS))
    return feed


def pause(api, until=None, reason="Moving the ERP"):
    return api.post("/runtimes/default/pause", {"reason": reason, "until": until and at(until).isoformat()})


def skipped(hold):
    return f"/runtimes/default/holds/{hold['id']}/skipped"


def test_due_times_are_skipped_with_the_reason_and_the_schedule_stays_started(api, engine, feed):
    engine.run_until("08:15")
    pause(api)
    engine.run_until("08:45")
    assert feed.get("schedule")["state"] == "started"
    api.post("/runtimes/default/resume")
    engine.run_until("08:55")
    assert feed.history() == ["08:10 succeeded", "08:20 skipped hold x3", "08:50 succeeded"]
    assert "Moving the ERP" in feed.runs()[1]["reason"]
    actions = [entry["action"] for entry in api.get("/audit")["items"]]
    assert actions[:2] == ["runtime.resume_all", "runtime.pause_all"]


def test_a_schedule_that_was_paused_or_stopped_stays_so(api, engine, feed):
    stopped = Feed(api, code="STOPPED")
    stopped.schedule(ical(TENS))
    pause(api)
    engine.run_until("08:15")
    feed.post("schedule/pause", {"reason": "Mine"})
    engine.run_until("08:35")
    assert api.post("/runtimes/default/resume", {"run_latest": True})["runs_made"] == 0
    assert [each.get("schedule")["state"] for each in (feed, stopped)] == ["paused", "stopped"]
    assert feed.history() == ["08:10 skipped hold", "08:20 skipped pause x2"]


def test_it_ends_by_itself_and_the_time_at_its_end_runs(api, engine, feed):
    pause(api, "08:30")
    engine.run_until("08:35")
    assert feed.history() == ["08:10 skipped hold x2", "08:30 succeeded"]


@pytest.mark.parametrize(
    ("missed", "history"),
    [
        ("latest", ["08:10 skipped outage", "08:20 skipped hold x2", "08:40 skipped outage", "08:50 succeeded"]),
        ("skip", ["08:10 skipped outage", "08:20 skipped hold x2", "08:40 skipped outage x2"]),
        ("all", ["08:10 succeeded", "08:20 skipped hold x2", "08:40 succeeded", "08:50 succeeded"]),
    ],
)
def test_a_hold_that_begins_and_ends_during_an_outage(api, engine, missed, history):
    feed = Feed(api)
    feed.start(ical(TENS, missed=missed))
    engine.move_to("08:15")
    pause(api, "08:35")
    engine.look("08:55")
    engine.work()
    assert feed.history() == history


def test_a_time_missed_before_the_hold_is_caught_up_when_it_ends(api, engine, feed):
    engine.move_to("08:15")
    pause(api, "08:35")
    engine.look("08:33")
    engine.work()
    assert feed.history() == ["08:10 queued", "08:20 skipped hold x2"]
    engine.run_until("08:36")
    assert feed.history()[0] == "08:10 succeeded"


def test_two_holds_with_one_reason_keep_their_own_entries(api, engine, feed):
    first = pause(api, "08:25")
    engine.move_to("08:26")
    second = pause(api, "08:55")
    engine.look("08:56")
    assert feed.history() == ["08:10 skipped hold x2", "08:30 skipped hold x3"]
    assert [api.get(skipped(hold))["times"] for hold in (first, second)] == [2, 3]


def test_a_running_run_finishes_and_queued_and_submitted_ones_wait(api, engine, pages, monkeypatch):
    feed, waker = Feed(api), Waker()
    monkeypatch.setattr(Sender, "send", lambda self, batches: None)
    feed.submit()
    job = engine.claim()
    queued = feed.submit(mode="adhoc")
    pause(api)
    feed.submit()
    engine.finish(job)
    engine.work()
    waker.wake()
    assert (feed.history(), waker.woken_at) == (["submit succeeded", "adhoc queued", "submit queued"], {})
    assert "Waiting for the pause" in pages.get(f"/runs/{queued}/").text
    api.post("/runtimes/default/resume")
    waker.wake()
    engine.work()
    assert ({run["status"] for run in feed.runs()}, len(waker.woken_at)) == ({"succeeded"}, 2)


def test_other_runtimes_go_on(api, engine, feed, on_test):
    on_test.post("activate")
    on_test.start(ical(TENS))
    pause(api)
    engine.look("08:10")
    Engine(runtime="test").work()
    assert on_test.history() == ["08:10 succeeded"]


def test_running_what_was_skipped_runs_each_latest_time_once_as_its_own_user(api, engine, feed):
    add_user("ben", Role.USER)
    once = Feed(api, code="ONCE")
    once.start({"rules": [{"kind": "once"}], "from": "2027-01-04T08:12:00"}, run_as="ben")
    hold = pause(api)
    engine.move_to("08:25")  # the scheduler has not got to these yet
    api.post(skipped(hold), status=409)
    assert api.post("/runtimes/default/resume", {"run_latest": True})["runs_made"] == 2
    engine.work()
    assert feed.history() == ["08:10 skipped hold x2", "resubmit succeeded"]
    latest = [(run["due_at"][11:16], run["run_as"]) for run in (feed.runs()[-1], once.runs()[-1])]
    assert latest == [("08:20", "ada"), ("08:12", "ben")]
    api.post(skipped(hold), status=409)


def test_a_schedule_that_has_run_since_is_not_run_again(api, engine, feed):
    hold = pause(api, "08:15")
    engine.run_until("08:16")
    assert api.get(skipped(hold)) == {"times": 1, "to_run": 1}
    engine.run_until("08:21")
    assert api.get(skipped(hold)) == {"times": 1, "to_run": 0}


def test_every_page_tells_of_the_hold_and_then_offers_until_someone_decides(api, engine, feed, pages):
    viewer = signed_in(add_user("vic", Role.VIEWER))
    pages.post("/runtimes/default/pause/", {"reason": "<b>ERP</b>", "until": "2027-01-04 08:15"}, headers=HTMX)
    assert "&lt;b&gt;ERP" in viewer.get("/runs/").text
    assert viewer.get("/future-runs/").text.count("Paused with all") == 1
    engine.run_until("08:16")
    assert "Run what was skipped?" in pages.get("/runs/").text
    assert "ERP" not in viewer.get("/calendars/").text
    pages.post(f"/runtimes/default/holds/{Hold.objects.get().pk}/", headers=HTMX)
    assert "Run what was skipped?" not in pages.get("/runs/").text
    assert feed.history() == ["08:10 skipped hold"]


def test_refusals(api, engine):
    api.post("/runtimes/default/resume", status=409)
    api.post("/runtimes/default/pause", {"reason": " "}, status=422)
    api.post("/runtimes/default/pause", {"reason": "Late", "until": "2020-01-01"}, status=422)
    pause(api)
    api.post("/runtimes/default/pause", {"reason": "Again"}, status=409)
    assert [hold["is_on"] for hold in api.get("/runtimes/default/holds")["items"]] == [True]


def test_its_queries_do_not_grow_with_the_schedules(api, engine, django_assert_max_num_queries):
    for number in range(30):
        Feed(api, code=f"FEED{number}").start(ical(TENS))
    with django_assert_max_num_queries(70):
        pause(api)
        engine.look("08:15")
        assert api.post("/runtimes/default/resume", {"run_latest": True})["runs_made"] == 30


def test_what_was_skipped_runs_as_whoever_has_the_schedule_now(api, engine):
    add_user("ben", Role.USER)
    feed = Feed(api)
    feed.start(ical(TENS), run_as="ben")
    pause(api)
    engine.run_until("08:15")
    api.patch("/users/ben", {"locked": True, "hand_over_to": "ada"})
    api.post("/runtimes/default/resume", {"run_latest": True})
    engine.work()
    assert (feed.history()[-1], feed.runs()[-1]["run_as"]) == ("resubmit succeeded", "ada")


def test_times_skipped_after_a_resubmit_are_still_offered(api, engine, feed):
    pause(api)
    engine.run_until("08:15")
    api.post(f"/runs/{feed.runs()[0]['id']}/resubmit")
    engine.run_until("08:35")
    assert api.post("/runtimes/default/resume", {"run_latest": True})["runs_made"] == 1
    assert [(run["due_at"][11:16], run["covers"]) for run in feed.runs()] == [
        ("08:10", 1),
        ("08:10", 1),
        ("08:20", 2),
        ("08:30", 1),
    ]
