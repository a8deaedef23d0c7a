"""What a schedule may wait for, and taking away what is waited for."""

from console.accounts.roles import Role
from tests.support.clients import HTMX, Api, add_user
from tests.waiting.office import STATEMENT, Load, cron, on


def refusal(load, *wait_for):
    reply = load.api.put(f"{load.path}/schedule", cron("0 9 * * *", wait_for=list(wait_for)), status=422)
    return reply["detail"]


def test_a_cycle_is_refused_with_its_way_round(office):
    first = office.load("A")
    office.load("B", wait_for=[on("A")])
    last = office.load("C", wait_for=[on("B")])
    assert refusal(first, on("C")).endswith("“C” waits for “B”, which waits for this one.")
    assert "its own integration" in refusal(first, on("A"))
    last.schedule(cron("0 9 * * *"))
    assert first.schedule(cron("0 9 * * *", wait_for=[on("C")]))["wait_for"] == [on("C")]


def test_what_can_never_come_is_refused(office, api):
    office.bank()
    api.put("/connections/web", {"type": "http", "base_url": "https://example.com"})
    load = Load(api, "AP")
    for entry, words in [
        (on("ap"), "Did you mean “AP”?"),
        ({}, "Give either an integration, or a connection and a pattern."),
        (STATEMENT | {"connection": "nope"}, "There is no connection"),
        (STATEMENT | {"connection": "web"}, "holds no files"),
        (STATEMENT | {"pattern": "../x.csv"}, "can't leave"),
        (STATEMENT | {"pattern": "{{ params.day }}.csv"}, "only run.business_date and run.event_time"),
        (STATEMENT | {"pattern": "{{ run.business_date | nope }}"}, "nope"),
    ]:
        assert words in refusal(load, entry)
    Api(add_user("uma", Role.USER)).put(f"{load.path}/schedule", cron("0 9 * * *", wait_for=[STATEMENT]), status=403)


def test_taking_away_what_is_waited_for_asks_first(office, engine, api, pages):
    office.bank()
    load, ledger = office.load("AP"), office.ledger(on("AP"), STATEMENT)
    assert "“Ledger”" in api.delete("/connections/bank", status=409)["detail"]
    assert "1 schedule waits for this: Ledger" in load.post("deactivate", status=409)["detail"]
    asked = pages.get("/integrations/AP/deactivate/", headers=HTMX).context["form"].loss
    pages.post("/integrations/AP/deactivate/", {"accept": " ".join(asked.keys)}, headers=HTMX)
    for path in [f"{load.path}/schedule", load.path]:
        api.delete(path, status=409)
        api.delete(f"{path}?leave_waiting=true")
    engine.look("10:00")
    assert ledger.unmet()[0] == "It has been deleted, or was never put on this runtime."
