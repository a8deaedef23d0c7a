"""Resubmitting never doubles a run's work unannounced."""

import pytest
from django.db import transaction

from console.flows.cancellation import Halt
from runs.lifecycle import leases
from runs.models import Worker
from tests.alerts.conftest import FAIL
from tests.support.clients import HTMX
from tests.support.feeds import Feed, ical
from tests.support.web import Answer, WebServer

POST = {"id": "pay", "type": "http", "connection": "bank", "method": "POST", "path": "/pay"}
NINE = ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0")
ALL_CLEAR = "No step of this run wrote or sent anything"


@pytest.fixture
def bank(api):
    with WebServer() as server:
        server.on("POST /pay", Answer(status=400), {})
        api.put("/connections/bank", {"type": "http", "base_url": server.url})
        yield server


def dialog(pages, run):
    return pages.get("/runs/resubmit/", {"run": run}, headers=HTMX).text


@pytest.mark.parametrize("mode", ["schedule", "adhoc"])
def test_a_run_that_was_made_good_says_so_and_is_resubmitted_only_on_request(engine, api, pages, bank, mode):
    feed = Feed(api, [POST])
    failed = feed.submit()
    engine.work()
    path = f"/runs/{failed}/resubmit"
    good = api.post(path, {"mode": mode})["id"]
    assert f"being run again, by run {good}" in api.post(path, status=409)["detail"]
    assert feed.run(failed)["made_good_by"] is None
    engine.work()

    assert [run["made_good_by"] for run in feed.runs()] == [good, None]
    for page in ["/runs/", f"/runs/{failed}/", f"{feed.path}/"]:
        assert f'Made good by <a href="/runs/{good}/">' in pages.get(page).text
    assert "“pay” wrote or sent 1 record" in dialog(pages, failed)
    assert f"made good by run {good}" in api.post(path, status=409)["detail"]
    assert api.post("/runs/resubmit", {"runs": [failed]})["done"] == []
    pages.post(f"/runs/resubmit/?run={failed}", {"mode": mode}, headers=HTMX)
    assert len(feed.runs()) == 2
    pages.post(f"/runs/resubmit/?run={failed}", {"mode": mode, "again": "on"}, headers=HTMX)
    api.post(path, {"again": True})
    assert len(feed.runs()) == 4


@pytest.mark.parametrize("mode", ["schedule", "adhoc"])
def test_a_resubmitted_run_takes_the_place_of_a_waiting_retry(engine, api, pages, bank, mode):
    feed = Feed(api, [POST])
    feed.start(NINE | {"retries": 1})
    engine.run_until("09:00")
    failed = feed.runs()[0]["id"]
    assert "A retry is waiting" in dialog(pages, failed)
    api.post(f"/runs/{failed}/resubmit", {"mode": mode})
    engine.run_until("10:00")
    assert feed.history() == ["09:00 failed", "retry skipped not_needed", "resubmit succeeded"]
    assert len(bank.requests) == 2


def test_a_run_and_its_failed_retry_are_resubmitted_once_and_both_made_good(engine, api, bank):
    bank.on("POST /pay", Answer(status=400), Answer(status=400), {})
    feed = Feed(api, [POST])
    feed.start(NINE | {"retries": 1})
    engine.run_until("10:00")
    [good] = api.post("/runs/resubmit", {"runs": [run["id"] for run in feed.runs()]})["done"]
    engine.work()
    assert [run["made_good_by"] for run in feed.runs()] == [good, good, None]


@pytest.mark.parametrize("ending", ["aborted", "failed", "interrupted"])
def test_a_request_with_no_answer_may_have_arrived(engine, api, pages, bank, ending):
    feed = Feed(api, [POST])
    run = feed.submit()
    job = engine.claim()
    if ending == "interrupted":
        with transaction.atomic():
            leases.interrupt(Worker.objects.get().pk)
    else:

        def answer(request):
            job.control.stop(Halt.ABORTED if ending == "aborted" else Halt.OUT_OF_TIME)
            return Answer(delay=5)

        bank.on("POST /pay", answer)
        engine.finish(job)
    assert feed.run(run)["status"] == ending
    assert "“pay” may have written or sent" in dialog(pages, run)


def test_only_a_run_that_never_reached_its_writes_is_all_clear(engine, api, pages, bank):
    run = Feed(api, [FAIL, POST]).submit()
    engine.work()
    assert ALL_CLEAR in dialog(pages, run)


def test_a_failure_that_a_later_run_got_past_is_not_all_clear(engine, api, pages, bank):
    bank.on("GET /orders", Answer(status=400), [])
    feed = Feed(api, [POST | {"id": "orders", "method": "GET", "path": "/orders"}])
    failed, later = feed.submit(), feed.submit()
    engine.work()
    shown = dialog(pages, failed)
    assert (f">run {later}</a>" in shown, ALL_CLEAR in shown) == (True, False)
