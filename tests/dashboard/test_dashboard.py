from collections import Counter

import pytest

from console.accounts.roles import Role
from runs.dashboard import counting
from runs.dashboard.models import Tally
from tests.support.clients import HTMX, add_user, signed_in
from tests.support.feeds import Feed, ical

DIVIDES = {
    "parameters": [{"name": "n", "type": "number"}],
    "steps": [{"id": "divide", "type": "message", "text": "{{ 1 / params.n }}"}],
}
HOURLY = ical("FREQ=HOURLY;BYHOUR=9,10,11,12")


def concerns(api):
    return {
        group["kind"]: [(each["integration"], each["text"]) for each in group["first"]]
        for group in api.get("/dashboard")["attention"]
    }


def totals(api, span="day"):
    return sum((Counter(piece["numbers"]) for piece in api.get(f"/dashboard?span={span}")["trend"]), Counter())


def test_an_integration_is_failing_until_a_run_in_sequence_succeeds(engine, api, pages):
    feed = Feed(api, **DIVIDES)
    feed.start(HOURLY)
    engine.run_until("10:00")
    feed.submit(mode="adhoc", parameters={"n": 1})
    engine.work()
    [(code, text)] = concerns(api)["failing"]
    assert (code, text.split(".")[0]) == ("FEED", "2 runs in a row")
    assert "2 runs in a row" in pages.get("/").text
    feed.submit(parameters={"n": 1})
    engine.work()
    assert concerns(api) == {}


def test_late_blocked_and_long_paused_schedules_need_attention(engine, api, admin):
    add_user("ben", Role.USER)
    Feed(api, code="LATE").start(ical("FREQ=WEEKLY;BYDAY=FR;BYHOUR=9"))
    Feed(api, code="BLOCKED").start(HOURLY, run_as="ben")
    paused = Feed(api, code="PAUSED")
    paused.start(HOURLY)
    paused.post("schedule/pause", {"reason": "Stocktake"})
    api.patch("/users/ben", {"locked": True})
    engine.look("09:00", days=4)
    engine.move_to("09:02", days=4)
    assert concerns(api) == {
        "late": [("LATE", "A run is overdue: no worker has taken it.")],
        "blocked": [("BLOCKED", "The run-as user ben is locked.")],
        "paused": [("PAUSED", "Stocktake")],
    }
    assert "Long paused" in signed_in(admin).get("/").text


def test_a_schedule_whose_user_lost_access_is_blocked_until_it_runs_again(engine, api):
    add_user("ben", Role.USER)
    Feed(api).start(HOURLY, run_as="ben")
    api.patch("/users/ben", {"roles": ["ServiceViewer"]})
    engine.run_until("09:00")
    assert concerns(api) == {"blocked": [("FEED", "The run-as user ben has no role with access to run integrations.")]}
    api.patch("/users/ben", {"roles": ["ServiceUser"]})
    engine.run_until("10:00")
    assert concerns(api) == {}


@pytest.mark.parametrize("span", ["day", "week", "month"])
def test_outcomes_and_lateness_are_counted_and_survive_merging(engine, api, span):
    feed = Feed(api)
    feed.start(HOURLY)
    Feed(api, code="OTHER").start(HOURLY)
    engine.run_until("09:00")
    engine.look("10:00:30")
    engine.work()
    feed.post("schedule/pause")
    engine.run_until("12:00")
    expected = {"succeeded": 6, "skipped": 2, "late_second": 4, "late_minute": 2}
    assert totals(api, span) == expected
    rows = Tally.objects.count()
    counting.merge()
    assert (totals(api, span), Tally.objects.count() < rows) == (expected, True)


def test_home_is_wherever_there_is_something_to_see(pages):
    assert pages.get("/").url == "/integrations/"
    assert signed_in(add_user("ben")).get("/").url == "/preferences/"


def test_a_parameter_has_a_history_and_an_earlier_value_is_put_back(engine, api, pages):
    steps = [{"id": "remember", "type": "assign", "parameter": "last", "value": "{{ run.started_at }}"}]
    feed = Feed(api, steps, parameters=[{"name": "last", "type": "datetime"}])
    api.patch(f"{feed.path}/parameters", {"last": "2026-06-01"})
    run = feed.submit()
    engine.work()
    history = [
        (change["value"], change["by"], change["run_id"]) for change in feed.get("parameters/last/history")["items"]
    ]
    assert history == [("2027-01-04T08:00:00Z", "", run), ("2026-06-01T00:00:00Z", "ada", None)]

    earlier, _ = pages.get(f"{feed.path}/parameters/last/").context["changes"][1]
    address = f"{feed.path}/parameters/?change={earlier.pk}"
    dialog = pages.get(address).text
    assert "1 Jun 2026" in dialog
    assert "sent again" in dialog
    pages.post(address, {"put_back": "yes"}, headers=HTMX)
    assert feed.get("parameters") == {"last": "2026-06-01T00:00:00Z"}
    assert len(pages.get(f"{feed.path}/").context["charts"]["Duration"].columns) == 1


def test_a_time_that_no_scheduler_took_is_late_and_one_that_waits_for_pause_all_is_not(engine, api):
    Feed(api).start(HOURLY)
    engine.move_to("09:02")
    assert concerns(api) == {"late": [("FEED", "A run is overdue: no scheduler has dealt with it.")]}
    api.post("/runtimes/default/pause", {"reason": "Moving the ERP"})
    assert concerns(api) == {}
    engine.look()
    assert concerns(api) == {}
