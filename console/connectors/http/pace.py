"""When a connection's next call may leave. All its runs keep to one `calls_per_minute`, and all wait after a 429."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Condition, Lock
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace

from console.connectors.sharing import SharedValue
from console.connectors.waiting import acquired
from console.flows.host import Control

# Seconds. A run books this far ahead, may use a turn this late, and looks this often whether another was told to wait.
SLICE = 0.25
MINUTE = 60 + 2 * SLICE  # so that even with turns used late, no minute has too many
CALLS_TO_WIDEN = 100


class Bookings(Struct, frozen=True):
    booked_until: float = 0
    paused_until: float = 0


class Pace:
    """One run's side. Its threads share it."""

    def __init__(self, shared: SharedValue[Bookings], calls_per_minute: int | None) -> None:
        self._shared = shared
        self._interval = MINUTE / calls_per_minute if calls_per_minute else 0
        self._lock = Lock()
        self._turns: deque[float] = deque()  # booked and not yet used, by this machine's clock
        self._to_book = 1
        self._looked_at = -inf
        self._pause_served = 0.0
        self._changed = Condition()
        self._under_way = 0
        self._most = inf  # calls at once. It is halved when the service is too busy, and then grows slowly.

    @contextmanager
    def turn(self, control: Control) -> Iterator[None]:
        """Waits until a call may leave. The block makes that call."""
        with self._changed:
            while not self._changed.wait_for(lambda: self._under_way + 1 <= self._most, 0.2):
                control.check()
            self._under_way += 1
        try:
            with acquired(self._lock, control):
                self._wait(control)
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._most += 1 / CALLS_TO_WIDEN
                self._changed.notify()

    def pause(self, seconds: float, control: Control) -> None:
        """Waits, and makes every other call on the connection wait as long."""
        with self._changed:
            self._most = min(self._most, max(1, (self._under_way + 1) // 2))
        paused, now = self._shared.change(
            lambda old, now: replace(old, paused_until=max(old.paused_until, now + seconds))
        )
        self._looked_at = -inf
        control.sleep(seconds)
        self._pause_served = max(self._pause_served, min(paused.paused_until, now + seconds))

    def _wait(self, control: Control) -> None:
        while True:
            if self._interval and (seconds := self._next_turn() - monotonic()) > 0:
                control.sleep(seconds)
            if not self._sat_out_a_pause(control):
                return
            self._turns.clear()  # or all that were booked meanwhile would leave together

    def _sat_out_a_pause(self, control: Control) -> bool:
        if monotonic() - self._looked_at < SLICE:
            return False
        self._looked_at = monotonic()
        bookings, now = self._shared.read()
        if bookings.paused_until <= max(now, self._pause_served):
            return False
        control.sleep(bookings.paused_until - now)
        self._pause_served, self._looked_at = bookings.paused_until, -inf
        return True

    def _next_turn(self) -> float:
        """Each booking is a commit, so a run that uses all its turns books twice as many the next time."""
        while self._turns and self._turns[0] < monotonic() - SLICE:
            self._turns.popleft()
            self._to_book = 1
        if not self._turns:
            count, interval = self._to_book, self._interval
            booked, now = self._shared.change(
                lambda old, now: replace(old, booked_until=max(now, old.booked_until) + count * interval)
            )
            end = monotonic() + booked.booked_until - now
            self._turns.extend(end - left * interval for left in range(count, 0, -1))
            self._to_book = max(1, min(2 * count, int(SLICE / interval)))
        return self._turns.popleft()
