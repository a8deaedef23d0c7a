"""The life of a long-running part: the first Ctrl-C lets runs finish, and the second doesn't."""

import os
import signal
import sys
from collections.abc import Callable
from threading import Event, Thread
from typing import NoReturn

SUPERVISED = "TICKWELL_SUPERVISED"


def run_until_stopped(*parts: Callable[[Event], None]) -> NoReturn:
    """Runs each part in a thread. If one ends unasked, the others are asked to, and the exit code is 1."""
    stopping = on_signals(second=lambda: os._exit(1))
    end_with_supervisor()
    broken = Event()

    def run(part: Callable[[Event], None]) -> None:
        try:
            part(stopping)
        finally:
            if not stopping.is_set():
                broken.set()
            stopping.set()

    threads = [Thread(target=run, args=[part], daemon=True) for part in parts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    os._exit(broken.is_set())  # Celery's threads may be waiting on a broker that is gone


def on_signals(*, second: Callable[[], object]) -> Event:
    """An event that the first Ctrl-C or SIGTERM sets."""
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: second() if stopping.is_set() else stopping.set())
    return stopping


def end_with_supervisor() -> None:
    """`serve` holds the other end of standard input, which closes however `serve` dies."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    if os.environ.get(SUPERVISED):
        Thread(target=watch, daemon=True).start()
