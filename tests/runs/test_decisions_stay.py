"""A skip, a run-as user and a rhythm outlast edits, calendar changes, Stop and Start."""

import re
from datetime import UTC, datetime

import pytest
from django.utils.html import strip_tags

from console.accounts.roles import Role
from console.common.validation import parse
from schedules.recurrence.calendars.business_days import BusinessDays, CalendarDefinition
from schedules.recurrence.counterparts import counterparts
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable
from tests.schedules.editor import Editor, words_of
from tests.support.clients import HTMX, Api, add_user, signed_in
from tests.support.engine import at
from tests.support.feeds import Feed, ical

PAYROLL = "FREQ=MONTHLY;BYMONTHDAY=29;BYHOUR=17"
FORTNIGHTLY = {"rules": [{"kind": "simple", "weeks": {"every": 2}, "days": {"weekdays": ["FR"]}, "at": ["17:00"]}]}
DAILY = "FREQ=DAILY;BYHOUR=17"
NEXT, PREVIOUS, SKIP = ({"on_closed_day": policy} for policy in ("next", "previous", "skip"))


def timetable(expression, closed=(), **more):
    days = BusinessDays(parse(CalendarDefinition, {"closed": list(closed)}))
    return Timetable(parse(Definition, ical(expression, **more)), at("08:00"), business_days=days)


def time(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("old", "skipped", "new", "expected"),
    [
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL.replace("17", "16")), ["01-29 16:00"]),
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL.replace("29", "5")), ["01-05 17:00"]),
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL.replace("29", "2")), []),  # January's has passed
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL.replace("29", "10,20")), []),
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL, time_zone="Asia/Tokyo"), ["01-29 08:00"]),
        (timetable(PAYROLL, **NEXT), "01-29 17:00", timetable(PAYROLL, ["2027-01-29"], **NEXT), ["02-01 17:00"]),
        (timetable(PAYROLL, ["2027-01-29"], **NEXT), "02-01 17:00", timetable(PAYROLL, **NEXT), ["01-29 17:00"]),
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL, ["2027-01-29"], **PREVIOUS), ["01-28 17:00"]),
        (timetable(PAYROLL), "01-29 17:00", timetable(PAYROLL, ["2027-01-29"], **SKIP), []),
        (timetable(DAILY), "01-06 17:00", timetable(DAILY.replace("17", "2")), ["01-06 02:00"]),
        (timetable(DAILY), "01-06 17:00", timetable(DAILY, ["2027-01-06"], **NEXT), []),  # Thursday has its own
        (timetable(f"{DAILY},18"), "01-06 18:00", timetable(f"{DAILY},19"), ["01-06 19:00"]),
        (timetable(f"{DAILY},18"), "01-06 17:00", timetable("FREQ=DAILY;BYHOUR=18,19"), []),
        (timetable(f"{DAILY},6"), "01-06 17:00", timetable("FREQ=DAILY;BYHOUR=6,11,18"), ["01-06 18:00"]),
        (timetable(f"{DAILY},6"), "01-06 17:00", timetable("FREQ=DAILY;BYHOUR=6,16,18"), []),
        (timetable(f"{DAILY},6"), "01-06 17:00", timetable("FREQ=DAILY;BYHOUR=15"), []),
        (timetable(f"{DAILY};BYDAY=FR"), "01-15 17:00", timetable(f"{DAILY};BYDAY=MO"), ["01-11 17:00"]),
        (
            timetable(f"{DAILY};BYDAY=SA,SU", **NEXT),
            "01-11 17:00",
            timetable(f"{DAILY};BYDAY=SA,SU"),
            ["01-09 17:00", "01-10 17:00"],
        ),
    ],
)
def test_which_run_is_the_same_run(old, skipped, new, expected):
    assert old.first_from(time(skipped)) == time(skipped)
    assert counterparts(time(skipped), old, new, at("08:00")) == [time(text) for text in expected]


@pytest.fixture
def feed(engine, api):
    return Feed(api)


def skip_first(feed):
    feed.post("schedule/skip", {"due_at": feed.get("future-runs")["items"][0]["due_at"]})


def skipped(feed):
    return [run["due_at"][5:16] for run in feed.get("future-runs")["items"] if run["skipped_by"]]


def accept_in(page):
    (box,) = re.findall(r'<input type="checkbox" name="accept"[^>]*>', page.text)
    assert "checked" not in box
    return re.search(r'value="(.*?)"', box)[1]


