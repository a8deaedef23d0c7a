"""A run uses its run-as user's access, and nobody borrows another's."""

import re

import pytest

from console.accounts.roles import Role
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.feeds import Feed, ical

HOURLY = ical("FREQ=HOURLY;BYHOUR=9,10,11,12")


@pytest.fixture
def grant(api, tmp_path):
    (tmp_path / "erp.sqlite3").touch()
    url = f"sqlite:///{tmp_path}/erp.sqlite3"
    erp = {"type": "database", "name": "Finance ERP", "url": url}
    return lambda *users: api.put("/connections/erp", erp | {"granted_to": {"users": users}})


@pytest.fixture
def ben(db):
    return add_user("ben", Role.DEVELOPER)


@pytest.fixture
def feed(engine, api, ben, grant):
    grant("ben")
    steps = [
        {"id": "pay", "type": "sql_query", "connection": "erp", "sql": "select 'salary 5000' as text"},
        {"id": "say", "type": "message", "text": "{{ pay.first.text }}"},
        {
            "id": "rows",
            "type": "map",
            "from": "pay",
            "fields": {"n": "{{ row.text | number if params.strict else 0 }}"},
        },
    ]
    return Feed(api, steps, parameters=[{"name": "strict", "type": "boolean", "default": False}])


@pytest.fixture(params=["user_locked", "user_deleted", "lost role", "lost grant"])
def obstruct(request, api, grant):
    def obstruct():
        match request.param:
            case "user_locked":
                api.patch("/users/ben", {"locked": True})
            case "user_deleted":
                api.delete("/users/ben")
            case "lost role":
                api.patch("/users/ben", {"roles": ["ServiceViewer"]})
            case "lost grant":
                grant()
        return request.param if "_" in request.param else "lost_access"

    return obstruct


def test_the_schedule_does_not_run_and_history_says_why(engine, feed, obstruct):
    feed.start(HOURLY, run_as="ben")
    engine.run_until("09:30")
    cause = obstruct()
    engine.run_until("11:30")
    assert feed.history() == ["09:00 succeeded", f"10:00 skipped {cause} x2"]
    assert "ben" in feed.runs()[-1]["reason"]


def test_it_is_checked_again_as_each_run_starts(engine, feed, obstruct):
    feed.submit(run_as="ben")
    feed.submit()
    cause = obstruct()
    engine.work()
    engine.work()
    assert feed.history() == [f"submit skipped {cause}", "submit succeeded"]


def test_a_new_user_of_the_same_name_does_not_inherit_the_schedule(engine, api, feed):
    feed.start(HOURLY, run_as="ben")
    api.delete("/users/ben")
    add_user("ben", Role.ADMINISTRATOR)
    engine.run_until("09:00")
    assert feed.history() == ["09:00 skipped user_deleted"]


def test_only_an_administrator_sees_or_can_use_the_choice(feed, ben, pages):
    feed.schedule(HOURLY)
    for action, dialog in [("runs", "submit/"), ("schedule/start", "schedule/start/")]:
        Api(ben).post(f"{feed.path}/{action}", {"run_as": "ada"}, status=403)
        assert 'name="run_as"' in pages.get(f"{feed.path}/{dialog}").text
        assert 'name="run_as"' not in signed_in(ben).get(f"{feed.path}/{dialog}").text
        forged = signed_in(ben).post(f"{feed.path}/{dialog}", {"mode": "schedule", "run_as": "ada"}, headers=HTMX)
        assert "Your roles don" in forged.text
    assert (feed.runs(), feed.get("schedule")["state"]) == ([], "stopped")


def test_a_user_who_could_not_run_it_cannot_be_chosen(feed):
    add_user("cy", Role.USER)
    assert "no access to the connection “Finance ERP”" in feed.post("runs", {"run_as": "cy"}, status=422)["detail"]
    assert "no user" in feed.post("runs", {"run_as": "nobody"}, status=422)["detail"]


