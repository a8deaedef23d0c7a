"""Graceful shutdown of a process: the first Ctrl-C lets runs finish, and the second doesn't."""

import gc
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import NoReturn

from console.watchdog import Watchdog

SUPERVISED = "TICKWELL_SUPERVISED"
LINK = 0  # standard input
SIGNALS = (signal.SIGINT, signal.SIGTERM)
REPORT_SECONDS = 0.5


def run_until_stopped(*loops: Callable[[Event], None]) -> NoReturn:
    """Runs each loop in a thread. If one ends unasked, the others are asked to, and the exit code is 1."""
    stopping = on_signals(second=lambda: os._exit(1))
    end_with_supervisor()
    _tune_interpreter()
    broken = Event()

    def run(loop: Callable[[Event], None]) -> None:
        try:
            loop(stopping)
        finally:
            if not stopping.is_set():
                broken.set()
            stopping.set()

    threads = [Thread(target=run, args=[loop], daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    os._exit(broken.is_set())  # Celery's threads may be waiting on a broker that is gone


def _tune_interpreter() -> None:
    # A burst makes many short-lived objects, and each collection would otherwise walk everything that was imported.
    gc.freeze()
    gc.set_threshold(20_000)


def on_signals(*, second: Callable[[], object]) -> Event:
    """An event that the first Ctrl-C or SIGTERM sets."""
    stopping = Event()
    for number in SIGNALS:
        signal.signal(number, lambda *_: second() if stopping.is_set() else stopping.set())
    return stopping


def end_with_supervisor() -> None:
    """Standard input is a socket to `serve`. It carries reports of progress, and closes however `serve` dies."""

    def watch() -> None:
        watchdog = Watchdog()
        with suppress(OSError):
            while True:
                part, missed = watchdog.check()
                os.write(LINK, f"{missed * REPORT_SECONDS} {part}\n".encode())
                if select.select([LINK], [], [], REPORT_SECONDS)[0]:
                    break
        os._exit(1)

    if os.environ.get(SUPERVISED):
        Thread(target=watch, daemon=True).start()
