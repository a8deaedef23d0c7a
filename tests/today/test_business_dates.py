from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from runs.models import Run
from schedules.recurrence.business_dates import deadline_after
from schedules.recurrence.deadlines import Deadline
from tests.support.clients import signed_in
from tests.support.feeds import Feed
from tests.today.conftest import daily

SAY = {"id": "say", "type": "message", "text": "{{ run.business_date }}"}
FAIL = {"id": "fail", "type": "stop", "outcome": "failed", "text": "No"}


def dates(feed):
    """Each run's trigger and date, having checked that its steps saw the same."""
    runs = [run for run in feed.runs() if run["steps"]]
    assert [run["steps"][0]["message"] for run in runs] == [run["business_date"] for run in runs]
    return [(run["trigger"], run["business_date"][5:]) for run in runs]


@pytest.mark.parametrize(
    ("due", "at", "expected"),
    [
        ("2027-01-04 22:00", "07:00", "2027-01-05 06:00"),
        ("2027-01-04 02:00", "07:00", "2027-01-04 06:00"),
        ("2027-01-04 06:00", "07:00", "2027-01-05 06:00"),  # due at that very time
        ("2027-03-27 21:00", "07:00", "2027-03-28 05:00"),
        ("2027-03-27 21:00", "02:30", "2027-03-28 01:00"),  # which that night lacks
        ("2027-10-30 21:00", "02:30", "2027-10-31 00:30"),  # which that night has twice
    ],
)
def test_a_deadline_is_the_next_such_time_on_the_schedules_clock(due, at, expected):
    due_at = datetime.fromisoformat(due).replace(tzinfo=UTC)
    assert f"{deadline_after(due_at, Deadline(at=at), ZoneInfo('Europe/Berlin')):%Y-%m-%d %H:%M}" == expected


def test_retries_and_resubmits_keep_their_dates_through_an_edit(api, engine, admin):
    feed = Feed(api, [SAY, FAIL])
    schedule = daily("02:00", day_starts_at="06:00", deadline={"at": "07:00"}, retries=1, retry_delay_minutes=600)
    feed.start(schedule)
    engine.run_until("02:00", 1)
    feed.schedule(schedule | {"day_starts_at": "00:00", "deadline": None})
    engine.run_until("12:00", 1)
    api.post(f"/runs/{(first := feed.runs()[0]['id'])}/resubmit")
    engine.work()
    assert dates(feed) == [("schedule", "01-04"), ("retry", "01-04"), ("resubmit", "01-04")]
    assert {run["deadline_at"] for run in feed.runs()} == {"2027-01-05T07:00:00Z"}
    assert "<dt>Business date</dt><dd>Monday 4 January 2027" in signed_in(admin).get(f"/runs/{first}/").text


def test_a_moved_run_and_its_backfill_have_the_date_that_was_meant(api, engine):
    feed = Feed(api, [SAY])
    feed.start({"rules": [{"kind": "cron", "expression": "0 9 * * SUN"}], "on_closed_day": "next"})
    engine.run_until("10:00", 7)
    feed.post("backfills", {"since": "2026-12-27T00:00:00Z", "until": "2026-12-31T00:00:00Z"})
    engine.work()
    assert dates(feed) == [("schedule", "01-10"), ("backfill", "12-27")]


def test_a_run_with_no_due_time_and_a_try_go_by_the_schedules_day(api, engine):
    child = Feed(api, [SAY], code="CHILD")
    feed = Feed(api, [SAY, {"id": "next", "type": "run_integration", "integration": "CHILD"}])
    feed.schedule(daily("02:00", time_zone="America/New_York", day_starts_at="06:00"))  # where it is 03:00
    feed.submit(mode="adhoc")
    engine.work()
    child.submit()
    engine.work()
    assert dates(feed) + dates(child) == [("adhoc", "01-03"), ("chain", "01-03"), ("submit", "01-04")]
    assert feed.post("try", {"step": "say"})["steps"][0]["message"] == "2027-01-03"


def test_resubmitting_a_stretch_or_a_run_of_the_first_release_works_the_date_out(api, engine):
    feed = Feed(api, [SAY])
    feed.start(daily("09:00", missed="skip", deadline={"after_minutes": 30}))
    engine.run_until("09:00")
    engine.look("12:00", 3)
    Run.objects.filter(status="succeeded").update(business_date=None, deadline_at=None)
    again = [api.post(f"/runs/{run['id']}/resubmit") for run in feed.runs()]
    assert [(run["business_date"], run["deadline_at"]) for run in again] == [
        ("2027-01-04", "2027-01-04T09:30:00Z"),
        ("2027-01-07", "2027-01-07T09:30:00Z"),
    ]


def test_a_failed_record_is_sent_later_with_the_date_of_the_run_that_read_it(api, engine, tmp_path):
    api.put("/connections/files", {"type": "folder", "path": str(tmp_path)})
    (tmp_path / "in.json").write_text('[{"amount": "none"}]')
    fields = {"amount": "{{ row.amount | number }}", "day": "{{ run.business_date }}"}
    steps = [
        {"id": "read", "type": "read_files", "connection": "files", "pattern": "in.json"},
        {"id": "map", "type": "map", "from": "read", "fields": fields, "on_error": "set_aside"},
        {"id": "out", "type": "write_file", "from": "map", "connection": "files", "path": "out-{{ run.id }}.csv"},
    ]
    Feed(api, steps).start(daily("02:00", day_starts_at="06:00", until="2027-01-05"))
    engine.run_until("12:00", 3)
    [item] = api.get("/failed-records")["items"]
    api.patch(f"/failed-records/{item['id']}", {"record": {"amount": "5"}})
    api.post("/failed-records/retry", {"ids": [item["id"]]})
    engine.work()
    assert (tmp_path / f"out-{Run.objects.latest('id').pk}.csv").read_text().split()[1] == f"5,{date(2027, 1, 4)}"


def test_an_awaited_files_name_can_count_business_days_by_the_schedules_calendar(api, engine, tmp_path):
    api.put("/connections/bank", {"type": "folder", "path": str(tmp_path)})
    api.put("/calendars/london", {"country": "GB"})
    feed, pattern = Feed(api), "s-{{ run.business_date | add_business_days(-1) }}.csv"
    feed.start(daily("09:00", calendar="london", wait_for=[{"connection": "bank", "pattern": pattern}]))
    engine.look("09:00")
    assert feed.runs()[0]["waiting_for"][0]["pattern"] == "s-2026-12-31.csv"
