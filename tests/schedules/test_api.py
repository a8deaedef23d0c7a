import pytest

from console.accounts.roles import Role
from console.runtimes import Runtime
from tests.support.clients import Api, add_user
from tests.support.feeds import ical

PATH = "/integrations/FEED/schedule"
HOURLY = ical("FREQ=HOURLY;BYMINUTE=0")
NOW = "2027-01-04T12:41:16Z"


def clocks(times):
    return [time[11:16] for time in times]


def test_what_is_fetched_can_be_sent_back(api, feed):
    feed.start(HOURLY | {"name": "Hourly", "time_zone": "europe/berlin", "until": "2027-12-31"})
    feed.post("schedule/pause", {"reason": "Stocktaking"})
    fetched = api.get(PATH)
    assert (fetched["state"], fetched["run_as"], fetched["time_zone"]) == ("paused", "ada", "Europe/Berlin")
    assert api.put(PATH, fetched) == fetched


def test_saving_sets_neither_the_state_nor_the_user(api, feed):
    saved = api.put(PATH, HOURLY | {"state": "started", "run_as": "ada"})
    assert (saved["state"], saved["run_as"]) == ("stopped", None)


def test_a_schedule_is_deleted_only_while_it_is_off(api, feed):
    feed.start(HOURLY)
    assert "Stop the schedule" in api.delete(PATH, status=409)["detail"]
    feed.post("schedule/stop")
    api.delete(PATH, status=204)
    assert "no schedule" in api.get(PATH, status=404)["detail"]


def test_each_runtime_has_its_own_schedule_and_zone(api, feed):
    Runtime.objects.create(code="tokyo", name="Tokyo", time_zone="Asia/Tokyo")
    schedule = ical("FREQ=DAILY;BYHOUR=6", time_zone="runtime")
    api.put(f"{PATH}?runtime=tokyo", schedule)
    api.get(PATH, status=404)
    asked = {"schedule": api.get(f"{PATH}?runtime=tokyo"), "now": NOW, "count": 1}
    assert api.post("/preview?runtime=tokyo", asked)["times"] == ["2027-01-05T06:00:00+09:00"]
    api.post("/preview?runtime=mars", asked, status=404)


@pytest.mark.parametrize(
    ("schedule", "field", "words"),
    [
        ({"rules": [{"kind": "simple", "repeat": {"minutes": 9}}]}, "rules.0.repeat", "10 minutes"),
        (ical("FREQ=SECONDLY"), "rules.0.expression", "one minute"),
        ({"rules": [{"kind": "once"}]}, "from", "start date"),
        (HOURLY | {"calendar": "office"}, "calendar", "no business calendar"),
        (HOURLY | {"timezone": "UTC"}, "timezone", "no such field"),
    ],
)
def test_every_call_names_the_same_fault(api, feed, schedule, field, words):
    refusal = api.put(PATH, schedule, status=422)
    assert [error["field"] for error in refusal["errors"]] == [field]
    assert words in refusal["detail"]
    assert api.post(f"{PATH}/changes", schedule, status=422) == refusal
    assert api.post("/preview", {"schedule": schedule}, status=422) == refusal


@pytest.mark.parametrize("body", [None, [], "daily", 5])
def test_a_body_that_is_no_schedule_is_refused(api, feed, body):
    api.put(PATH, body, status=422)
    api.post("/preview", {"schedule": body}, status=422)


def test_a_preview_gives_the_zones_offset_and_says_what_shifted_a_time(api):
    schedule = ical("FREQ=DAILY;BYHOUR=2;BYMINUTE=30", time_zone="Europe/Berlin")
    seen = api.post("/preview", {"schedule": schedule, "now": "2027-03-27T00:00Z", "count": 2})
    assert seen["description"] == "Every day at 02:30"
    assert seen["times"] == ["2027-03-27T02:30:00+01:00", "2027-03-28T03:30:00+02:00"]
    assert seen["marks"] == [None, "Moved from 02:30, which the clocks skip."]
    assert "clocks go forward" in seen["notes"][0]


