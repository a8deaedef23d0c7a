"""The control of a Try, which ends it when its time is up."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from console.flows.host import Halted


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def check(self) -> None:
        if not self.left:
            raise Halted

    def before_write(self) -> None:
        raise Halted

    def sleep(self, seconds: float) -> None:
        time.sleep(min(seconds, self.left))
        self.check()

    @contextmanager
    def cancelling(self, cancel: Callable[[], None]) -> Iterator[None]:
        def watch() -> None:
            # Again and again, because a cancellation that arrives just before its call has begun does nothing.
            while not over.wait(self.left or 0.2):
                with suppress(Exception):
                    cancel()

        self.check()
        over = Event()
        Thread(target=watch, daemon=True).start()
        try:
            yield
        except Exception:
            self.check()  # a call that was broken off fails in its own way, which is not the cause
            raise
        finally:
            over.set()
