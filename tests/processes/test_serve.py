"""`serve`, as real processes on the embedded database and the in-memory broker."""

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

from tests.support.feeds import Feed
from tests.support.installation import Installation, eventually

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path / "home", TICKWELL_LEASE_SECONDS="3") as installation:
        yield installation


def parts_of(serve):
    children = Path(f"/proc/{serve.pid}/task/{serve.pid}/children")
    if not children.exists():
        pytest.skip("Finding a process's children needs /proc.")
    return {Path(f"/proc/{pid}/cmdline").read_text().split("\0")[4]: int(pid) for pid in children.read_text().split()}


def is_alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def slow_feed(api, tmp_path):
    (tmp_path / "erp.sqlite3").touch()
    api.put("/connections/erp", {"type": "database", "url": f"sqlite:///{tmp_path}/erp.sqlite3"})
    steps = [
        {"id": "count", "type": "assign", "parameter": "runs", "value": "{{ params.runs + 1 }}"},
        {
            "id": "maybe",
            "type": "if",
            "condition": "{{ params.slow }}",
            "then": [{"id": "wait", "type": "sql_query", "connection": "erp", "sql": ENDLESS}],
        },
    ]
    return Feed(api, steps, parameters=[{"name": "runs", "type": "number"}, {"name": "slow", "type": "boolean"}])


def test_the_first_start_prints_the_setup_link_and_keeps_its_keys_private(installation):
    installation.serve()
    link = eventually(lambda: re.search(r"http://\S+/setup/\S+", installation.log.read_text()))[0]
    assert "Create the first administrator" in httpx2.get(link, trust_env=False).text
    assert {stat.S_IMODE(key.stat().st_mode) for key in installation.home.glob("*.key")} == {0o600}
    assert "already running" in installation.run("serve", check=False).stderr


def test_a_port_in_use_is_an_error(installation):
    with socket.create_server(("127.0.0.1", installation.port)):
        assert "Can't listen" in installation.run("serve", "--port", installation.port, check=False).stderr


def test_a_killed_engine_is_restarted_and_its_run_ends_as_interrupted(installation, tmp_path):
    serve = installation.serve()
    feed = slow_feed(installation.administrator(), tmp_path)
    slow, _ = feed.submit(parameters={"slow": True}), feed.submit()
    eventually(lambda: len(feed.run(slow)["steps"]) == 3)
    os.kill(parts_of(serve)["engine"], signal.SIGKILL)
    eventually(lambda: feed.history() == ["submit interrupted", "submit succeeded"])
    assert feed.get("parameters")["runs"] == 1


def test_abort_breaks_off_a_slow_query_while_other_runs_go_on(installation, tmp_path):
    installation.serve()
    api = installation.administrator()
    feed = slow_feed(api, tmp_path)
    slow = feed.submit(parameters={"slow": True})
    feed.submit(mode="adhoc")
    eventually(lambda: feed.history() == ["submit running", "adhoc succeeded"])
    api.post(f"/runs/{slow}/abort")
    eventually(lambda: feed.run(slow)["status"] == "aborted")


def test_one_ctrl_c_waits_for_runs_and_a_second_does_not(installation, tmp_path):
    serve = installation.serve()
    feed = slow_feed(installation.administrator(), tmp_path)
    feed.submit(parameters={"slow": True})
    eventually(lambda: feed.history() == ["submit running"])
    parts = parts_of(serve)
    serve.send_signal(signal.SIGINT)
    eventually(lambda: not is_alive(parts["web"]))
    assert is_alive(parts["engine"])
    serve.send_signal(signal.SIGINT)
    assert serve.wait(30) == 0


def test_parts_never_outlive_serve(installation):
    serve = installation.serve()
    parts = parts_of(serve)
    serve.kill()
    eventually(lambda: not any(map(is_alive, parts.values())))


def test_only_serve_upgrades_a_database_and_it_takes_a_copy_first(installation):
    installation.administrator()
    installation.run("migrate", "sessions", "zero")
    assert "earlier release" in installation.run("token", "ada", check=False).stderr
    installation.serve()
    [copy] = installation.home.glob("before-upgrade-*")
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("select username from accounts_user").fetchall() == [("ada",)]
    assert installation.run("token", "ada").stdout.startswith("tw_")


@pytest.mark.parametrize("part", ["scheduler", "worker"])
def test_separate_parts_refuse_to_start_without_a_broker(installation, part):
    assert "TICKWELL_BROKER_URL" in installation.run(part, check=False).stderr
