"""`web`, `scheduler` and `worker` apart, on their own PostgreSQL and broker, which the tests of that broker share."""

import signal
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

import pytest

from tests.processes.conftest import LEASE_SECONDS
from tests.processes.outside import ended
from tests.support.feeds import ical
from tests.support.installation import Forked, eventually
from tests.support.relay import Relay
from tests.support.servers import BROKERS, Postgres, Redis

SLOTS = 2
REDIS, RABBITMQ = (pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in BROKERS)
BOTH = ["/first", "/second"]


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Starts each broker's site when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda name: start_site(name, tmp_path_factory.mktemp(name) / "home", stack))


def start_site(name, home, stack):
    database, broker = stack.enter_context(Postgres()), stack.enter_context(BROKERS[name]())
    relay = stack.enter_context(Relay(broker))
    settings = {"DATABASE_URL": database.url, "BROKER_URL": relay.url, "LEASE_SECONDS": str(LEASE_SECONDS)}
    settings["SECRET_KEY"] = "old,new"
    installation = stack.enter_context(Forked(home, **{f"TICKWELL_{k}": v for k, v in settings.items()}))
    installation.run("migrate")
    for keys in ("old,new", "new,old"):  # as they are while the key is being changed
        installation.start("scheduler")
        installation.start("worker", "--slots", SLOTS, TICKWELL_SECRET_KEY=keys)
    installation.serve("web")
    eventually(lambda: installation.database("select count(*) from runs_worker") == [(2,)])
    api = installation.administrator()
    return SimpleNamespace(installation=installation, database=database, broker=broker, relay=relay, api=api)


@pytest.fixture(params=[REDIS, RABBITMQ])
def site(request, sites):
    site = sites(request.param)
    parts = [process for process in site.installation.processes if process.poll() is None]
    yield site
    print(site.installation.log.read_text())
    assert [process.args for process in parts if process.poll() is not None] == []


@pytest.fixture
def feed(site, outside):
    return outside.feed(site.api)


def fill_every_slot(outside, feed):
    """Which proves that both workers hear the broker. One connection's runs would leave a slot free."""
    return [outside.hold(outside.feed(feed.api)) for _ in range(2 * SLOTS)]


def fall_due_soon(feed):
    for seconds in (3, 10, 30):  # a busy machine may start the schedule only after that time
        due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
        feed.start(ical("FREQ=YEARLY", **{"from": due.isoformat()}))
        coming = feed.get("future-runs?limit=1")["items"] + feed.runs()
        if due in [datetime.fromisoformat(run["due_at"]) for run in coming if run["due_at"]]:
            return
        feed.post("schedule/stop")


def test_a_due_time_and_submitted_runs_each_run_once(outside, feed):
    feed.start(ical("FREQ=YEARLY", run_on_start=True))
    runs = [feed.submit() for _ in range(5)]
    ended(feed, runs[-1])
    eventually(lambda: [run["status"] for run in feed.runs()] == ["succeeded"] * 6)
    assert [outside.calls(run["id"]) for run in feed.runs()] == [BOTH] * 6
    assert feed.get("parameters")["runs"] == 6


def test_runs_that_outlast_the_acknowledgement_timeout_happen_once(outside, feed):
    runs = fill_every_slot(outside, feed)
    runs.append(feed.submit())
    time.sleep(LEASE_SECONDS + 0.5)
    assert feed.run(runs[-1])["status"] == "queued"
    outside.released.set()
    assert [(ended(feed, run)["status"], outside.calls(run)) for run in runs] == [("succeeded", BOTH)] * 5


def test_a_queued_run_survives_a_restart_of_the_broker_but_not_an_abort(site, outside, feed):
    feed.schedule(ical("FREQ=YEARLY", retries=2, retry_delay_minutes=0))
    site.broker.stop()
    aborted = feed.submit()
    assert feed.run(aborted)["status"] == "queued"
    site.api.post(f"/runs/{aborted}/abort")
    queued = feed.submit()
    site.broker.start()
    ended(feed, queued)
    assert feed.history() == ["submit aborted", "submit succeeded"]
    assert (outside.calls(aborted), outside.calls(queued)) == ([], BOTH)
    fill_every_slot(outside, feed)


def test_parts_reconnect_when_the_broker_goes_silent_without_closing(site, outside, feed):
    ended(feed, feed.submit())  # so that a scheduler has a connection to lose
    site.relay.go_silent()
    fall_due_soon(feed)
    eventually(lambda: [run["status"] for run in feed.runs()] == ["succeeded", "queued"])
    if isinstance(site.broker, Redis):  # one broker will do, for the console waits 15 s before it warns
        with site.installation.signed_in() as browser:
            eventually(lambda: time.sleep(1) or "1 queued run has no worker" in browser.get("/runs/").text, 90)
    site.relay.mend()
    run = feed.runs()[-1]["id"]
    assert (ended(feed, run)["status"], outside.calls(run)) == ("succeeded", BOTH)
    fill_every_slot(outside, feed)


@pytest.mark.parametrize("site", [REDIS], indirect=True)
def test_everything_resumes_unaided_after_the_database_has_refused_connections(site, outside, feed):
    in_hand = outside.hold(feed)
    fall_due_soon(feed)
    site.database.stop()
    assert not site.installation.answers()
    time.sleep(LEASE_SECONDS + 1)
    outside.released.set()
    time.sleep(0.5)
    assert outside.calls(in_hand) == ["/first"]  # with no lease, it sends nothing
    site.database.start()
    eventually(lambda: [run["status"] for run in feed.runs()] == ["succeeded"] * 2)
    assert feed.get("parameters")["runs"] == 2


@pytest.mark.parametrize("site", [REDIS], indirect=True)
def test_a_worker_that_thaws_after_its_lease_sends_nothing_more_and_works_on(site, outside, feed):
    frozen, following = outside.hold(feed), feed.submit()
    [(name,)] = site.installation.database(
        f"select name from runs_worker where id = (select worker_id from runs_run where id = {frozen})"
    )
    [worker] = [process for process in site.installation.processes if name.endswith(f":{process.pid}")]
    worker.send_signal(signal.SIGSTOP)
    try:
        outside.released.set()
        ended(feed, following)
    finally:
        worker.send_signal(signal.SIGCONT)
    outside.released.clear()
    assert feed.history() == ["submit interrupted", "submit succeeded"]
    fill_every_slot(outside, feed)
    assert outside.calls(frozen) == ["/first"]
    assert feed.get("parameters")["runs"] == 1
