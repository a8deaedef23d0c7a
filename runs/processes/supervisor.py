"""`serve`: keeps the web server and the engine running, each in a process of its own, and restarts one that stalls.

It imports nothing but the standard library, since Django would make it five times the size.
"""

import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from runs.processes import shutdown

STEADY_SECONDS = 10  # a child that has lived this long is started again at once
MAX_DELAY_SECONDS = 10
TICK_SECONDS = 0.2

logger = logging.getLogger(__name__)


class Progress:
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


class ChildProcess:
    def __init__(self, arguments: list[str], stall_seconds: float) -> None:
        self.arguments, self.stall_seconds = arguments, stall_seconds
        self.delay = 0.0
        self.restart_at: float | None = None
        self._start()

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.restart_at is None:
            self.end_if_stalled()
        if self.restart_at is None and self.process.poll() is not None:
            was_steady = now - self.started_at > STEADY_SECONDS
            self.delay = 0 if was_steady else min(self.delay * 2 or 0.5, MAX_DELAY_SECONDS)
            self.restart_at = now + self.delay
            self.progress.link.close()
            logger.error("The %s ended with code %s, and will start again.", self.arguments[0], self.process.returncode)
        if self.restart_at is not None and now >= self.restart_at:
            self._start()

    def end_if_stalled(self) -> None:
        if self.progress.tick() > self.stall_seconds:
            part, self.progress.stalled_for = self.progress.part or self.arguments[0], None
            logger.error("The %s has made no progress for %g seconds, and is being ended.", part, self.stall_seconds)
            self.process.kill()

    def _start(self) -> None:
        self.started_at, self.restart_at = time.monotonic(), None
        self.progress = Progress()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "console", *self.arguments],
            env=os.environ | {shutdown.SUPERVISED: "1"},
            stdin=self.progress.childs_end.fileno(),
            start_new_session=True,  # so that Ctrl-C reaches each child once, through us
        )
        self.progress.childs_end.close()


def supervise(*commands: list[str], stall_seconds: float) -> None:
    children = [ChildProcess(command, stall_seconds) for command in commands]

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
    while running := [child for child in children if child.process.poll() is None]:
        for child in running:
            child.end_if_stalled()
        time.sleep(TICK_SECONDS)


def take_over(host: str, port: int, stall_seconds: float) -> NoReturn:
    """Replaces this process with a supervisor, which inherits its locks on the home folder."""
    # -P keeps the current folder, which may hold anything, off the import path.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, "serve", host, str(port), str(stall_seconds)])


if __name__ == "__main__":
    logging.basicConfig(format="{asctime} {levelname} serve: {message}", style="{")
    *_, host, port, stall = sys.argv
    supervise(["web", "--host", host, "--port", port], ["engine"], stall_seconds=float(stall))
