"""`serve`: keeps the web server and the engine running, each in a process of its own, and restarts one that stalls.

It imports Tickwell once and forks them, so that they share that memory. It has one thread and no database connection.
"""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import django
from django.core.management import execute_from_command_line, load_command_class
from django.db.migrations.loader import MigrationLoader
from django.urls import get_resolver

from console.common.processes import name_process
from runs.processes import shutdown

STEADY_SECONDS = 10  # a child that has lived this long is started again at once
MAX_DELAY_SECONDS = 10
TICK_SECONDS = 0.2

logger = logging.getLogger("serve")


class StallTimer:
    """How long a child has been stalled: as long as it last reported, and for as long as it has been silent since.

    Silence is counted in the supervisor's own ticks, of which there are none while the machine sleeps. It doesn't count
    before the first report, since a child that is starting may wait for the database or for a migration.
    """

    def __init__(self) -> None:
        self.link, self.childs_end = socket.socketpair()
        self.link.setblocking(False)
        self.stalled_for: float | None = None
        self.part = ""  # the loop that has stalled, unless the whole process has

    def tick(self) -> float:
        with suppress(OSError, ValueError):  # there is no whole report
            *_, report, _ = self.link.recv(1 << 16).decode().split("\n")
            seconds, _, part = report.partition(" ")
            self.stalled_for, self.part = float(seconds), part if float(seconds) else ""
            return self.stalled_for
        if self.stalled_for is not None:
            self.stalled_for += TICK_SECONDS
        return self.stalled_for or 0


class SupervisedProcess:
    def __init__(self, arguments: list[str], stall_seconds: float) -> None:
        self.arguments, self.stall_seconds = arguments, stall_seconds
        self.delay = 0.0
        self.restart_at: float | None = None
        self._start()

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.restart_at is None:
            self.end_if_stalled()
        if self.restart_at is None and not self.process.is_alive():
            was_steady = now - self.started_at > STEADY_SECONDS
            self.delay = 0 if was_steady else min(self.delay * 2 or 0.5, MAX_DELAY_SECONDS)
            self.restart_at = now + self.delay
            self.progress.link.close()
            logger.error("The %s ended with code %s, and will start again.", self.arguments[0], self.process.exitcode)
        if self.restart_at is not None and now >= self.restart_at:
            self._start()

    def end_if_stalled(self) -> None:
        if self.progress.tick() > self.stall_seconds:
            part, self.progress.stalled_for = self.progress.part or self.arguments[0], None
            logger.error("The %s has made no progress for %g seconds, and is being ended.", part, self.stall_seconds)
            self.process.kill()

    def _start(self) -> None:
        self.started_at, self.restart_at = time.monotonic(), None
        self.progress = StallTimer()
        self.process = multiprocessing.get_context("fork").Process(target=self._live)
        signal.pthread_sigmask(signal.SIG_BLOCK, shutdown.SIGNALS)  # until the child has dropped our handlers
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, shutdown.SIGNALS)
        self.progress.childs_end.close()

    def _live(self) -> None:
        os.setsid()  # so that Ctrl-C reaches each child once, through us
        for number in shutdown.SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, shutdown.SIGNALS)
        os.dup2(self.progress.childs_end.fileno(), shutdown.LINK)
        sys.stdin.close()
        os.closerange(3, 1024)  # our locks and links, which must close when we end
        os.environ[shutdown.SUPERVISED] = "1"
        name_process(self.arguments[0])
        execute_from_command_line(["tickwell", *self.arguments])


def supervise(host: str, port: int, stall_seconds: float) -> None:
    commands = [["web", "--host", host, "--port", str(port)], ["engine"]]
    children = [SupervisedProcess(command, stall_seconds) for command in commands]

    def kill() -> None:
        for child in children:
            child.process.kill()

    stopping = shutdown.on_signals(second=kill)
    while not stopping.is_set():
        for child in children:
            child.keep_alive()
        time.sleep(TICK_SECONDS)
    with suppress(OSError):  # the same Ctrl-C may have ended whatever reads our output
        print("Stopping once the runs in hand have finished. Press Ctrl-C again to interrupt them.", flush=True)
    for child in children:
        child.process.terminate()
    while running := [child for child in children if child.process.is_alive()]:
        for child in running:
            child.end_if_stalled()
        time.sleep(TICK_SECONDS)


def take_over(host: str, port: int, stall_seconds: float) -> NoReturn:
    """Replaces this process, which has used the database, with a supervisor that inherits its locks."""
    # -P keeps the current folder, which may hold anything, off the import path.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, "serve", host, str(port), str(stall_seconds)])


def _load() -> None:
    gc.disable()  # a collection leaves holes, and a page whose holes are filled is no longer shared
    logging.captureWarnings(True)
    django.setup()
    get_resolver().check()
    MigrationLoader(None)
    for command in ("web", "engine"):
        load_command_class("runs", command)
    import_module("console.children").fill_caches()
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    *_, host, port, stall = sys.argv
    _load()
    supervise(host, int(port), float(stall))
