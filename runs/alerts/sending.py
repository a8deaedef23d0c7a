"""One attempt to send a message, which takes a bounded time whatever the connection's own settings allow."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Timer
from typing import NamedTuple

from console.connections import asking
from console.connections.models import Connection
from console.flows.errors import StepError
from console.flows.host import Halted
from console.flows.messages import Notification
from console.flows.shared_state import SharedState
from console.isolation.hosts import shared_state
from console.isolation.tasks import Parent
from runs.alerts.models import Destination

SECONDS = 45.0


class SendResult(NamedTuple):
    ok: bool
    outcome: str  # for everyone
    detail: str = ""  # with what the other system said, for those who may use the connection
    asked_to_wait: float = 0  # seconds
    missed_some: bool = False  # recipients; it is not sent again, as the others have it


class TimeLimit:
    """Takes the place of a run's `Control` for a driver, and halts it when the time is up."""

    def __init__(self, seconds: float) -> None:
        self.at = time.monotonic() + seconds
        self.asked_to_wait = 0.0

    @property
    def left(self) -> float:
        return self.at - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise Halted

    before_write = check

    def sleep(self, seconds: float) -> None:
        if seconds >= self.left:
            self.asked_to_wait = seconds
            raise Halted
        time.sleep(seconds)

    @contextmanager
    def cancelling(self, cancel: Callable[[], None]) -> Iterator[None]:
        timer = Timer(self.left, cancel)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def attempt(destination: Destination, message: Notification) -> SendResult:
    return _attempt(destination.connection, replace(message, to=destination.to))


def attempt_for_page(destination: Destination, message: Notification) -> SendResult:
    """In a child, like every other use of a connection that the web server makes."""
    try:
        return asking.in_child(_attempt_in_child, destination.connection, replace(message, to=destination.to))
    except StepError as error:
        return SendResult(False, error.message)


def _attempt_in_child(parent: Parent, connection: Connection, message: Notification) -> SendResult:
    return _attempt(connection, message, shared_state(parent))


def _attempt(connection: Connection, message: Notification, shared: SharedState | None = None) -> SendResult:
    deadline = TimeLimit(SECONDS)
    try:
        with connection.open(shared) as messenger:
            sent = messenger.send(message, deadline)
    except StepError as error:
        return SendResult(False, _cause(error.message), _cause(error.detail))
    except Halted:
        wait = deadline.asked_to_wait
        what = f"is too busy, and asked for a wait of {wait:,.0f} s" if wait else f"did not answer in {SECONDS:.0f} s"
        return SendResult(False, f"{connection.name} {what}.", asked_to_wait=wait)
    return SendResult(True, f"{sent.summary}.", sent.detail and f"{sent.detail}.", missed_some=bool(sent.missed))


def _cause(text: str) -> str:
    """Drops a driver's remark that it won't retry what may have arrived. Alerts do retry: better twice than never."""
    return text.partition(" The outcome is unknown")[0]
