"""Tracing, records set aside, and the memory of files."""

import os

import pytest

from console.accounts.roles import Role
from runs.failed_records.models import FailedRecord
from runs.models import Payload
from tests.support.clients import Api, add_user, signed_in
from tests.support.feeds import Feed, ical

STEPS = [
    {"id": "files", "type": "read_files", "connection": "inbox", "pattern": "*.csv", "only_new": True},
    {
        "id": "rows",
        "type": "map",
        "from": "files",
        "fields": {"pay": "{{ row.pay | number }}"},
        "on_error": "set_aside",
    },
]


@pytest.fixture
def drop(tmp_path):
    def drop(name, text="name,pay\nAda,10\n"):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (0, 0))

    return drop


@pytest.fixture
def feed(engine, api, tmp_path):
    api.put("/connections/inbox", {"type": "folder", "path": str(tmp_path)})
    return Feed(api, STEPS)


def run(engine, feed):
    run_id = feed.submit()
    engine.work()
    return feed.run(run_id)


def test_records_that_the_first_release_set_aside_open_only_with_access(engine, feed, drop, pages):
    drop("a.csv", "name,pay\nAda,10\n=1+1,lots\n")
    done = run(engine, feed)
    as_released = '{"name":"=1+1","pay":"lots","cause":"It is not a number."}\n'
    Payload.objects.create(run_id=done["id"], step="rows", kind="set_aside", records=as_released)
    address = f"/runs/{done['id']}/steps/rows/set_aside"
    assert (done["status"], done["steps"][1]["records"], done["steps"][1]["set_aside"]) == ("succeeded", 1, 1)
    assert f'href="{address}/">See what “rows” set aside' in pages.get(f"/runs/{done['id']}/").text
    assert "lots" in pages.get(f"{address}/").text
    header, row = pages.get(f"{address}/download/").getvalue().decode().splitlines()
    assert (header, row.split(",")[:2]) == ("\N{BYTE ORDER MARK}name,pay,cause", ["'=1+1", "lots"])
    assert feed.api.get(address)["pay"] == "lots"

    ben = add_user("ben", Role.USER)
    Api(ben).get(address, status=403)
    assert address not in signed_in(ben).get(f"/runs/{done['id']}/").text


def test_payloads_are_traced_only_when_chosen_and_are_capped(engine, feed, drop):
    drop("a.csv")
    run(engine, feed)
    assert not Payload.objects.exists()
    feed.post("activate", {"tracing": "payloads"})
    drop("b.csv", "name,pay\n" + "Ada,10\n" * 5000)
    run(engine, feed)
    kept = {(payload.step, payload.kind): payload.records.count("\n") for payload in Payload.objects.all()}
    assert kept == {("files", "sent"): 20, ("rows", "received"): 20, ("rows", "sent"): 20}


@pytest.mark.parametrize(
    ("schedule", "traced_days"), [("FREQ=DAILY;BYHOUR=9", 1), ("FREQ=WEEKLY;BYDAY=TH;BYHOUR=9", 3)]
)
def test_tracing_ends_once_a_day_and_a_scheduled_run_have_passed(engine, api, schedule, traced_days):
    feed = Feed(api, activate=False)
    feed.post("activate", {"tracing": True})
    feed.start(ical(schedule))
    for day in range(5):
        engine.run_until("10:00", days=day)
        run(engine, feed)
        assert api.get("/integrations")["items"][0]["tracing"] == ("payloads" if day < traced_days else "steps")


def test_the_memory_of_files_is_listed_and_reset(engine, feed, drop, pages):
    drop("a.csv")
    drop("b.csv")
    assert run(engine, feed)["steps"][0]["records"] == 2
    assert feed.get("memory")["items"] == [{"step": "files", "kind": "files", "count": 2}]
    assert [item["file"] for item in feed.get("memory/files")["items"]] == ["a.csv", "b.csv"]
    assert "a.csv" in pages.get(f"{feed.path}/memory/").text
    assert "a.csv" not in signed_in(add_user("ben", Role.AUDITOR)).get(f"{feed.path}/memory/").text

    assert run(engine, feed)["steps"][0]["records"] == 0
    assert feed.post("memory/reset", {"step": "files", "file": "b.csv"}) == {"forgotten": 1}
    assert run(engine, feed)["steps"][0]["records"] == 1
    assert feed.post("memory/reset") == {"forgotten": 2}
    feed.submit()
    engine.claim()
    feed.post("memory/reset", status=409)


def test_records_are_kept_once_when_a_commit_is_tried_again(engine, feed, drop, monkeypatch):
    call = engine.writer.call
    monkeypatch.setattr(engine.writer, "call", lambda *args, **kwargs: [call(*args, **kwargs) for _ in "12"][-1])
    drop("a.csv", "name,pay\nAda,lots\n")
    assert run(engine, feed)["steps"][1]["set_aside"] == 1
    assert [(item.record["pay"], item.failures) for item in FailedRecord.objects.all()] == [("lots", 1)]
