"""One answer to "will this run?", which is what the scheduler then does."""

import re

import pytest
from django.utils.html import strip_tags

from console.accounts.roles import Role
from console.integrations import deployments
from runs.models import Run
from runs.upcoming import outlook
from tests.support.clients import add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical

HOURLY = ical("FREQ=HOURLY;BYHOUR=9,10,11,12,13")
COPY = [{"id": "read", "type": "read_files", "connection": "inbox", "pattern": "*.csv"}]
FEED = "/integrations/FEED/schedule"
SKIP_TEN = ("POST", f"{FEED}/skip", {"due_at": "2027-01-04T10:00:00Z"})
PAUSE = ("POST", f"{FEED}/pause", {"until": "2027-01-04T11:30:00Z"})
PAUSE_ALL = ("POST", "/runtimes/default/pause", {"reason": "Upgrade", "until": "2027-01-04T12:30:00Z"})
NO_ROLE = ("PATCH", "/users/ben", {"roles": [Role.VIEWER]})


@pytest.fixture
def feed(engine, api, tmp_path):
    add_user("ben", Role.USER)
    api.put(
        "/connections/inbox",
        {"name": "Inbox", "type": "folder", "path": str(tmp_path), "granted_to": {"users": ["ben"]}},
    )
    feed = Feed(api, COPY)
    feed.start(HOURLY, run_as="ben")
    return feed


@pytest.mark.parametrize(
    ("calls", "causes"),
    [
        ([], "- - - - -"),
        ([SKIP_TEN], "- request - - -"),
        ([SKIP_TEN, PAUSE], "pause request pause - -"),
        ([SKIP_TEN, PAUSE_ALL], "hold request hold hold -"),
        ([PAUSE, PAUSE_ALL], "pause pause pause hold -"),
        ([("POST", f"{FEED}/pause", {})], "pause pause pause pause pause"),
        ([SKIP_TEN, PAUSE, NO_ROLE, PAUSE_ALL], "pause request pause lost_access lost_access"),
        ([("PATCH", "/users/ben", {"locked": True})], "user_locked " * 5),
        ([("DELETE", "/users/ben", None)], "user_deleted " * 5),
    ],
)
def test_what_is_foretold_is_what_happens(engine, api, feed, calls, causes):
    for call in calls:
        api.call(*call)
    times, foretold = [at(f"{hour}:00") for hour in range(9, 14)], outlook.of(deployments.find("FEED"))
    assert [found.cause if (found := foretold.skip_reason_at(time)) else "-" for time in times] == causes.split()
    assert foretold.next_run == next((time for time in times if not foretold.skip_reason_at(time)), None)
    engine.run_until("13:30")
    happened = [run.cause or "-" for run in Run.objects.order_by("due_at") for _ in range(run.covers)]
    assert happened == causes.split()


@pytest.mark.parametrize("taken", ["role", "grant"])
def test_taking_away_access_asks_first_and_then_no_page_promises_a_run(api, pages, feed, tmp_path, taken):
    address, typed = {
        "role": ("/users/ben/edit/", {"roles": [Role.VIEWER]}),
        "grant": ("/connections/inbox/", {"name": "Inbox", "path": str(tmp_path)}),
    }[taken]
    asked = pages.post(address, typed).text
    assert "1 schedule will stop running" in asked
    assert "<li>Feed<small>The run-as user ben has no" in asked
    assert feed.get("schedule/outlook")["next_run"] == "2027-01-04T09:00:00Z"
    accept = re.search(r'name="accept" value="(.*?)" autofocus>', asked)[1]
    assert pages.post(address, typed | {"accept": accept}).status_code == 302

    assert feed.get("schedule/outlook")["next_run"] is None
    assert {run["cause"] for run in api.get("/future-runs")["items"]} == {"lost_access"}
    for page in ("", "FEED/", "FEED/schedule/", "FEED/submit/"):
        text = pages.get(f"/integrations/{page}").text.lower()
        assert ("will not run" in text, "next run <" in text) == (True, False)
    assert pages.get("/").context["coming"] == []
    calendar = pages.get("/future-runs/calendar/")
    assert "1 schedule will not run" in calendar.text
    assert not any(day.runs for week in calendar.context["weeks"] for day in week)


def test_locking_a_user_does_not_preselect_letting_their_schedules_stop(pages, feed):
    assert "Choose who takes over" in pages.post("/users/ben/lock/").text
    assert feed.get("schedule/outlook")["blocked"] is None
    pages.post("/users/ben/lock/", {"hand_over_to": "(nobody)"})
    assert feed.get("schedule/outlook")["blocked"] == "The run-as user ben is locked."


def test_the_runs_after_a_pause_are_listed_with_their_skips(api, pages, feed):
    Feed(api, code="OTHER").start(ical("FREQ=DAILY;BYHOUR=12;BYMINUTE=30"))
    feed.post("schedule/skip", {"due_at": "2027-01-04T12:00Z"})
    api.call(*PAUSE)
    listed = [(run["due_at"][11:16], run["cause"]) for run in api.get("/future-runs?limit=3")["items"]]
    assert listed == [("12:00", "request"), ("12:30", None), ("13:00", None)]
    assert [run.due_at for run in pages.get("/").context["coming"]] == [at("12:30"), at("13:00")]
    (today,) = [day for day in pages.get("/future-runs/calendar/").context["weeks"][1] if day.date.day == 4]
    assert [(share.first, share.runs) for share in today.shown] == [(at("12:30"), 1), (at("13:00"), 1)]
    assert "The schedule is paused until" in pages.get("/integrations/FEED/submit/").text


def test_future_runs_say_why_a_date_moved_and_in_which_zone(pages, feed):
    feed.schedule(ical("FREQ=MONTHLY;BYMONTHDAY=31;BYHOUR=9", on_closed_day="previous", time_zone="Europe/Berlin"))
    assert feed.get("future-runs")["items"][0]["moved"] == "Moved from Sunday 31 January 2027."
    assert "Moved from Sunday 31 January 2027." in pages.get("/future-runs/").text
    assert "(Europe/Berlin time)" in pages.get("/integrations/").text


def test_a_catch_up_shows_its_outage_and_a_stretch_that_was_run_later_is_made_good(engine, api, pages, feed):
    engine.look("12:30")
    engine.work()
    stretch, catch_up = feed.runs()
    assert "not running from 4 Jan 2027, 09:00:00 UTC, or earlier, until 4 Jan 2027, 12:30:00" in strip_tags(
        pages.get(f"/runs/{catch_up['id']}/").text
    )
    assert "3 due times did not run, from 4 Jan 2027, 09:00:00 UTC to 4 Jan 2027, 11:00:00" in strip_tags(
        pages.get("/runs/").text
    )
    api.post(f"/runs/{stretch['id']}/resubmit")
    engine.work()
    lines = api.get("/reports/due-times?since=2027-01-04&until=2027-01-04")["exceptions"]
    assert [(line["outcome"], line["times"]) for line in lines] == [("skipped", 2), ("made_good", 1), ("late", 1)]


@pytest.mark.parametrize("paused", [FEED, "/runtimes/default"])
def test_a_pause_until_the_year_9999_promises_no_run(api, pages, feed, paused):
    api.post(f"{paused}/pause", {"reason": "For good", "until": "9999-12-31T23:59:59Z"})
    assert feed.get("schedule/outlook")["next_run"] is None
    assert all(run["obstacle"] for run in api.get("/future-runs")["items"])
    for page in ("/", "/integrations/", "/future-runs/", "/future-runs/calendar/", f"{FEED}/"):
        assert pages.get(page).status_code == 200
