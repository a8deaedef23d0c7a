"""Kombu's in-memory broker, which waits for a message instead of polling for one.

Polling often enough to start runs on time would be most of what an idle installation does.
"""

from threading import Event
from typing import Any

from kombu.transport import memory

_arrived = Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        _arrived.clear()
        try:
            super().drain_events(connection, timeout=0)
        except TimeoutError:
            if not _arrived.wait(timeout):
                raise
