import os
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from console.audit.models import Entry
from console.installation import home
from console.installation.models import Installation
from runs.models import Payload, Run
from runs.processes import retention
from tests.support.engine import at
from tests.support.feeds import Feed, ical
from tests.support.installation import eventually
from tests.support.web import WebServer


def prune():
    list(retention.prune())


@pytest.fixture
def server():
    with WebServer() as server:
        server.on("*", [{"id": 1}])
        yield server


@pytest.fixture
def feed(engine, api, server):
    api.put("/connections/hr", {"type": "http", "base_url": server.url})
    steps = [
        {"id": "people", "type": "http", "connection": "hr", "path": "/"},
        {"id": "new", "type": "only_changed", "from": "people", "key": ["id"]},
        {"id": "count", "type": "assign", "parameter": "sent", "value": "{{ params.sent + new.count }}"},
    ]
    feed = Feed(api, steps, parameters=[{"name": "sent", "type": "number"}], activate=False)
    feed.post("activate", {"tracing": True})
    return feed


def test_payloads_go_after_7_days_and_runs_after_400_and_nothing_else_does(engine, feed):
    def everything_else():
        return {
            model: list(model.objects.values())
            for model in apps.get_models()
            if model._meta.label
            not in (
                "runs.Run",
                "runs.Payload",
                "installation.Installation",
                "audit.Entry",
                "audit.Head",
                "integrations.ParameterChange",
            )
        }

    feed.submit()
    engine.work()
    before = everything_else()
    for clock, days, payloads, runs in [("08:00", 7, 1, 1), ("08:01", 7, 0, 1), ("08:00", 400, 0, 1)]:
        engine.move_to(clock, days)
        prune()
        assert (Payload.objects.exists(), Run.objects.count()) == (payloads, runs)
    assert Installation.current().pruned_before is None

    engine.move_to("00:00", 401)
    prune()
    assert everything_else() == before
    assert (feed.history(), Installation.current().pruned_before) == ([], at("00:00", 1))
    feed.submit()
    engine.work()
    assert feed.get("parameters") == {"sent": 1}


def test_live_runs_and_an_open_entry_stay_and_a_long_stretch_goes_by_its_last_time(engine, api):
    api.patch("/settings", {"payload_days": 1, "run_days": 1})
    paused, stuck = Feed(api), Feed(api, code="STUCK")
    paused.start(ical("FREQ=WEEKLY;BYDAY=MO;BYHOUR=9"))
    paused.post("schedule/pause")
    stuck.submit(), stuck.submit()
    engine.claim()
    engine.look("10:00")
    engine.move_to("10:00", days=5)
    prune()
    assert (paused.history(), stuck.history()) == (["09:00 skipped pause"], ["submit running", "submit waiting"])

    engine.look("10:00", days=7)
    paused.post("schedule/stop")
    api.delete(f"{paused.path}/schedule")
    prune()
    assert paused.history() == ["09:00 skipped pause x2"]
    engine.move_to("10:00", days=9)
    prune()
    assert paused.history() == []


def test_it_goes_in_batches_and_a_longer_period_stops_it_at_once(engine, api, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    feed = Feed(api)
    ids = [feed.submit() for _ in range(5)]
    engine.work()
    engine.move_to("08:00", days=500)
    pruning = retention.prune()
    next(pruning)
    api.patch("/settings", {"run_days": 4000})
    list(pruning)
    assert [run["id"] for run in feed.runs()] == ids[2:]
    assert api.get("/settings")["pruned_before"] == "2027-04-14T00:00:00Z"


def test_a_run_outlives_the_one_that_it_repeats(engine, api, pages):
    feed = Feed(api)
    first = feed.submit()
    engine.work()
    Run.objects.update(created_at=at("08:00", -500), finished_at=at("08:00", -500), status="failed")
    second = api.post(f"/runs/{first}/resubmit")["id"]
    prune()
    engine.work()
    assert feed.history() == ["resubmit succeeded"]
    assert [pages.get(f"/runs/{run}/").status_code for run in (first, second)] == [404, 200]


def test_expired_sign_ins_and_attempts_go(engine, pages):
    Client().post("/sign-in/", {"username": "ada", "password": "wrong"})
    for clock, left in [("08:14", (1, 1)), ("08:16", (1, 0)), ("20:01", (0, 0))]:
        engine.move_to(clock)
        prune()
        assert (Session.objects.count(), AccessAttempt.objects.count()) == left


def test_fetching_450_kb_a_minute_keeps_little_and_pruning_gives_the_disk_back(transactional_db, engine, feed, server):
    def size():
        connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)")
        return home.database_file().stat().st_size

    server.on("*", [{"id": number, "text": os.urandom(450).hex()} for number in range(500)])
    feed.start(ical("FREQ=MINUTELY;INTERVAL=1"))
    engine.run_until("08:01")
    at_first = size() if settings.EMBEDDED else 0
    engine.run_until("08:40")
    assert {run["steps"][0]["records"] for run in feed.runs()} == {500}
    kept = sum(len(payload.records) for payload in Payload.objects.all())
    assert 700_000 < kept < 40 * 450_000 / 10

    at_most = size() if settings.EMBEDDED else 0
    engine.move_to("09:00", days=7)
    prune()
    list(retention.give_back_disk())
    assert not Payload.objects.exists()
    if settings.EMBEDDED:  # PostgreSQL uses the space again instead
        assert at_most > at_first + 700_000
        assert home.database_file().stat().st_size < at_first + 150_000


def test_serve_prunes_by_itself(installation):
    api = installation.administrator()
    long_ago = timezone.now() - timedelta(days=401)
    fields = "trigger='submit', status='failed', event_time=t, created_at=t, finished_at=t"
    script = f"from datetime import *; t = datetime.fromisoformat('{long_ago}'); Run.objects.create({fields})"
    installation.run("shell", "-c", script)
    installation.serve()
    eventually(lambda: api.get("/settings")["pruned_before"])
    assert api.get("/runs")["items"] == []


def test_the_periods_are_checked_and_audited(api):
    assert api.get("/settings") == {"payload_days": 7, "run_days": 400, "pruned_before": None}
    for wrong in [{"run_days": 0}, {"run_days": True}, {"run_days": 10**9}, {"payload_days": 401}, {"runs": 1}]:
        assert api.patch("/settings", wrong, status=422)["errors"][0]["field"] in wrong
    assert api.patch("/settings", {"run_days": 30}) == {"payload_days": 7, "run_days": 30, "pruned_before": None}
    entry = Entry.objects.last()
    assert (entry.action, entry.changes) == ("settings.change", {"run_days": {"before": 400, "after": 30}})


def test_the_page_says_what_a_shorter_period_will_delete_before_it_saves(pages):
    assert pages.post("/settings/", {"payload_days": 7, "run_days": 500}).status_code == 302
    warning = pages.post("/settings/", {"payload_days": 7, "run_days": 40})
    assert "Runs older than 40 days will be deleted" in warning.text
    confirmed = {"payload_days": 7, "confirmed": warning.context["receipt"]}
    assert "older than 8 days" in pages.post("/settings/", confirmed | {"run_days": 8}).text
    assert Installation.current().run_days == 500
    pages.post("/settings/", confirmed | {"run_days": 40})
    assert Installation.current().run_days == 40
