"""Finding runs, and resubmitting them."""

import pytest

from tests.support.clients import HTMX
from tests.support.feeds import Feed, ical

STEPS = [
    {"id": "seen", "type": "message", "text": "{{ params.n }} {{ run.event_time }} {{ run.previous_success_time }}"},
    {"id": "next", "type": "assign", "parameter": "n", "value": "{{ params.n + 1 }}"},
    {"id": "divide", "type": "message", "text": "{{ 1 / params.n }}"},
]


@pytest.fixture
def feed(engine, api):
    """It failed at 09:00, and succeeded at 10:00."""
    feed = Feed(api, STEPS, parameters=[{"name": "n", "type": "number"}])
    feed.start(ical("FREQ=DAILY;BYHOUR=9,10"))
    engine.run_until("09:30")
    api.patch(f"{feed.path}/parameters", {"n": 5})
    engine.run_until("10:30")
    return feed


@pytest.mark.parametrize(
    ("query", "statuses"),
    [
        ("status=failed", ["failed"]),
        ("text=DIVIDED", ["failed"]),
        ("since=2027-01-04T09:30:00Z", ["succeeded"]),
        ("until=2027-01-04T09:30:00Z&run_as=ada&runtime=default&trigger=schedule", ["failed"]),
        ("integration=OTHER", []),
        ("until=2027-01-03", []),
    ],
)
def test_the_page_and_the_api_filter_alike(api, pages, feed, query, statuses):
    assert [run["status"] for run in api.get(f"/runs?{query}")["items"]] == statuses
    assert [shown.run.status for shown in pages.get(f"/runs/?{query}").context["rows"]] == statuses


def test_a_run_is_found_by_its_number_as_shown(pages, feed):
    number = feed.runs()[0]["id"]
    assert [shown.run.pk for shown in pages.get("/runs/", {"id": f"Run {number:,}"}).context["rows"]] == [number]


def test_new_runs_are_announced_and_not_added(pages, feed):
    newest = feed.runs()[-1]["id"]
    feed.submit()
    news = pages.get("/runs/news/", {"newest": newest}).text
    assert "Show 1 new run" in news
    assert "<tr" not in news


def test_failures_group_by_cause_across_integrations(engine, api, feed):
    Feed(api, STEPS, code="OTHER", parameters=[{"name": "n", "type": "number"}]).submit()
    Feed(api, [{"id": "end", "type": "stop", "outcome": "failed"}], code="THIRD").submit()
    engine.work()
    groups = api.get("/runs/causes")["items"]
    assert [(group["runs"], group["integrations"]) for group in groups] == [(2, ["OTHER", "FEED"]), (1, ["THIRD"])]


@pytest.mark.parametrize(
    ("mode", "seen", "n"),
    [
        ("schedule", "6 2027-01-04T09:00:00Z 2027-01-04T10:00:00Z", 7),
        ("adhoc", "0 2027-01-04T09:00:00Z 1970-01-01T00:00:00Z", 6),
    ],
)
def test_a_resubmitted_run_has_the_current_or_the_original_values(engine, api, feed, mode, seen, n):
    failed = feed.runs()[0]["id"]
    again = api.post(f"/runs/{failed}/resubmit", {"mode": mode})["id"]
    engine.work()
    run = feed.run(again)
    assert (run["trigger"], run["original_id"], run["steps"][0]["message"]) == ("resubmit", failed, seen)
    assert feed.get("parameters") == {"n": n}


def test_many_runs_are_resubmitted_and_aborted_with_each_refusal_named(api, pages, feed):
    ended = [run["id"] for run in feed.runs()]
    pages.post(f"/runs/resubmit/?run={ended[0]}&run={ended[1]}", {"mode": "schedule"}, headers=HTMX)
    assert feed.history()[2:] == ["resubmit queued", "resubmit waiting"]
    outcomes = api.post("/runs/abort", {"runs": [run["id"] for run in feed.runs()]})
    assert [refused["run"] for refused in outcomes["refused"]] == ended
    assert feed.history()[2:] == ["resubmit aborted"] * 2


def test_the_dialog_lists_the_steps_that_had_already_written(engine, api, pages, tmp_path):
    (tmp_path / "erp.sqlite3").touch()
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/erp.sqlite3"})
    write = {"id": "prepare", "type": "sql_execute", "connection": "erp", "sql": "create table t (a)"}
    run = Feed(api, [write, {"id": "end", "type": "stop", "outcome": "failed"}]).submit()
    engine.work()
    dialog = pages.get("/runs/resubmit/", {"run": run}).text
    assert "“prepare”" in dialog
    assert "“end”" not in dialog


def test_a_run_links_to_the_schedule_that_it_ran_under(pages, feed):
    feed.schedule(ical("FREQ=DAILY;BYHOUR=17"))
    page = pages.get(f"/runs/{feed.runs()[0]['id']}/schedule/").text
    assert "BYHOUR=9,10" in page
    assert "BYHOUR=17" not in page


def test_a_bare_until_date_includes_that_day(api, feed):
    assert len(api.get("/runs?since=2027-01-04&until=2027-01-04")["items"]) == 2
