"""`serve`: keeps the web server and the engine running, each in a process of its own.

It imports nothing but the standard library, since Django would make it five times the size.
"""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from runs.processes import shutdown

STEADY_SECONDS = 10  # a child that has lived this long is started again at once
MAX_DELAY_SECONDS = 10

logger = logging.getLogger(__name__)


class ChildProcess:
    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments
        self.delay = 0.0
        self.restart_at: float | None = None
        self._start()

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.restart_at is None and self.process.poll() is not None:
            was_steady = now - self.started_at > STEADY_SECONDS
            self.delay = 0 if was_steady else min(self.delay * 2 or 0.5, MAX_DELAY_SECONDS)
            self.restart_at = now + self.delay
            logger.error("The %s ended with code %s, and will start again.", self.arguments[0], self.process.returncode)
        if self.restart_at is not None and now >= self.restart_at:
            self._start()

    def _start(self) -> None:
        self.started_at, self.restart_at = time.monotonic(), None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "console", *self.arguments],
            env=os.environ | {shutdown.SUPERVISED: "1"},
            stdin=subprocess.PIPE,
            start_new_session=True,  # so that Ctrl-C reaches each child once, through us
        )


def supervise(*commands: list[str]) -> None:
    children = [ChildProcess(*command) for command in commands]

    def kill() -> None:
        for child in children:
            child.process.kill()

    stopping = shutdown.on_signals(second=kill)
    while not stopping.is_set():
        for child in children:
            child.keep_alive()
        time.sleep(0.2)
    with suppress(OSError):  # the same Ctrl-C may have ended whatever reads our output
        print("Stopping once the runs in hand have finished. Press Ctrl-C again to interrupt them.", flush=True)
    for child in children:
        child.process.terminate()
    for child in children:
        child.process.wait()


def take_over(host: str, port: int) -> NoReturn:
    """Replaces this process with a supervisor, which inherits its locks on the home folder."""
    # -P keeps the current folder, which may hold anything, off the import path.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, "serve", host, str(port)])


if __name__ == "__main__":
    logging.basicConfig(format="{asctime} {levelname} serve: {message}", style="{")
    *_, host, port = sys.argv
    supervise(["web", "--host", host, "--port", port], ["engine"])
