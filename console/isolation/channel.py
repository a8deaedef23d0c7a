"""Pickled messages between a child and its parent."""

import pickle
import socket
from typing import Any

HEADER_BYTES = 8
# The first item of a message. After a CALL, the child waits for RETURNED or RAISED.
RETURNED, RAISED, CALL, PROGRESS = range(4)


class Closed(BaseException):
    """The other end has gone. Not an Exception, so that no step takes it for a fault of its own connection."""


class Channel:
    """One thread may send while another receives."""

    def __init__(self, link: socket.socket) -> None:
        self._link, self._reader = link, link.makefile("rb")

    def send(self, *message: Any) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self._link.sendall(len(data).to_bytes(HEADER_BYTES) + data)
        except OSError:
            raise Closed from None

    def receive(self) -> tuple[Any, ...]:
        data = self._read(int.from_bytes(self._read(HEADER_BYTES)))
        return pickle.loads(data)  # type: ignore[no-any-return]

    def hang_up(self) -> None:
        """From another thread, so that a wait to send or receive ends."""
        self._link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._reader.close()
        self._link.close()

    def _read(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except OSError:
            raise Closed from None
        if len(data) < size:
            raise Closed
        return data
