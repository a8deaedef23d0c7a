"""Runs, Try and Test in child processes: a child that is killed, stuck or greedy harms nothing else."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from console.children import MAX_FOR_PAGES
from tests.processes.outside import ended
from tests.processes.test_serve import is_alive
from tests.support.feeds import Feed
from tests.support.installation import Forked, Installation, migrated
from tests.support.servers import children, eventually, family, send
from tests.support.web import Answer, WebServer


class Site:
    def __init__(self, installation):
        self.installation = installation
        self.engine, self.web = installation.start("engine"), installation.serve("web")
        self.api = installation.administrator()

    def children(self, part=None):
        [fork_server] = children((part or self.engine).pid)
        return set(children(fork_server))


@pytest.fixture
def site(tmp_path, either_database):
    with migrated(tmp_path / "home", Forked, TICKWELL_RUN_MEMORY_MB="100") as installation:
        yield Site(installation)


@pytest.fixture
def silent():
    """A server that takes connections and never speaks."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def open_files(pid):
    return [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]


def silent_database(api, silent):
    url = f"postgresql://ada@127.0.0.1:{silent.getsockname()[1]}/erp"
    api.put("/connections/erp", {"type": "database", "url": url})
    return [{"id": "read", "type": "sql_query", "connection": "erp", "sql": "select 1 as one"}]


def test_a_killed_child_ends_only_its_own_run_and_says_why(site, outside):
    victim, neighbour = outside.feed(site.api), outside.feed(site.api)
    run = outside.hold(victim)
    [child] = site.children()
    other = outside.hold(neighbour)
    assert len(site.children()) == 2

    os.kill(child, signal.SIGKILL)
    lost = ended(victim, run)
    assert lost["status"] == "failed"
    assert lost["reason"].startswith("Step “first” failed. The process that ran it was killed (SIGKILL)")
    assert [(step["id"], step["status"]) for step in lost["steps"]] == [("count", "succeeded"), ("first", "failed")]
    outside.released.set()
    assert ended(neighbour, other)["status"] == "succeeded"


def test_a_child_is_reused_has_no_database_and_may_die_while_idle(site):
    feed = Feed(site.api)
    ended(feed, feed.submit())
    first = site.children()
    ended(feed, feed.submit())
    assert site.children() == first

    [fork_server] = children(site.engine.pid)
    assert len(list(Path(f"/proc/{fork_server}/task").iterdir())) == 1
    home = str(site.installation.home)
    assert not [file for pid in family(fork_server) for file in open_files(pid) if file.startswith(f"{home}/")]

    send(first, signal.SIGKILL)
    eventually(lambda: not site.children())
    assert ended(feed, feed.submit())["status"] == "succeeded"


def test_abort_kills_a_run_that_cannot_be_asked(site, outside):
    feed = outside.feed(site.api)
    run = outside.hold(feed)
    send(site.children(), signal.SIGSTOP)
    site.api.post(f"/runs/{run}/abort")
    aborted = ended(feed, run)
    assert (aborted["status"], aborted["steps"][-1]["status"]) == ("aborted", "aborted")
    eventually(lambda: not site.children())


def test_abort_ends_a_run_whose_child_does_not_die(site, outside):
    feed = outside.feed(site.api)
    run = outside.hold(feed)
    _, *frozen = family(site.engine.pid)
    send(frozen, signal.SIGSTOP)
    try:
        site.api.post(f"/runs/{run}/abort")
        assert ended(feed, run)["status"] == "aborted"
    finally:
        send(frozen, signal.SIGCONT)
    eventually(lambda: not site.children())


def test_abort_while_connecting_ends_as_aborted(site, silent):
    feed = Feed(site.api, silent_database(site.api, silent))
    run = feed.submit()
    with silent.accept()[0]:
        site.api.post(f"/runs/{run}/abort")
        assert ended(feed, run)["status"] == "aborted"


def test_a_run_past_the_memory_limit_fails_by_itself_naming_the_step(site):
    with WebServer() as server:
        server.on("GET /all", Answer([{"a": [[]] * 3_000_000}]))
        site.api.put("/connections/crm", {"type": "http", "base_url": server.url})
        greedy = Feed(site.api, [{"id": "fetch", "type": "http", "connection": "crm", "path": "all"}], code="GREEDY")
        run = ended(greedy, greedy.submit())
        assert run["reason"].startswith("Step “fetch” failed. It needed more memory than a run may use.")
        assert "It needed more memory" in site.api.post("/integrations/GREEDY/try")["reason"]
    eventually(lambda: not site.children())
    modest = Feed(site.api)
    assert ended(modest, modest.submit())["status"] == "succeeded"


@pytest.mark.parametrize("victim", ["worker", "fork server"])
def test_children_end_with_their_parent_even_when_frozen(site, outside, victim):
    outside.hold(outside.feed(site.api))
    everyone = family(site.engine.pid)
    send(site.children(), signal.SIGSTOP)
    os.kill(everyone[victim == "fork server"], signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, everyone)))


def test_tries_of_a_silent_server_leave_the_pages_free(site, silent):
    Feed(site.api, silent_database(site.api, silent), activate=False)
    with ThreadPoolExecutor(MAX_FOR_PAGES) as people:
        test = people.submit(site.api.post, "/connections/erp/test", status=422)
        tries = [people.submit(site.api.post, "/integrations/FEED/try") for _ in range(MAX_FOR_PAGES - 1)]
        callers = [silent.accept()[0] for _ in range(MAX_FOR_PAGES)]
        assert site.installation.answers()
        assert "Too many" in site.api.post("/integrations/FEED/try", status=429)["detail"]
        send(site.children(site.web), signal.SIGKILL)
    assert "was killed" in test.result()["detail"]
    assert all("was killed" in each.result()["reason"] for each in tries)
    for caller in callers:
        caller.close()


def test_an_alert_rule_is_tested_in_a_child(site, silent):
    mail = {"type": "smtp", "host": "127.0.0.1", "port": silent.getsockname()[1], "sender": "tickwell@example.com"}
    site.api.put("/connections/mail", mail)
    rule = site.api.post("/alert-rules", {"name": "Ops", "connection": "mail", "to": "ops@example.com"})
    with ThreadPoolExecutor() as person:
        test = person.submit(site.api.post, f"/alert-rules/{rule['id']}/test")
        with silent.accept()[0]:
            send(site.children(site.web), signal.SIGKILL)
            assert "was killed" in test.result()["message"]


@pytest.mark.slow
def test_an_idle_child_goes_and_a_child_cannot_query(tmp_path):
    script = """
import os, time, django
django.setup()
from console import children
from console.accounts.models import User
from console.isolation import pool
from console.isolation.tasks import Task

def query(parent):
    try:
        User.objects.count()
    except Exception as error:
        return os.getpid(), type(error).__name__

pool.IDLE_SECONDS = 0.2
children.start()
pid, fault = children.run(Task(query, []))
while os.path.exists(f"/proc/{pid}"):
    time.sleep(0.05)
print(fault)
"""
    environment = Installation(tmp_path / "home", DJANGO_SETTINGS_MODULE="console.settings").environment
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], env=environment, cwd=root, capture_output=True, timeout=60)
    assert done.stdout == b"ConnectionDoesNotExist\n", done.stderr
