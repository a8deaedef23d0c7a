"""Keeps a virtual machine steady while it is measured.

Its host takes back a core that has nothing to do, and a busy host may need milliseconds to return it. Work that often
waits for a moment, as every contender's does, then runs at anything from full speed to a third of it.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def cores_kept_awake() -> Iterator[None]:
    """With a process on each that runs only when nothing else wants to."""
    with ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            command = [sys.executable, __file__, str(core), str(os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(command, start_new_session=True)).kill)
        yield


def stolen_seconds() -> float:
    """For how long the host has run other machines when this one had work."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def _spin(core: int, parent: int) -> None:
    os.sched_setaffinity(0, [core])
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # Where this exists, Linux shares time between sessions first. It takes one change in a tenth of a second.
    if (session := Path("/proc/self/autogroup")).exists():
        time.sleep(0.2 * core)
        session.write_text("19")
    while os.getppid() == parent:
        sum(range(100_000))


if __name__ == "__main__":
    _spin(*map(int, sys.argv[1:]))
