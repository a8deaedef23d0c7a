"""`serve`, as real processes on the in-memory broker."""

import os
import re
import signal
import socket
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from tests.processes.outside import ended
from tests.support.installation import Forked, Installation, eventually, migrated
from tests.support.servers import children


def parts_of(serve):
    if not Path(f"/proc/{serve.pid}/task/{serve.pid}/children").exists():
        pytest.skip("Finding a process's children needs /proc.")
    return {Path(f"/proc/{pid}/comm").read_text().strip().rpartition("-")[2]: pid for pid in children(serve.pid)}


def is_alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.slow
def test_the_first_start_prints_the_setup_link_and_keeps_its_keys_private(tmp_path):
    with Installation(tmp_path / "home") as installation:
        installation.serve()
        link = eventually(lambda: re.search(r"http://\S+/setup/\S+", installation.log.read_text()))[0]
        assert "Create the first administrator" in httpx2.get(link, trust_env=False).text
        assert {stat.S_IMODE(key.stat().st_mode) for key in installation.home.glob("*.key")} == {0o600}
        assert "already running" in installation.run("serve", check=False).stderr


def test_a_port_in_use_is_an_error(installation):
    with socket.create_server(("127.0.0.1", installation.port)):
        assert "Can't listen" in installation.run("serve", "--port", installation.port, check=False).stderr


@pytest.mark.unforked
def test_killed_parts_start_again_and_never_outlive_serve(installation, outside):
    serve = installation.serve()
    feed = outside.feed(installation.administrator())
    killed, following = outside.hold(feed), feed.submit()
    parts = parts_of(serve)
    for pid in parts.values():
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_alive(parts["web"]) and installation.answers())
    ended(feed, following)
    assert feed.history() == ["submit interrupted", "submit succeeded"]
    assert outside.calls(killed) == ["/first"]
    assert feed.get("parameters")["runs"] == 1

    outside.hold(feed)
    parts = parts_of(serve)
    serve.kill()
    eventually(lambda: not any(map(is_alive, parts.values())))


@pytest.mark.parametrize(("presses", "status"), [(1, "succeeded"), (2, "running")])
def test_one_ctrl_c_waits_for_runs_and_a_second_does_not(installation, outside, presses, status):
    serve = installation.serve()
    outside.hold(outside.feed(installation.administrator()))
    parts = parts_of(serve)
    serve.send_signal(signal.SIGINT)
    eventually(lambda: not is_alive(parts["web"]))
    assert is_alive(parts["engine"])
    if presses == 2:
        serve.send_signal(signal.SIGINT)
    else:
        outside.released.set()
    assert serve.wait(30) == 0
    assert installation.database("select status from runs_run") == [(status,)]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["serve", "migrate"])
def test_only_serve_and_migrate_upgrade_a_database_and_they_take_a_copy_first(tmp_path, command):
    with migrated(tmp_path / "home", Forked, embedded=True) as installation:
        installation.run("adduser", "ada", "--role", "ServiceAdministrator")
        installation.run("migrate")
        assert not list(installation.home.glob("before-upgrade-*"))
        installation.database("drop table django_session")
        installation.database("delete from django_migrations where app = 'sessions'")
        assert "earlier release" in installation.run("token", "ada", check=False).stderr
        if command == "serve":
            installation.serve()
            said = installation.log.read_text()
            assert "Stop it first" in installation.run("migrate", check=False).stderr
        else:
            said = installation.run("migrate").stderr
        [copy] = installation.home.glob("before-upgrade-*")
        assert str(copy) in said
        with closing(sqlite3.connect(copy)) as database:
            assert database.execute("select username from accounts_user").fetchall() == [("ada",)]
            assert not database.execute("select * from django_migrations where app = 'sessions'").fetchall()
        assert installation.run("token", "ada").stdout.startswith("tw_")


def test_migrate_refuses_a_database_that_a_later_release_has_used(installation):
    installation.database("insert into django_migrations (app, name, applied) values ('runs', '9999', '2030-01-01')")
    assert "later release" in installation.run("migrate", check=False).stderr


@pytest.mark.parametrize("part", ["scheduler", "worker"])
def test_separate_parts_refuse_to_start_without_a_broker(installation, part):
    assert "TICKWELL_BROKER_URL" in installation.run(part, check=False).stderr