def test_a_skip_follows_its_run_through_an_edit_a_calendar_change_and_a_stop(engine, api, feed):
    api.put("/calendars/office", {})
    feed.start(ical(PAYROLL, calendar="office", **PREVIOUS))
    skip_first(feed)
    earlier = ical(PAYROLL.replace("17", "16"), calendar="office", **PREVIOUS)
    assert feed.post("schedule/changes", earlier)["skips"][0]["to"] == ["2027-01-29T16:00:00Z"]
    feed.schedule(earlier)
    feed.post("schedule/stop")
    api.put("/calendars/office", {"closed": ["2027-01-29"]})
    feed.post("schedule/start")
    assert skipped(feed) == ["01-28T16:00"]
    moves = [entry["changes"]["skipped"]["after"] for entry in api.get("/audit?action=schedule.skip")["items"]]
    assert sorted(moves) == ["2027-01-28T16:00:00Z", "2027-01-29T16:00:00Z", "2027-01-29T17:00:00Z"]
    engine.run_until("00:00", days=30)
    assert feed.history() == ["16:00 skipped request"]


def test_a_calendar_change_that_loses_a_skip_asks_first(api, pages, feed):
    api.put("/calendars/office", {})
    feed.start(ical(DAILY, calendar="office", **NEXT))
    feed.post("schedule/skip", {"due_at": "2027-01-06T17:00Z"})
    assert "6 Jan 2027" in api.put("/calendars/office", {"closed": ["2027-01-06"]}, status=409)["detail"]
    typed = {"name": "Office", "usual_weekend": "on", "closed": "6 Jan 2027"}
    accept = accept_in(pages.post("/calendars/office/edit/", typed))
    feed.post("schedule/skip", {"due_at": "2027-01-07T17:00Z"})
    feed.post("schedule/skip", {"due_at": "2027-01-13T17:00Z"})
    more = pages.post("/calendars/office/edit/", typed | {"closed": "6 Jan 2027\n13 Jan 2027", "accept": accept})
    assert "2 skips will be lost" in more.text
    assert api.get("/calendars/office")["closed"] == []
    assert pages.post("/calendars/office/edit/", typed | {"accept": accept}).status_code == 302
    assert skipped(feed) == ["01-07T17:00", "01-13T17:00"]


def test_a_skip_for_today_follows_a_repeat_that_is_started_again(engine, feed):
    feed.start(ical("FREQ=HOURLY"))
    engine.run_until("08:10")
    feed.post("schedule/skip", {"due_at": "2027-01-04T12:00Z"})
    feed.post("schedule/stop")
    engine.run_until("08:20")
    feed.post("schedule/start")
    assert skipped(feed) == ["01-04T12:20"]


def test_a_schedule_with_a_rhythm_is_not_refused_for_days_on_which_it_was_not_started(feed):
    feed.start(ical("FREQ=WEEKLY;BYHOUR=17"))
    feed.schedule(ical("FREQ=WEEKLY;BYHOUR=17", **SKIP))
    feed.post("schedule/stop")
    feed.start(ical("FREQ=WEEKLY;BYHOUR=16", **SKIP))
    assert feed.get("future-runs")["items"][0]["due_at"] == "2027-01-04T16:00:00Z"


def test_the_editors_preview_marks_a_skipped_run(pages, feed):
    feed.start(ical(PAYROLL))
    skip_first(feed)
    edited = Editor(pages).rule(ical__expression=PAYROLL.replace("17", "16"))
    assert "Fri 29 Jan 2027 16:00 Skipped by ada Mon 29 Mar" in words_of(edited.post("preview"))


def test_save_and_start_blames_no_field_for_a_run_as_user_who_cannot_run(api, pages, feed):
    add_user("robot", Role.USER)
    feed.start(ical(PAYROLL), run_as="robot")
    feed.post("schedule/stop")
    api.patch("/users/robot", {"locked": True})
    reply = Editor(pages).post("save", confirmed="yes", and_start="yes")
    assert "robot is locked" in words_of(reply)
    assert "and then Start Schedule" in words_of(reply)
    assert "data-control" not in reply.text


def test_a_stopped_schedule_shows_its_skips_and_lets_them_be_undone(pages, feed):
    feed.start(ical(PAYROLL))
    skip_first(feed)
    feed.post("schedule/stop")
    assert "Undo skip" in pages.get("/integrations/FEED/schedule/").text
    feed.post("schedule/unskip", {"due_at": "2027-01-29T17:00Z"})
    feed.post("schedule/start")
    assert skipped(feed) == []


