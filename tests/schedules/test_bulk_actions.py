import pytest

from console.accounts.roles import Role
from console.audit.models import Entry
from schedules.models import Schedule
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.feeds import Feed, ical

BOTH = {"integrations": ["A", "B"]}


@pytest.fixture
def feeds(engine, api):
    feeds = [Feed(api, code=code) for code in "AB"]
    for feed in feeds:
        feed.schedule(ical("FREQ=DAILY;BYHOUR=9"))
    return feeds


def ticked(action):
    return f"/schedules/{action}/?" + "&".join(f"schedule={schedule.pk}" for schedule in Schedule.objects.all())


def each(feeds, field):
    return [feed.get("schedule")[field] for feed in feeds]


@pytest.mark.parametrize("through", ["api", "page"])
def test_each_is_changed_and_audited_as_a_single_one_is(api, pages, feeds, through):
    for action, state in [("start", "started"), ("pause", "paused"), ("resume", "started"), ("stop", "stopped")]:
        body = {"reason": "Year end"} if action == "pause" else {}
        if through == "api":
            assert api.post(f"/schedules/{action}", BOTH | body) == {"done": ["A", "B"], "refused": []}
        else:
            assert f"{action.title()} 2 schedules?" in pages.get(ticked(action), headers=HTMX).text
            assert "HX-Refresh" in pages.post(ticked(action), body, headers=HTMX).headers
        assert each(feeds, "state") == [state, state]
        entries = api.get("/audit?limit=2")["items"]
        assert [(entry["action"], entry["target"]) for entry in entries] == [(f"schedule.{action}", c) for c in "BA"]


def test_each_refusal_is_named_and_stops_no_other(api, feeds, tmp_path):
    api.put("/connections/out", {"type": "folder", "path": str(tmp_path)})
    guarded = Feed(api, [{"id": "files", "type": "read_files", "connection": "out", "pattern": "*.csv"}], code="C")
    guarded.schedule(ical("FREQ=DAILY"))
    feeds[0].post("schedule/start")
    ben = add_user("ben", Role.USER)
    outcomes = Api(ben).post("/schedules/start", {"integrations": ["A", "NONE", "C", "B", "B"]})
    assert outcomes["done"] == ["B"]
    why = {refused["integration"]: refused["detail"] for refused in outcomes["refused"]}
    assert ("is started" in why["A"], "no integration" in why["NONE"], "may not use" in why["C"]) == (True,) * 3
    assert Entry.objects.get(action="access.refused").changes["reason"]["after"] == why["C"]

    feeds[1].post("schedule/stop")
    pages = signed_in(ben)
    assert "A (started)" in pages.get(ticked("start"), headers=HTMX).text
    result = pages.post(ticked("start"), headers=HTMX).text
    assert "Started 1 of 3 schedules" in result
    assert "ben may not use the connection “out”" in result


def test_they_start_as_their_last_run_as_users_unless_that_is_turned_down(api, feeds):
    add_user("ben", Role.USER)
    feeds[0].post("schedule/start", {"run_as": "ben"})
    feeds[0].post("schedule/stop")
    cy = Api(add_user("cy", Role.USER))
    assert cy.post("/schedules/start", {"integrations": ["A"], "run_as": "ada"})["done"] == []
    cy.post("/schedules/start", BOTH)
    assert each(feeds, "run_as") == ["ben", "cy"]
    api.post("/schedules/stop", BOTH)
    api.post("/schedules/start", BOTH | {"keep_run_as": False})
    assert each(feeds, "run_as") == ["ada", "ada"]


@pytest.mark.parametrize("query", ["", "?schedule=x", "?schedule=999", f"?schedule={10**30}"])
def test_a_dialog_needs_ticked_schedules(pages, query):
    assert pages.get(f"/schedules/stop/{query}", headers=HTMX).status_code == 422