def test_a_preview_starts_now_unless_told_otherwise(api, engine):
    times = api.post("/preview", {"schedule": HOURLY})["times"]
    assert (times[0], len(times)) == ("2027-01-04T08:00:00+00:00", 10)


@pytest.mark.parametrize("asked", [{"count": 0}, {"count": 1001}, {"now": "9999-12-31T23:00Z"}, {"now": "soon"}])
def test_a_preview_is_bounded(api, asked):
    assert api.post("/preview", {"schedule": HOURLY, **asked}, status=422)["errors"][0]["field"] in asked


def test_a_viewer_may_look_but_not_change(feed):
    feed.schedule(HOURLY)
    viewer = Api(add_user("vic", Role.VIEWER))
    assert viewer.post("/preview", {"schedule": viewer.get(PATH)})["times"]
    viewer.put(PATH, HOURLY, status=403)
    viewer.delete(PATH, status=403)


def test_changes_are_those_that_saving_then_makes(api, feed, engine):
    feed.start({"rules": [{"kind": "simple", "repeat": {"minutes": 30}}]})
    engine.run_until("08:10")
    proposed = {"rules": [{"kind": "simple", "repeat": {"minutes": 45}}], "run_on_start": True}
    changes = api.post(f"{PATH}/changes?limit=2", proposed)
    assert (clocks(changes["added"]), clocks(changes["dropped"])) == (["08:45", "10:15"], ["08:30", "09:00"])
    assert (changes["more_added"], changes["more_dropped"]) == (True, True)
    assert feed.future() == ["08:30", "09:00", "09:30"]
    feed.schedule(proposed)
    assert feed.future() == ["08:45", "09:30", "10:15"]


def test_a_rare_added_run_is_found_among_frequent_ones(api, feed):
    feed.start(ical("FREQ=MINUTELY;BYHOUR=9"))
    changes = api.post(f"{PATH}/changes", ical("FREQ=YEARLY;BYMONTH=6;BYMONTHDAY=1;BYHOUR=9,10;COUNT=2"))
    assert (changes["added"], changes["more_added"]) == (["2027-06-01T10:00:00Z"], False)


def test_runs_within_a_pause_are_neither_added_nor_dropped(api, feed):
    feed.start(HOURLY)
    feed.post("schedule/pause", {"reason": "Stocktaking", "until": "2027-01-04T12:00Z"})
    changes = api.post(f"{PATH}/changes?limit=1", ical("FREQ=HOURLY;BYMINUTE=30"))
    assert (clocks(changes["added"]), clocks(changes["dropped"])) == (["12:30"], ["12:00"])


def test_a_stopped_schedule_has_no_coming_runs_to_change(api, feed):
    feed.schedule(HOURLY)
    changes = api.post(f"{PATH}/changes", ical("FREQ=DAILY"))
    assert (changes["added"], changes["dropped"]) == ([], [])


@pytest.mark.parametrize(
    "sent",
    [
        {"@type": "ProcessSchedules", "Schedule": [{"minutes": "0,30", "hours": 6, "daysOfWeek": "2-6"}]},
        "Schedule: [{minutes: 0,30, hours: 6, daysOfWeek: 2-6}]",
    ],
)
def test_a_boomi_object_becomes_rules_that_a_schedule_takes(api, sent):
    schedule = api.post("/rules/from-boomi", sent)
    times = api.post("/preview", {"schedule": schedule, "now": "2027-01-08T06:10Z", "count": 2})["times"]
    assert times == ["2027-01-08T06:30:00+00:00", "2027-01-11T06:00:00+00:00"]


def test_something_else_is_not_taken_for_a_boomi_object(api):
    assert "No schedule was found" in api.post("/rules/from-boomi", {"name": "x"}, status=422)["detail"]


def test_moving_the_from_of_a_started_schedule_is_not_a_start(api, feed):
    feed.start(HOURLY)
    past = {"from": "2020-01-01T00:00:00", "run_on_start": True, "rules": [{"kind": "once"}]}
    assert "never runs" in api.put(PATH, past, status=422)["detail"]
    assert api.get(PATH)["state"] == "started"
