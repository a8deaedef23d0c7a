"""Giving up, Release, and how waiting meets overlaps, outages, pauses and the passing of time."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.accounts.roles import Role
from runs.lifecycle import waits
from runs.models import Run
from runs.processes import retention
from runs.runtimes import overdue
from runs.scheduler.firing import fire
from runs.seals import sealing
from schedules.models import Schedule
from tests.support.clients import HTMX, Api, add_user
from tests.support.engine import at
from tests.support.feeds import Feed
from tests.waiting.office import STATEMENT, cron, on


@pytest.fixture
def broken(office):
    load = office.load("AP")
    load.works(False)
    return load


def mend(load, api):
    load.works(True)
    api.post(f"/runs/{load.last['id']}/resubmit")


def test_it_gives_up_with_the_reason_and_its_retry_waits_again(office, broken, engine, api):
    ledger = office.ledger(on("AP"), retries=1)
    api.put("/connections/hook", {"type": "http", "base_url": "https://hooks.example.com"})
    api.post(
        "/alert-rules", {"name": "Ledger", "conditions": ["failed"], "integration": "LEDGER", "connection": "hook"}
    )
    engine.run_until("21:59")
    assert not overdue.runs(at("21:00")).exists()
    engine.run_until("22:00")
    given_up, retry = ledger.runs()
    assert (given_up["status"], given_up["started_at"]) == ("failed", None)
    assert given_up["reason"] == (
        f"It gave up after 12 hours of waiting for “Ap” (run {broken.last['id']} failed, and needs a retry or a "
        "resubmit)."
    )
    assert [alert["condition"] for alert in api.get("/alerts")["items"]] == ["failed"]
    assert retry["gives_up_at"] == "2027-01-05T10:05:00Z"
    mend(broken, api)
    engine.run_until("22:04")
    assert ledger.last["status"] == "waiting"
    engine.run_until("22:05")
    assert ledger.history() == ["10:00 failed", "retry succeeded"]


def test_release_is_audited_and_sealed_and_holds_for_the_retry(office, broken, engine, api, pages):
    ledger = office.ledger(on("AP"), retries=1)
    ledger.works(False)
    engine.run_until("10:30")
    path = f"/runs/{ledger.last['id']}"
    assert "What it waits for" in pages.get(f"{path}/").text
    assert "needs a retry or a resubmit" in pages.get(f"{path}/release/", headers=HTMX).text
    Api(add_user("mo", Role.MONITOR)).post(f"{path}/release", {"reason": "Mine"}, status=403)
    api.post(f"{path}/release", {"reason": " "}, status=422)
    released = api.post(f"{path}/release", {"reason": "Loaded by hand"})
    assert (released["status"], released["release"]) == ("queued", {"by": "ada", "reason": "Loaded by hand"})
    api.post(f"{path}/release", {"reason": "Again"}, status=409)
    engine.work()
    ledger.works(True)
    engine.run_until("11:00")
    assert ledger.history() == ["10:00 failed", "retry succeeded"]
    assert "Released by ada" in pages.get(f"{path}/").text
    [entry] = api.get("/audit?action=run.release")["items"]
    assert entry["changes"]["reason"]["after"] == "Loaded by hand"

    list(sealing.seal())
    assert api.get("/audit/verify")["faults"] == []
    Run.objects.filter(pk=released["id"]).update(release=None)
    assert [fault["run"] for fault in api.get("/audit/verify")["faults"]] == [released["id"]]


def test_a_waiting_run_holds_up_no_other_and_moves_no_watermark_back(office, broken, engine, api):
    for day, (number, balance) in {4: (7, 900), 5: (9, 100)}.items():
        (office.bank() / f"statement-2027-01-0{day}.csv").write_text(f"number,balance\n{number},{balance}\n")
    kept = {
        "since": ("datetime", "run.event_time", "2027-01-05T10:00:00Z"),
        "day": ("text", "run.business_date | format('dd/MM/yyyy')", "05/01/2027"),
        "period": ("number", "run.business_date | format('yyyyMMdd')", 20270105),
        "balance": ("text", "lines.first.balance", "100"),
        "number": ("number", "lines.first.number", 9),
        "left": ("number", "params.left - 1", -2),
    }
    steps = [{"id": "lines", "type": "read_files", "only_new": False, **STATEMENT}]
    steps += [
        {"id": f"keep_{name}", "type": "assign", "parameter": name, "value": f"{{{{ {value} }}}}"}
        for name, (_, value, _) in kept.items()
    ]
    ledger = Feed(api, steps, code="LEDGER", parameters=[{"name": name, "type": kept[name][0]} for name in kept])
    ledger.start(cron("0 10 * * *", wait_for=[on("AP")], give_up_after_minutes=2880, overlap="skip"))
    engine.run_until("12:00")
    broken.works(True)
    engine.run_until("12:00", days=1)
    assert ledger.history() == ["10:00 waiting", "10:00 succeeded"]
    api.post(f"/runs/{broken.runs()[0]['id']}/resubmit")
    engine.work()
    assert ledger.history() == ["10:00 succeeded"] * 2
    assert ledger.get("parameters") == {name: value for name, (*_, value) in kept.items()}


@pytest.mark.parametrize(
    ("overlap", "history"),
    [
        ("wait", ["10:00 succeeded", "11:00 succeeded", "12:00 skipped overlap x3"]),
        ("skip", ["10:00 succeeded", "11:00 skipped overlap x4"]),
    ],
)
def test_overlap_applies_to_times_that_wait_for_the_same_thing(office, broken, engine, api, overlap, history):
    ledger = office.ledger(on("AP"), expression="0 10-14 * * *", overlap=overlap)
    engine.run_until("15:00")
    mend(broken, api)
    engine.work()
    assert ledger.history() == history


def test_each_catch_up_waits_for_its_own_day_and_gets_the_whole_limit(office, engine):
    load, ledger = office.load("AP", missed="all"), office.ledger(on("AP"), missed="all")
    engine.look("12:00", days=2)
    assert {run["gives_up_at"] for run in ledger.runs()} == {"2027-01-07T00:00:00Z"}
    engine.work()
    assert [run["conditions"][0]["runs"] for run in ledger.runs()] == [[run["id"]] for run in load.runs()]
    assert ledger.history() == ["10:00 succeeded"] * 3


def test_its_own_pause_keeps_it_from_starting_and_from_giving_up(office, broken, engine, api):
    ledger = office.ledger(on("AP"), give_up_after_minutes=60)
    engine.run_until("10:00")
    ledger.post("schedule/pause", {"until": "2027-01-04T13:00:00Z"})
    mend(broken, api)
    engine.run_until("12:59")
    assert ledger.last["reason"] == "Waiting for its schedule to let it go on"
    engine.run_until("13:00")
    assert ledger.history() == ["10:00 succeeded"]


def test_none_gives_up_under_pause_all_or_just_after(office, broken, engine, api):
    ledger = office.ledger(on("AP"), give_up_after_minutes=60)
    engine.run_until("10:00")
    api.post("/runtimes/default/pause", {"reason": "Upgrade"})
    engine.run_until("14:00")
    api.post("/runtimes/default/resume")
    engine.run_until("14:14")
    assert ledger.history() == ["10:00 waiting"]
    engine.run_until("14:30")
    assert ledger.history() == ["10:00 failed"]


def test_what_pause_all_skipped_is_run_in_order(office, engine, api):
    load = office.load("AP", "0 11 * * *")
    ledger = office.ledger(on("AP", "same_day"))
    api.post("/runtimes/default/pause", {"reason": "Upgrade"})
    engine.run_until("12:00")
    api.post("/runtimes/default/resume", {"run_latest": True})
    assert (load.last["status"], ledger.last["status"]) == ("queued", "waiting")
    engine.work()
    assert ledger.last["status"] == "succeeded"


def test_an_edit_leaves_its_conditions_and_a_stop_aborts_it(office, broken, engine, api):
    ledger = office.ledger(on("AP"))
    other = office.load("OTHER", "0 10 * * *", wait_for=[on("AP")])
    engine.run_until("10:00")
    ledger.schedule(cron("0 10 * * *"))
    other.post("schedule/stop")
    engine.look()
    assert (ledger.last["status"], other.last["status"], other.last["gives_up_at"]) == ("waiting", "aborted", None)
    mend(broken, api)
    engine.work()
    assert ledger.history() == ["10:00 succeeded"]


def test_a_success_that_the_worker_could_not_pass_on_is_found_by_a_scheduler(office, engine, monkeypatch):
    office.load("AP", "0 10 * * *")
    ledger = office.ledger(on("AP"))
    monkeypatch.setattr(waits, "AT_ONCE", 0)
    engine.look("10:00")
    engine.work()
    assert ledger.history() == ["10:00 waiting"]
    engine.look()
    assert ledger.history() == ["10:00 queued"]


def test_a_rewind_leaves_no_longer_than_the_limit(office, broken, engine):
    ledger = office.ledger(on("AP"))
    engine.run_until("10:00")
    Run.objects.filter(pk=ledger.last["id"]).update(gives_up_at=at("10:00") + timedelta(days=400))
    waits.rewind(at("10:00"))
    assert ledger.last["gives_up_at"] == "2027-01-04T22:00:00Z"


def test_a_success_that_a_wrong_clock_recorded_too_early_does_not_count(office, engine):
    load, ledger = office.load("AP"), office.ledger(on("AP"))
    engine.run_until("09:00")
    Run.objects.update(rewound_at=at("08:30"))  # as a rewind leaves it and its schedule
    Schedule.objects.filter(deployment__integration__code="AP").update(next_due_at=at("09:00"))
    load.works(False)
    engine.run_until("10:00")
    assert (load.history(), ledger.history()) == (["09:00 succeeded", "09:00 failed"], ["10:00 waiting"])


def test_pruning_spares_the_run_that_is_still_paired(office, engine, api, monkeypatch):
    load, other = office.load("AP", "0 9 4,5 1 *"), office.load("AR", "0 9 4,5 1 *")
    ledger = office.ledger(on("AP"), expression="0 10 1 12 *")
    engine.run_until("10:00", days=1)
    monkeypatch.setattr(retention, "_days_ago", lambda _: at("00:00", days=30))
    list(retention.prune())
    assert ([run["due_at"] for run in load.runs()], other.runs()) == (["2027-01-05T09:00:00Z"], [])
    engine.run_until("10:00", days=331)
    assert Run.objects.get(integration_code=ledger.code).status == "succeeded"


def test_a_schedule_without_dependencies_makes_no_query_for_them(office, engine):
    office.load("AP")
    engine.move_to("09:00")
    with CaptureQueriesContext(connection) as queries:
        fire(Schedule.objects.values_list("pk", flat=True))
        engine.work()
    [with_its_end] = [query["sql"] for query in queries if "waiting_" in query["sql"]]
    assert "aborted_by" in with_its_end