def test_whoever_causes_or_shapes_a_run_needs_its_connections(engine, feed):
    cy = Api(add_user("cy", Role.DEVELOPER))
    run = feed.submit()
    engine.work()
    feed.schedule(HOURLY)
    cy.post(f"{feed.path}/schedule/start", status=403)
    feed.post("schedule/start")
    cy.post(f"{feed.path}/schedule/pause")
    cy.post(f"{feed.path}/schedule/resume", status=403)
    cy.post(f"{feed.path}/activate", status=403)
    cy.post(f"{feed.path}/runs", status=403)
    cy.post(f"/runs/{run}/resubmit", status=403)
    cy.put(f"{feed.path}/schedule", HOURLY, status=403)
    cy.patch(f"{feed.path}/parameters", {"strict": True}, status=403)
    cy.put(
        "/integrations/CALLER",
        {"name": "Caller", "steps": [{"id": "go", "type": "run_integration", "integration": "FEED"}]},
    )
    cy.post("/integrations/CALLER/activate", status=403)


def test_pages_say_so_before_anything_is_typed(engine, feed, ben):
    run = feed.submit()
    engine.work()
    feed.schedule(HOURLY)
    his, cys = signed_in(ben), signed_in(add_user("cy", Role.USER))
    go_ahead = re.compile('<button class="button (primary|danger)')
    within = ["submit", "parameters", "schedule/start", "schedule/resume", "schedule/edit", "backfill", "memory/reset"]
    for address in [*(f"{feed.path}/{each}/" for each in within), f"/runs/resubmit/?run={run}"]:
        allowed, barred = his.get(address, headers=HTMX).text, cys.get(address, headers=HTMX).text
        assert "cy may not use the connection “Finance ERP”" in barred, address
        assert "may not use" not in allowed, address
        assert go_ahead.search(allowed), address
        assert not go_ahead.search(barred), address


@pytest.mark.parametrize(
    ("role", "granted", "sees"), [(Role.USER, True, True), (Role.USER, False, False), (Role.AUDITOR, True, False)]
)
def test_record_values_need_the_role_and_the_connections(engine, feed, grant, role, granted, sees):
    run = feed.submit(parameters={"strict": True})
    engine.work()
    cy = add_user("cy", role)
    grant(*["cy"] * granted)
    reply = Api(cy).get(f"/runs/{run}")
    assert "rows" in reply["reason"]
    seen = [reply["reason"], str(reply["steps"]), str(Api(cy).get("/runs"))]
    seen += [signed_in(cy).get(page).text for page in (f"/runs/{run}/", "/runs/", f"{feed.path}/")]
    assert {"salary 5000" in text for text in seen} == {sees}


@pytest.mark.parametrize("is_active", [True, False])
def test_running_another_integration_needs_the_use_of_its_connections(api, feed, is_active):
    if not is_active:
        feed.post("deactivate")
    steps = [{"id": "next", "type": "run_integration", "integration": feed.code}]
    first = Feed(Api(add_user("eve", Role.DEVELOPER)), steps, code="FIRST", activate=False)
    assert "Finance ERP" in first.post("activate", status=403)["detail"]


@pytest.mark.parametrize("is_chained", [False, True])
def test_starting_as_the_kept_user_lends_none_of_their_access(api, feed, is_chained):
    if is_chained:
        feed = Feed(api, [{"id": "next", "type": "run_integration", "integration": feed.code}], code="FIRST")
    feed.start(HOURLY, run_as="ben")
    feed.post("schedule/stop")
    eve = Api(add_user("eve", Role.DEVELOPER))
    assert "Finance ERP" in eve.post(f"{feed.path}/schedule/start", status=403)["detail"]
    eve.put(f"{feed.path}/schedule?start=true", HOURLY, status=403)
    eve.post("/schedules/start", {"integrations": [feed.code]})
    assert feed.get("schedule")["state"] == "stopped"
