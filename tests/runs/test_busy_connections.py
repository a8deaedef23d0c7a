"""Runs wait for a connection without a slot: beyond its `max_runs`, and before they could keep others from starting."""

from threading import Barrier

import pytest
from django.conf import settings

from console.flows.host import StepReport
from runs.lifecycle import status
from runs.runtimes import workload
from runs.runtimes.occupancy import KEPT_FOR
from tests.audit.conftest import in_threads
from tests.support.engine import Engine
from tests.support.feeds import Feed

AT_LIMIT = "Waiting for the connection “Erp”, which takes 2 runs at a time"
CROWDED = "Waiting for the connection “Erp”, whose runs have all the slots that one connection may take"


@pytest.fixture
def connect(api, tmp_path):
    (tmp_path / "data").touch()
    settings = {"type": "database", "url": f"sqlite:///{tmp_path}/data"}
    return lambda code, **more: api.put(f"/connections/{code}", settings | {"name": code.title()} | more)


def using(api, *codes):
    steps = [{"id": code, "type": "sql_query", "connection": code, "sql": "select 1 as n"} for code in codes]
    return Feed(api, steps, code="_".join(codes).upper())


def submit(feed, count=1, runtime="default"):
    return [feed.post(f"runs?runtime={runtime}", {"mode": "adhoc"})["id"] for _ in range(count)]


def claim_all(engine):
    return list(iter(engine.claim, None))


def ids(jobs):
    return [job.run.pk for job in jobs]


def test_runs_beyond_max_runs_wait_in_order_and_say_why(engine, api, pages, connect):
    connect("erp", max_runs=2)
    erp = using(api, "erp")
    runs, other = submit(erp, 4), Feed(api).submit()
    assert erp.run(runs[2])["reason"] is None
    jobs = claim_all(engine)
    assert ids(jobs) == [*runs[:2], other]
    assert (erp.run(runs[2])["status"], erp.run(runs[2])["reason"]) == ("queued", AT_LIMIT)
    assert all(AT_LIMIT in pages.get(path).text for path in ("/runs/", f"/runs/{runs[3]}/"))
    assert workload.of_all()["default"].first_queued is None  # so the worker is not taken for one that has stalled
    engine.finish(jobs[0])
    assert ids(claim_all(engine)) == [runs[2]]
    connect("erp")
    engine.finish(jobs[2])
    assert ids(claim_all(engine)) == [runs[3]]


def test_max_runs_holds_across_workers_and_runtimes_that_share_the_target(engine, api, connect, tmp_path):
    connect("erp", max_runs=2)
    erp = using(api, "erp")
    for code in ("second", "apart"):
        api.put(f"/runtimes/{code}", {"name": code, "time_zone": "UTC", "own_settings_only": False})
    api.put("/connections/erp?runtime=apart", {"url": f"sqlite:///{tmp_path}/data", "max_runs": 1})
    for code in ("second", "apart"):
        erp.post(f"activate?runtime={code}")
        submit(erp, 3, code)
    submit(erp, 3)
    assert len(claim_all(Engine(runtime="apart"))) == 1
    assert engine.claim()
    assert len(claim_all(Engine(runtime="second"))) == 1
    assert not Engine().claim()


@pytest.mark.parametrize(("slots", "taken"), [(1, 1), (2, 1), (4, 3), (24, 22)])
def test_one_connections_runs_leave_slots_for_others(engine, api, connect, slots, taken):
    engine.writer.slots = slots
    for code in ("erp", "ERP2"):
        connect(code)
    erp = using(api, "erp")
    runs = submit(erp, slots + 1)
    assert ids(claim_all(engine)) == runs[:taken]
    if slots > 1:
        assert erp.run(runs[-1])["reason"] == CROWDED
        other = submit(using(api, "ERP2"))
        assert ids(claim_all(engine)) == other


def test_runs_stuck_on_one_connection_dont_hold_up_those_that_share_another(engine, api, connect):
    for code in ("erp", "archive"):
        connect(code)
    submit(using(api, "erp", "archive"), 4)
    submit(using(api, "erp"))
    other = submit(using(api, "archive"))
    for job in claim_all(engine):
        job.steps = [StepReport("erp", "sql_query")]
    for _ in range(2):
        engine.writer._poll()
    assert ids(claim_all(engine)) == other


@pytest.mark.parametrize("wrong", [0, -1, 1.5, "many", 10**9])
def test_max_runs_is_a_count(api, tmp_path, wrong):
    body = {"type": "folder", "path": str(tmp_path), "max_runs": wrong}
    assert "max_runs" in str(api.put("/connections/inbox", body, status=422))


@pytest.fixture
def overtaken(engine, api, connect):
    """A run needs two connections that take one run each. A later run has one of them, and the other has come free."""
    for code in ("erp", "bank"):
        connect(code, max_runs=1)
    erp, bank = using(api, "erp"), using(api, "bank")
    submit(erp)
    [both], _, [later] = submit(using(api, "erp", "bank")), submit(bank), submit(erp)
    on_erp, on_bank = claim_all(engine)
    engine.finish(on_erp)
    return erp, both, later, on_bank


def test_a_run_that_needs_two_limited_connections_is_overtaken_only_once(engine, overtaken):
    erp, both, later, on_bank = overtaken
    assert not engine.claim()
    assert "“Erp”, which takes 1 run at a time" in erp.run(later)["reason"]
    engine.finish(on_bank)
    assert ids(claim_all(engine)) == [both]


def test_no_place_is_kept_behind_a_run_that_is_stuck(engine, overtaken):
    _, _, later, _ = overtaken
    engine.traveller.shift(KEPT_FOR)
    assert ids(claim_all(engine)) == [later]


def test_two_workers_that_race_for_the_last_place_dont_both_get_it(transactional_db, api, connect, monkeypatch):
    connect("erp", max_runs=1)
    for code in ("ONE", "TWO"):
        submit(Feed(api, [{"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1"}], code=code))
    barrier = Barrier(1 if settings.EMBEDDED else 2)  # SQLite lets in one transaction at a time
    start, jobs = status.start, []

    def start_once_both_have_counted(runs, worker_id):
        start(runs, worker_id)
        barrier.wait(20)

    def claim():
        jobs.append(job := Engine().claim())
        if not job:
            barrier.wait(20)

    monkeypatch.setattr(status, "start", start_once_both_have_counted)
    in_threads(claim, claim)
    assert sorted(map(bool, jobs)) == [False, True]
