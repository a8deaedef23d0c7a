"""Each compiled query gives what the ORM gives, and only the scheduler and worker run one."""

import ast
from importlib import import_module
from pathlib import Path
from threading import Event, Thread

import pytest
from django.db import connection
from django.db.models import Model

from console.accounts.roles import Role
from console.db import compiled_query as compiler
from console.db.pg_settings import SETTINGS, keep_to_indexes
from console.runtimes import Runtime
from runs.lifecycle import leases
from runs.models import Worker
from runs.scheduler.loop import Scheduler
from runs.scheduler.waking import Sender
from runs.worker.writer import Writer
from tests.support.clients import Api, add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical
from tests.support.vendors import Slack
from tests.waiting.office import Office, on

ROOT = Path(__file__).parents[2]
EVERY_TEN = ical("FREQ=MINUTELY;INTERVAL=10", retries=1)
FAIL = [{"id": "fail", "type": "stop", "outcome": "failed", "text": "The ledger is closed."}]


def sources_with(word):
    for path in (path for package in ("console", "runs", "schedules") for path in (ROOT / package).rglob("*.py")):
        if word in (text := path.read_text()) and path != Path(compiler.__file__):
            yield import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)), text


def uses():
    """Each must be a module's function, where the test can put a spy in its place."""
    code = compiler.compiled_query(list).__code__
    for module, text in sources_with("compiled_query"):
        found = [name for name, value in vars(module).items() if getattr(value, "__code__", None) is code]
        mentions = [node for node in ast.walk(ast.parse(text)) if getattr(node, "id", "") == "compiled_query"]
        assert len(found) == len(mentions), module
        yield from ((module, name) for name in found)


def plain(row):
    """With the types of its values, the fields that are loaded and the rows that come with it."""
    if not isinstance(row, Model):
        return repr(row)
    related = {name: plain(other) for name, other in row._state.fields_cache.items()}
    return repr(
        (sorted((name, value) for name, value in vars(row).items() if name != "_state"), sorted(related.items()))
    )


@pytest.fixture
def compared(monkeypatch):
    """Compares every compiled call with the ORM. For each query, a verdict on each call that found rows."""
    verdicts = {}

    def spy(compiled, seen):
        def call(*arguments, **shape):
            rows = compiled(*arguments, **shape)
            if compiler._is_enabled.get():
                expected = compiled.__wrapped__(*arguments, **shape)
                order = list if expected.ordered else sorted
                if rows or expected:
                    seen.append(order(map(plain, rows)) == order(map(plain, expected)))
            return rows

        return call

    for module, name in uses():
        monkeypatch.setattr(
            module, name, spy(getattr(module, name), verdicts.setdefault(f"{module.__name__}.{name}", []))
        )
    return verdicts


@pytest.fixture
def granted(engine, api, tmp_path):
    """A schedule that runs as a developer, who has been granted its connection."""
    (tmp_path / "erp.sqlite3").touch()
    ben = add_user("ben", Role.DEVELOPER)
    erp = {"type": "database", "url": f"sqlite:///{tmp_path}/erp.sqlite3", "granted_to": {"users": ["ben"]}}
    api.put("/connections/erp", erp)
    pay = {"id": "pay", "type": "sql_execute", "connection": "erp", "sql": "create table if not exists paid (n)"}
    return Feed(Api(ben), [pay], code="ERP")


@pytest.mark.slow
def test_every_compiled_query_gives_what_the_orm_gives(compared, engine, api, granted, monkeypatch):
    """A new compiled query fails here until this day's work makes it find rows."""
    monkeypatch.setattr(Sender, "send", lambda *_: None)
    with Slack() as slack:
        api.put("/connections/chat", slack.connection)
    api.post("/alert-rules", {"name": "Ops", "connection": "chat", "conditions": ["failed", "recovered"]})
    api.put("/runtimes/live", {"needs_approval": True})
    flaky = Feed(
        api,
        [{"id": "check", "type": "if", "condition": "{{ params.broken }}", "then": FAIL}],
        parameters=[{"name": "broken", "type": "boolean", "default": True}],
    )
    flaky.start(EVERY_TEN)
    granted.start(EVERY_TEN)
    engine.run_until("08:09")  # a failure, and its retry
    engine.run_until("08:10")
    flaky.submit(parameters={"broken": False})  # which makes the next retry needless
    engine.work()
    flaky.post("schedule/pause", {"until": at("08:15")})

    engine.look("08:20")
    job = engine.claim()
    granted.submit()
    flaky.submit()
    engine.writer._poll()
    engine.move_to("08:30")
    granted.post("schedule/pause", {"until": at("08:31")})
    engine.move_to("08:32")
    Scheduler().tick()
    engine.finish(job)

    office = Office(api, engine, None)
    load, ledger = (
        office.load("LOAD", "35 8 * * *", retries=1),
        office.ledger(on("LOAD", "same_day"), expression="36 8 * * *"),
    )
    load.works(False)
    engine.run_until("08:37")
    load.works(True)
    ledger.post("schedule/pause")
    engine.run_until("08:45")  # the load's retry succeeds
    load.submit()

    with compiler.use_compiled_queries():
        engine.claim()
        Worker.objects.all().delete()
        Worker.objects.create(
            name="lapsed", runtime=Runtime.objects.earliest("id"), slots=1, heartbeat_at=at("08:00", -9999)
        )
        leases.reap()
    api.post("/runtimes/default/pause", {"reason": "Upgrade"})
    engine.look("09:00")

    if connection.vendor == "sqlite":  # which has no row locks
        del compared["console.integrations.deployments._lock_these"]
    assert {name: set(verdicts) for name, verdicts in compared.items() if set(verdicts) != {True}} == {}


def test_only_the_scheduler_and_the_worker_turn_compiled_queries_on():
    users = {module.__name__ for module, _ in sources_with("use_compiled_queries")}
    assert users == {Scheduler.__module__, Writer.__module__}


def test_pages_api_calls_and_their_permission_checks_use_the_orm(pages, granted, api, engine, monkeypatch):
    ran = []
    monkeypatch.setattr(compiler._Statement, "run", lambda *_: ran.append(True) or [])
    granted.start(EVERY_TEN)
    engine.move_to("08:30")
    granted.post("schedule/pause")  # which first settles what is due, with the scheduler's own functions
    run = granted.submit()
    api.post(f"/runs/{run}/abort")
    assert (pages.get("/").status_code, len(granted.runs()) > 1, ran) == (200, True, [])
    engine.look()
    assert ran


def test_the_planner_is_steered_only_in_the_thread_that_asks(db):
    seen, asked, answered = {}, Event(), Event()

    def read_settings():
        with connection.cursor() as cursor:
            cursor.execute("SELECT DISTINCT source FROM pg_settings WHERE name = ANY(%s)", [SETTINGS])
            sources = cursor.fetchall()
        connection.close()
        return ("session",) in sources

    @keep_to_indexes()
    def scheduler():
        seen["scheduler"] = [read_settings(), read_settings()]
        asked.set()
        answered.wait(10)

    def sealer():
        asked.wait(10)
        seen["sealer"] = read_settings()
        answered.set()

    threads = [Thread(target=scheduler), Thread(target=sealer)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == {"scheduler": [True, True], "sealer": False}


# Left out on SQLite rather than skipped, since a skip fails CI, which runs it on PostgreSQL.
test_the_planner_is_steered_only_in_the_thread_that_asks.__test__ = connection.vendor == "postgresql"
