import pytest

from tests.support.feeds import Feed, ical

TIMES = "{{ run.previous_event_time }} {{ run.previous_success_time }} {{ run.event_time }}"
STEPS = [
    {"id": "times", "type": "message", "text": TIMES},
    {"id": "count", "type": "assign", "parameter": "runs", "value": "{{ params.runs + 1 }}"},
]
CHRISTMAS = {"since": "2026-12-24T00:00:00Z", "until": "2026-12-26T23:59:59Z"}


@pytest.fixture
def feed(engine, api):
    feed = Feed(api, STEPS, parameters=[{"name": "runs", "type": "number"}])
    feed.start(ical("FREQ=DAILY;BYHOUR=9"))
    return feed


def seen(run):
    return run["steps"][0]["message"].replace("2026-12-", "").replace(":00:00Z", "")


def test_each_due_time_runs_in_turn_with_its_own_event_times_and_moves_nothing(engine, api, feed):
    backfill = feed.post("backfills", CHRISTMAS)
    first = engine.claim()
    assert engine.claim() is None
    assert api.get(f"/backfills/{backfill['id']}")["runs"] == {"running": 1, "waiting": 2}
    engine.finish(first)
    engine.work()
    assert [seen(run) for run in feed.runs()] == ["23T09 23T09 24T09", "24T09 24T09 25T09", "25T09 25T09 26T09"]
    assert feed.get("parameters") == {"runs": 0}
    engine.run_until("09:00")
    assert seen(feed.runs()[-1]) == "1970-01-01T00 1970-01-01T00 2027-01-04T09"


def test_a_backfill_and_the_sequence_do_not_wait_for_each_other(engine, api, feed):
    backfill = feed.post("backfills", CHRISTMAS)
    engine.claim()
    engine.run_until("09:00")
    feed.post("backfills", CHRISTMAS, status=409)
    assert api.post(f"/backfills/{backfill['id']}/abort")["runs"] == {"running": 1, "aborted": 2}
    assert feed.history()[-1] == "09:00 succeeded"


@pytest.mark.parametrize(
    ("schedule", "first_two"),
    [
        ({"rules": [{"kind": "simple", "repeat": {"minutes": 65}}]}, ["12-24T00:05", "12-24T01:10"]),
        ({"rules": [{"kind": "simple", "days": {"every": 3}}]}, ["12-26T08:00", "12-29T08:00"]),
        ({"rules": [{"kind": "interval", "every": 7, "unit": "hour"}]}, ["12-24T06:00", "12-24T13:00"]),
        ({"from": "2027-01-31T06:00", "rules": [{"kind": "simple", "months": {"every": 1}}]}, ["12-31T06:00"]),
        ({"time_zone": "Europe/Berlin", "rules": [{"kind": "simple", "weeks": {"every": 1}}]}, ["12-28T08:00"]),
    ],
)
def test_times_before_the_anchor_keep_the_rhythm(feed, schedule, first_two):
    feed.post("schedule/stop")
    feed.api.delete(f"{feed.path}/schedule")
    feed.start(schedule)
    times = feed.get("backfills/preview?since=2026-12-24&until=2027-01-01")["times"]
    assert [time[5:16] for time in times[:2]] == first_two


@pytest.mark.parametrize(
    ("period", "cause"),
    [
        ({"since": "2026-12-24", "until": "2030-01-01"}, "in the past"),
        ({"since": "2026-12-24 10:00", "until": "2026-12-24 11:00"}, "no due time"),
        ({"since": "1980-01-01", "until": "2026-12-24"}, "more than 10,000"),
    ],
)
def test_a_bad_period_is_refused(feed, period, cause):
    assert cause in feed.post("backfills", period, status=422)["detail"]


def test_a_flow_that_uses_no_event_time_is_refused(engine, api):
    feed = Feed(api)
    feed.schedule(ical("FREQ=DAILY"))
    assert "No step uses an event time" in feed.post("backfills", CHRISTMAS, status=409)["detail"]


def test_a_resubmitted_run_covers_its_own_period_and_moves_nothing(engine, api, feed, pages):
    feed.post("backfills", CHRISTMAS)
    engine.run_until("09:00")
    run_id = feed.runs()[0]["id"]
    for _ in range(2):
        assert "always replayed" in pages.get("/runs/resubmit/", {"run": run_id}).text
        run_id = api.post(f"/runs/{run_id}/resubmit")["id"]
        engine.work()
        assert (seen(feed.run(run_id)), feed.get("parameters")) == ("23T09 23T09 24T09", {"runs": 1})
