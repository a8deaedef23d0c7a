from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from console.accounts.roles import Role
from console.common.errors import Conflict
from console.installation import home
from runs.management.commands import after_restore
from runs.models import Run
from runs.operations import restoring
from runs.seals import chain_walk, sealing
from runs.seals.canonical_values import highest_id_given
from runs.seals.result import Verification
from tests.support.clients import Api, add_user
from tests.support.engine import at
from tests.support.feeds import Feed, ical
from tests.support.installation import Forked, migrated
from tests.support.servers import eventually


def restore():
    call_command(after_restore.Command(), stdout=(printed := StringIO()))
    return printed.getvalue()


@pytest.fixture(autouse=True)
def prepared(monkeypatch):
    """The test's transaction is no installation for a command to lock, upgrade and check."""
    monkeypatch.setattr(after_restore.Command, "prepare", lambda self: None)


@pytest.fixture(autouse=True)
def numbered_as_before(db):
    """No rollback takes a PostgreSQL sequence back."""
    given = highest_id_given(Run)
    yield
    if connection.vendor == "postgresql":
        restoring._number_runs_from(given + 2)


@pytest.fixture
def feed(engine, api):
    """As a backup at 09:05 holds it, restored at 12:30."""
    feed = Feed(api)
    feed.start(ical("FREQ=HOURLY;BYMINUTE=0", missed="all"))
    engine.run_until("09:00")
    engine.move_to("09:05")
    feed.submit()
    api.put("/runtimes/test", {"name": "Test"})
    api.post("/runtimes/test/pause", {"reason": "Month end", "until": "2027-01-04T12:45:00Z"})
    engine.move_to("12:30")
    return feed


def test_nothing_runs_until_an_administrator_has_been_told_and_resumes(engine, api, pages, feed):
    assert "FEED: 3 due times since; 1 unfinished run" in restore()
    engine.run_until("13:00")
    assert feed.history()[1:] == ["09:00 succeeded", "submit queued", "10:00 skipped hold x4"]
    assert all(runtime["hold"] for runtime in api.get("/health")["runtimes"])
    assert "See what would be repeated" in pages.get("/integrations/").text
    assert "1 may run again" in pages.get("/runtimes/-/restore/").text
    Api(add_user("ben", Role.AUDITOR)).get("/restore/repeats", status=403)

    api.post("/runtimes/default/resume", {"run_latest": False})
    engine.run_until("14:00")
    assert feed.history()[2:] == ["submit succeeded", "10:00 skipped hold x4", "14:00 succeeded"]
    list(sealing.seal())
    assert chain_walk.verify(Verification()).faults == []


def test_it_names_the_watermarks_and_the_memory_that_have_gone_back(engine, api):
    assert api.get("/restore/repeats")["items"] == []
    api.put("/connections/hr", {"type": "http", "base_url": "http://127.0.0.1:9"})
    steps = [
        {"id": "people", "type": "http", "connection": "hr", "path": "/", "query": {"since": "{{ params.since }}"}},
        {"id": "new", "type": "only_changed", "from": "people", "key": ["id"]},
        {"id": "move", "type": "assign", "parameter": "since", "value": "{{ run.started_at }}"},
        {"id": "count", "type": "assign", "parameter": "batch", "value": "{{ params.batch + 1 }}"},
        {"id": "tell", "type": "message", "text": "Since {{ run.previous_success_time }}"},
    ]
    since = {"name": "since", "type": "datetime", "default": "2027-01-01T00:00:00Z"}
    Feed(api, steps, parameters=[since, {"name": "batch", "type": "number", "default": 7}, {"name": "region"}])
    assert "starts from since = 2027-01-01T00:00:00Z; starts from batch = 7" in restore()
    [repeat] = api.get("/restore/repeats")["items"]
    assert (list(repeat["watermarks"]), repeat["keeps_memory"]) == (
        ["since", "batch", "run.previous_success_time"],
        True,
    )


def test_the_command_says_the_same_when_it_is_run_again(feed):
    assert restore() == restore()


@pytest.mark.slow
def test_it_is_refused_while_a_part_is_running(tmp_path, either_database):
    with migrated(tmp_path / "home", Forked) as installation:
        installation.administrator()
        installation.start("engine")
        eventually(lambda: installation.database("select id from runs_worker"))
        assert "Tickwell is running" in installation.run("after_restore", check=False).stderr
        assert installation.database("select id from runtimes_hold") == []


@pytest.mark.slow
def test_an_upgrade_gives_out_no_run_number_again(tmp_path):
    with migrated(tmp_path / "home", Forked, embedded=True) as installation:
        installation.run("migrate", "runs", "0003")  # the next one copies the table
        installation.database("update sqlite_sequence set seq = 500 where name = 'runs_run'")
        installation.run("migrate")
        assert installation.database("select seq from sqlite_sequence where name = 'runs_run'") == [(500,)]


@pytest.mark.parametrize("days", [0, -20_000], ids=["right clock", "clock in 1972"])
def test_no_run_number_is_given_twice_though_the_same_backup_is_restored_again(engine, feed, days):
    given = [feed.submit() for _ in range(3)]
    for second in ("12:31:00", "12:31:01"):
        with transaction.atomic():
            engine.move_to(second, days)
            restoring.finish(at("09:00"))
            engine.move_to("12:32")
            given += [feed.submit() for _ in range(3)]
            transaction.set_rollback(True)
    assert len(set(given)) == 9
    assert given[3] > given[2] + 10**9
    assert max(given) < 2**53 / 1000


def test_a_restore_that_was_interrupted_before_it_paused_all_is_not_used(db, django_capture_on_commit_callbacks):
    home.restoring_marker().touch()
    with pytest.raises(Conflict, match="was interrupted"):
        home.refuse_if_half_restored()
    with django_capture_on_commit_callbacks(execute=True):
        restoring.finish(at("09:00"))
    assert not home.restoring_marker().exists()
