"""Whatever returned before a due time holds for it, however late it came."""

import pytest

from console.accounts.roles import Role
from runs.models import Run
from runs.scheduler.loop import Scheduler
from tests.support.clients import add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical

DAILY_AT_NINE = ical("FREQ=DAILY;BYHOUR=9")
LAST_MOMENT = "08:59:59.999"


@pytest.fixture
def feed(engine, api, tmp_path):
    """It writes a file at nine, as ben."""
    add_user("ben", Role.USER)
    (out := tmp_path / "out").mkdir()
    api.put("/calendars/office", {})
    api.put("/connections/out", {"type": "folder", "name": "Out", "path": str(out), "granted_to": {"users": ["ben"]}})
    (tmp_path / "out" / "in.csv").write_text("id\n1\n")
    steps = [
        {"id": "read", "type": "read_files", "connection": "out", "pattern": "in.csv", "format": "csv"},
        {"id": "write", "type": "write_file", "connection": "out", "from": "read", "path": "sent.csv"},
    ]
    feed = Feed(api, steps)
    feed.start(DAILY_AT_NINE | {"calendar": "office", "on_closed_day": "skip", "time_zone": "runtime"}, run_as="ben")
    feed.sent = out / "sent.csv"
    return feed


def revoke(feed):
    out = {"type": "folder", "name": "Out", "path": str(feed.sent.parent), "granted_to": {"users": []}}
    feed.api.put("/connections/out", out)


CHANGES = {
    "lock": (lambda feed: feed.api.patch("/users/ben", {"locked": True}), "user_locked"),
    "revoke": (revoke, "lost_access"),
    "pause": (lambda feed: feed.post("schedule/pause"), "pause"),
    "skip": (lambda feed: feed.post("schedule/skip", {"due_at": at("09:00").isoformat()}), "request"),
    "pause all": (lambda feed: feed.api.post("/runtimes/default/pause", {"reason": "Now"}), "hold"),
    "stop": (lambda feed: feed.post("schedule/stop"), None),
    "deactivate": (lambda feed: feed.post("deactivate"), None),
    "edit": (lambda feed: feed.schedule(ical("FREQ=DAILY;BYHOUR=10")), None),
    "calendar": (lambda feed: feed.api.put("/calendars/office", {"closed": ["2027-01-04"]}), None),
    "zone": (lambda feed: feed.api.put("/runtimes/default", {"name": "Default", "time_zone": "Asia/Tokyo"}), None),
}


def test_nothing_of_a_run_exists_before_its_due_time(engine, feed):
    engine.run_until(LAST_MOMENT)
    assert feed.history() == []
    engine.run_until("09:00")
    assert (Run.objects.get().started_at, feed.sent.exists()) == (at("09:00"), True)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_at_the_last_moment_holds(engine, api, feed, name):
    change, cause = CHANGES[name]
    engine.look(LAST_MOMENT)
    assert engine.claim() is None
    change(feed)
    engine.run_until("09:05")

    assert feed.history() == ([f"09:00 skipped {cause}"] if cause else [])
    assert not feed.sent.exists()
    assert api.get("/reports/due-times")["flagged"] == []


def test_a_run_that_is_aborted_before_it_is_claimed_sends_nothing(engine, api, feed):
    engine.look("09:00")
    api.post(f"/runs/{Run.objects.get().pk}/abort")
    engine.work()
    assert (feed.history(), feed.sent.exists()) == (["09:00 aborted"], False)


def test_a_pause_that_ends_at_the_last_moment_causes_no_skip(engine, feed):
    feed.post("schedule/pause")
    engine.look(LAST_MOMENT)
    feed.post("schedule/resume")
    engine.run_until("09:00")
    assert feed.history() == ["09:00 succeeded"]


def test_a_run_that_ends_at_the_last_moment_causes_no_skip(engine, api):
    feed = Feed(api)
    feed.start(ical("FREQ=MINUTELY", overlap="skip"))
    engine.look()
    first = engine.claim()
    engine.look("08:00:59.999")
    engine.finish(first)
    engine.run_until("08:01")
    assert feed.history() == ["08:00 succeeded", "08:01 succeeded"]


def test_the_scheduler_wakes_at_the_due_time(engine, feed):
    engine.move_to("08:59:59.95")
    assert Scheduler().tick() == pytest.approx(0.05)
