"""`serve` restarts a part that has stopped making progress, and no other."""

import gc
import os
import signal
import sqlite3
import weakref
from contextlib import closing
from threading import Event, Thread

import pytest
from django.db.utils import ConnectionHandler

from console import watchdog
from runs.processes import supervisor
from tests.processes.test_serve import is_alive, parts_of
from tests.support.servers import eventually


@pytest.fixture
def dog(monkeypatch):
    monkeypatch.setattr(watchdog, "_beats", {})
    return watchdog.Watchdog()


def loop(work):
    (thread := Thread(target=lambda: (watchdog.beat("writer"), work()), daemon=True)).start()
    eventually(lambda: watchdog._beats)
    return thread


def test_a_loop_that_is_stuck_counts_until_it_beats_or_ends(dog):
    thread = loop((freed := Event()).wait)
    assert [dog.check()[1] for _ in range(3)] == [0, 1, 2]
    watchdog.beat("writer", [thread.ident])
    assert [dog.check() for _ in range(2)] == [("writer", 0), ("writer", 1)]
    freed.set()
    thread.join()
    assert dog.check()[1] == 0


def test_a_loop_that_waits_for_the_database_is_not_stuck(dog, tmp_path, django_db_blocker):
    settings = {"ENGINE": "console.db.backends.sqlite3", "NAME": str(tmp_path / "data"), "OPTIONS": {"timeout": 60}}

    def write():
        with closing(ConnectionHandler({"default": settings})["default"]) as own:
            own.cursor().execute("CREATE TABLE t (n)")

    with django_db_blocker.unblock(), closing(sqlite3.connect(settings["NAME"])) as migration:
        migration.execute("BEGIN IMMEDIATE")
        thread = loop(write)
        eventually(lambda: not any(dog.check()[1] for _ in range(5)))
        assert thread.is_alive()
        migration.rollback()
        thread.join()


def test_a_check_keeps_nothing_that_another_thread_was_working_on(dog):
    held, freed = [], Event()

    def work():
        held.append(weakref.ref(batch := set()))
        freed.wait()
        return len(batch)

    thread = loop(work)
    eventually(lambda: held)
    gc.disable()
    try:
        dog.check()
        freed.set()
        thread.join()
        assert held[0]() is None
    finally:
        gc.enable()


def test_silence_counts_only_after_the_first_report_and_by_ticks():
    progress = supervisor.StallTimer()
    with progress.link, progress.childs_end as child:
        assert [progress.tick() for _ in range(3)] == [0, 0, 0]
        child.send(b"0.0 writer\n")
        assert [progress.tick() for _ in range(3)] == [0, 0.2, 0.4]
        child.send(b"4.5 writer\n5.0 writer\n")
        assert (progress.tick(), progress.part) == (5, "writer")


@pytest.mark.slow
def test_a_frozen_part_is_started_again(installation):
    installation.environment["TICKWELL_STALL_SECONDS"] = "3"
    web = parts_of(installation.serve())["web"]
    os.kill(web, signal.SIGSTOP)
    eventually(lambda: not is_alive(web))
    eventually(installation.answers, 60)
    assert "has made no progress for 3 seconds" in installation.log.read_text()
