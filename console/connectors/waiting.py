"""Waits that end early when the run is cancelled: between retries, and for a lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from console.flows.host import Control


def back_off(delays: Iterator[float], control: Control) -> bool:
    """Sleeps for the next delay before a retry. Returns False, without sleeping, when no retry is left."""
    if (seconds := next(delays, None)) is not None:
        control.sleep(seconds)
    return seconds is not None


@contextmanager
def acquired(lock: Lock, control: Control) -> Iterator[None]:
    while not lock.acquire(timeout=0.2):
        control.check()
    try:
        yield
    finally:
        lock.release()
