"""Cooperative cancellation: a run checks a token, so that it can clean up before it would be killed."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from threading import Event, Lock, Thread

from console.flows.host import Halted

logger = logging.getLogger(__name__)


class Halt(Enum):
    ABORTED = auto()
    OUT_OF_TIME = auto()
    LEASE_LOST = auto()


class CancelToken:
    """Implements `Control`. Each host adds its own `before_write`."""

    def __init__(self) -> None:
        self.halt: Halt | None = None
        self._halted = Event()
        self._lock = Lock()
        self._cancels: list[Callable[[], None]] = []

    def check(self) -> None:
        if self.halt:
            raise Halted

    def sleep(self, seconds: float) -> None:
        self._halted.wait(seconds)
        self.check()

    @contextmanager
    def cancelling(self, cancel: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._cancels.append(cancel)
        try:
            yield
        except Exception:
            self.check()  # a call that was broken off fails in its own way, which is not the cause
            raise
        finally:
            with self._lock:
                self._cancels.remove(cancel)

    def stop(self, halt: Halt) -> None:
        """Called from another thread. Returns at once."""
        if not self.halt:
            self.halt = halt
            self._halted.set()
            Thread(target=self._cancel, daemon=True).start()

    def _cancel(self) -> None:
        # Again and again, because a cancellation that arrives just before its call has begun does nothing.
        while True:
            with self._lock:
                if not self._cancels:
                    return
                cancels = list(self._cancels)
            for cancel in cancels:
                try:
                    cancel()
                except Exception as error:
                    logger.warning("A call could not be cancelled: %s", type(error).__name__)
            time.sleep(0.5)
