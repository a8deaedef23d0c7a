"""What a user can reach, and what becomes of their schedules when they leave."""

import pytest

from console.accounts.roles import Role
from tests.support.clients import HTMX, Api, add_user
from tests.support.feeds import Feed, ical

EVERY_25 = ical("FREQ=MINUTELY;INTERVAL=25")
QUERY = [{"id": "pay", "type": "sql_query", "connection": "erp", "sql": "select 1 as n"}]
FAILING = [{"id": "no", "type": "stop", "outcome": "failed", "text": "No"}]
LEAVINGS = {
    "lock": lambda api, to, **expected: api.patch("/users/ben", {"locked": True, "hand_over_to": to}, **expected),
    "demote": lambda api, to, **expected: api.patch("/users/ben", {"roles": [], "hand_over_to": to}, **expected),
    "delete": lambda api, to, **expected: api.delete(f"/users/ben?hand_over_to={to}", **expected),
    "delete by body": lambda api, to, **expected: api.delete("/users/ben", {"hand_over_to": to}, **expected),
}


@pytest.fixture
def feed(engine, api, tmp_path):
    """It runs as ben, at 08:25, 08:50 and so on. Of the others, only cy may use its connection."""
    add_user("ben", Role.DEVELOPER), add_user("cy", Role.USER), add_user("di", Role.USER), add_user("vi", Role.VIEWER)
    (tmp_path / "erp.sqlite3").touch()
    granted = {"roles": ["ServiceDeveloper"], "users": ["cy", "vi"]}
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/erp.sqlite3", "granted_to": granted})
    feed = Feed(api, QUERY)
    feed.start(EVERY_25, run_as="ben")
    engine.run_until("08:10")
    return feed


def since_0810(feed):
    return [
        (entry, run["run_as"])
        for entry, run in zip(feed.history(), feed.runs(), strict=True)
        if not entry.startswith("08:00")
    ]


@pytest.mark.parametrize("leave", LEAVINGS.values(), ids=LEAVINGS)
def test_a_handover_loses_no_due_time_and_keeps_the_rhythm(engine, api, feed, leave):
    feed.submit(run_as="ben")
    engine.move_to("08:25:30")  # due, but no scheduler has looked yet
    leave(api, "CY")
    entry = next(entry for entry in api.get("/audit")["items"] if entry["action"] == "schedule.run_as")
    assert (entry["actor"], entry["target"]) == ("ada", "FEED")
    assert entry["changes"]["run_as"] == {"before": "ben", "after": "cy"}
    engine.work()
    engine.run_until("09:00")
    assert since_0810(feed) == [("submit succeeded", "cy"), ("08:25 succeeded", "cy"), ("08:50 succeeded", "cy")]
    assert (feed.get("schedule")["run_as"], feed.future(1)) == ("cy", ["09:15"])


@pytest.mark.parametrize("leave", LEAVINGS.values(), ids=LEAVINGS)
@pytest.mark.parametrize(
    ("successor", "why"),
    [("di", "no access to the connection “erp”"), ("vi", "no role"), ("ben", "someone other"), ("zed", "no user")],
)
def test_nothing_changes_unless_the_successor_can_run_everything(api, feed, leave, successor, why):
    Feed(api, code="EASY").start(EVERY_25, run_as="ben")
    before = api.get("/users/ben/reach")
    [error] = leave(api, successor, status=422)["errors"]
    assert error["field"] == "hand_over_to"
    assert why in error["message"]
    assert api.get("/users/ben/reach") == before


def test_a_refused_lock_takes_its_handover_back(api, feed):
    Feed(api, code="HERS").start(EVERY_25)
    api.patch("/users/ada", {"locked": True, "hand_over_to": "cy"}, status=409)
    assert api.get("/integrations/HERS/schedule")["run_as"] == "ada"


def test_a_pending_retry_goes_along_and_a_pause_and_a_skip_stay(engine, api, feed):
    failing = Feed(api, FAILING, code="FAILING")
    failing.start(ical("FREQ=DAILY;BYHOUR=9", retries=1, retry_delay_minutes=10), run_as="ben")
    engine.run_until("09:05")
    feed.post("schedule/skip", {"due_at": "2027-01-04T09:40:00Z"})
    feed.post("schedule/pause", {"reason": "Stocktaking", "until": "2027-01-04T09:30:00Z"})
    LEAVINGS["lock"](api, "cy")
    engine.run_until("10:10")
    assert since_0810(failing) == [("09:00 failed", "ben"), ("retry failed", "cy")]
    assert feed.history()[-3:] == ["09:15 skipped pause", "09:40 skipped request", "10:05 succeeded"]


def test_the_dialog_lists_what_would_stop_and_offers_only_those_who_can_run_it(api, pages, feed):
    Feed(api, code="IDLE").start(EVERY_25, run_as="ben")
    api.post("/integrations/IDLE/schedule/stop")
    for action in ("lock", "delete"):
        dialog = pages.get(f"/users/ben/{action}/", headers=HTMX)
        assert ("Feed" in dialog.text, "Idle" in dialog.text) == (True, False)
        assert [user.username for user in dialog.context["work"].successors] == ["ada", "cy"]
    pages.post("/users/ben/delete/", {"hand_over_to": "cy"}, headers=HTMX)
    assert feed.get("schedule")["run_as"] == "cy"


def test_the_schedules_of_one_already_locked_are_handed_over_from_their_page(engine, pages, feed):
    pages.post("/users/ben/lock/", {"hand_over_to": "(nobody)"}, headers=HTMX)
    engine.run_until("08:30")
    assert "Does not run" in pages.get("/users/ben/reach/").text
    pages.post("/users/ben/hand-over/", {"hand_over_to": "cy"}, headers=HTMX)
    engine.run_until("09:00")
    assert since_0810(feed) == [("08:25 skipped user_locked", "ben"), ("08:50 succeeded", "cy")]


def test_a_schedule_whose_user_was_deleted_gets_another(engine, api, pages, feed):
    engine.look("08:25")
    feed.submit()
    api.delete("/users/ben")
    assert "Change run-as user" in pages.get("/integrations/FEED/schedule/").text
    feed.post("schedule/run-as", {"run_as": "di"}, status=422)
    Api(add_user("eve", Role.DEVELOPER)).post(f"{feed.path}/schedule/run-as", {"run_as": "eve"}, status=403)
    pages.post("/integrations/FEED/schedule/run-as/", {"run_as": "cy"}, headers=HTMX)
    engine.work()
    assert since_0810(feed) == [("08:25 succeeded", "cy"), ("submit succeeded", "ada")]
    assert feed.future(1) == ["08:50"]
    feed.post("schedule/stop")
    feed.post("schedule/run-as", {"run_as": "ada"}, status=409)


def test_what_a_user_can_reach(api, feed):
    Feed(api, code="OPEN"), Feed(api, code="DRAFT", activate=False)
    ben, cy, di, vi = (api.get(f"/users/{name}/reach") for name in ("ben", "cy", "di", "vi"))
    assert {"ability": "build", "roles": ["ServiceDeveloper"]} in ben["abilities"]
    assert ben["connections"] == [{"code": "erp", "why": ["Granted to the role ServiceDeveloper"]}]
    assert cy["connections"] == [{"code": "erp", "why": ["Granted to cy by name"]}]
    runnable = [[row["integration"] for row in user["integrations"]] for user in (cy, di, vi)]
    assert runnable == [["FEED", "OPEN"], ["OPEN"], []]
    assert ben["schedules"] == [{"integration": "FEED", "runtime": "default", "state": "started", "obstacle": None}]