@pytest.mark.parametrize("path", ["/integrations/FEED/schedule", "/runtimes/default"])
def test_resuming_runs_no_time_that_was_marked_skip_and_keeps_the_run_as_user(engine, api, feed, path):
    add_user("robot", Role.USER)
    feed.start(ical("FREQ=DAILY;BYHOUR=9,10"), run_as="robot")
    feed.post("schedule/skip", {"due_at": "2027-01-04T10:00Z"})
    api.post(f"{path}/pause", {"reason": "Stocktake"})
    engine.run_until("10:30")
    api.post(f"{path}/resume", {"run_latest": True})
    engine.work()
    ran = [(run["event_time"], run["run_as"]) for run in feed.runs() if run["status"] == "succeeded"]
    assert ran == [("2027-01-04T09:00:00Z", "robot")]


def test_the_run_as_user_stays_until_someone_changes_it(api, pages, feed):
    add_user("robot", Role.USER)
    ben = add_user("ben", Role.USER)
    bens, start = Api(ben), "/integrations/FEED/schedule/start"
    feed.start(FORTNIGHTLY, run_as="robot")
    for restart in (lambda: bens.post(start), lambda: api.post("/schedules/start", {"integrations": ["FEED"]})):
        feed.post("schedule/stop")
        for client in (pages, signed_in(ben)):
            assert '<option value="robot" selected>' in client.get(f"{start}/", headers=HTMX).text
        restart()
        assert feed.get("schedule")["run_as"] == "robot"
    feed.post("schedule/stop")
    api.patch("/users/robot", {"locked": True})
    assert "robot is locked. Choose another" in bens.post(start, status=422)["detail"]
    bens.post(start, {"run_as": "ada"}, status=403)
    assert bens.post(start, {"run_as": "ben"})["run_as"] == "ben"


@pytest.mark.parametrize(
    ("schedule", "body", "first"),
    [
        (FORTNIGHTLY, {}, "01-22T17:00"),
        (FORTNIGHTLY, {"afresh": True}, "01-15T17:00"),
        (ical("FREQ=DAILY;INTERVAL=3;BYHOUR=9"), {}, "01-13T09:00"),
        (ical("FREQ=MONTHLY;BYHOUR=9"), {}, "02-04T09:00"),
        (ical("FREQ=DAILY;COUNT=2;BYHOUR=13"), {}, "01-12T13:00"),
        (ical("FREQ=MINUTELY;INTERVAL=10"), {}, "01-12T12:03"),
    ],
)
def test_stop_and_start_keeps_a_rhythm_of_days_weeks_or_months(engine, feed, schedule, body, first):
    feed.start(schedule)
    feed.post("schedule/stop")
    engine.move_to("12:03", days=8)
    feed.post("schedule/start", body)
    assert feed.get("schedule/outlook")["next_run"][5:16] == first


def test_start_says_when_every_two_weeks_first_runs_and_why(engine, admin, pages, feed):
    feed.schedule(FORTNIGHTLY)
    start = "/integrations/FEED/schedule/start/"
    fresh = strip_tags(pages.get(start).text)
    assert "The first run is on Fri 8 Jan 2027" in fresh
    assert "counts from the week of Monday 4 January 2027, when the schedule starts." in fresh
    assert "Start afresh" not in fresh
    feed.post("schedule/start")
    feed.post("schedule/stop")
    engine.move_to("12:00", days=8)
    pages = signed_in(admin)
    again = strip_tags(pages.get(start).text)
    assert re.findall(r"The first run is on Fri (\d+) Jan", again) == ["22", "15"]
    assert "4 January 2027, when the schedule was first started." in again
    pages.post(start, {"afresh": "false"})
    assert feed.get("schedule/outlook")["next_run"] == "2027-01-22T17:00:00Z"
    feed.post("schedule/stop")
    pages.post(start, {"afresh": "true"})
    assert [change["what"] for change in feed.get("schedule/history?limit=3")["items"]] == [
        "Started afresh",
        "Stopped",
        "Started",
    ]


def test_a_change_reads_as_its_sentence_before_and_after(api, feed):
    feed.start(ical(PAYROLL))
    feed.schedule(ical(PAYROLL.replace("17", "16"), retries=1))
    edit, start, added = feed.get("schedule/history")["items"]
    assert [change["what"] for change in (edit, start, added)] == ["Edited", "Started", "Added"]
    assert [line["label"] for line in edit["lines"]] == ["Runs", "If a run fails"]
    audited = api.get("/audit?action=schedule.edit")["items"][0]["changes"]["runs"]
    for sentences in (edit["lines"][0], audited):
        assert "at 17:00" in sentences["before"].lower()
        assert "at 16:00" in sentences["after"].lower()
