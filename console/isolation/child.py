"""A child's life: one task after another, until its parent lets go of it."""

import logging
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from ctypes import CDLL
from pathlib import Path
from typing import Any

from console.common.call_stack import call_with_room
from console.flows.cancellation import CancelToken, Halt
from console.flows.host import Halted
from console.isolation.channel import CALL, PROGRESS, RAISED, RETURNED, Channel, Closed

PROGRESS_SECONDS = 0.3
MAX_GROWTH_BYTES = 50_000_000  # a child that has used more is not reused, so that the memory goes back
THREAD_STACK_BYTES = 2**20  # each thread's whole stack counts towards the limit
PR_SET_PDEATHSIG = 1

logger = logging.getLogger(__name__)


class Child:
    """Implements `Parent`."""

    def __init__(self, channel: socket.socket, leash: socket.socket) -> None:
        self.token = CancelToken()  # one for life, since a child that was asked to stop gets no other task
        self._channel, self._leash = Channel(channel), leash
        self._calling, self._sending = threading.Lock(), threading.Lock()
        self._progress: Any = None

    def serve(self) -> None:
        threading.Thread(target=self._listen, name="leash", daemon=True).start()
        peak_at_first = _peak_bytes()
        with suppress(Closed):
            while True:
                function, arguments = self._channel.receive()
                ending = call_with_room(self._perform, function, arguments)
                with self._calling, self._sending:
                    self._progress = None
                    self._channel.send(*ending, _peak_bytes() - peak_at_first < MAX_GROWTH_BYTES)
                del arguments, ending

    def call(self, method: str, /, *arguments: Any, **options: Any) -> Any:
        with self._calling:
            with self._sending:
                self._channel.send(CALL, (method, arguments, options))
            says, value = self._channel.receive()
        if says == RAISED:
            raise value
        return value

    def show(self, progress: Any, *, at_once: bool) -> None:
        self._progress = progress
        if at_once:
            self._send_progress()

    def _perform(self, function: Any, arguments: Any) -> tuple[int, Any]:
        try:
            return RETURNED, function(self, *arguments)
        except (Exception, Halted) as error:
            return RAISED, error

    def _send_progress(self) -> None:
        with self._sending:
            if self._progress is not None:
                self._channel.send(PROGRESS, self._progress)

    def _listen(self) -> None:
        self._leash.settimeout(PROGRESS_SECONDS)
        with suppress(Closed, ConnectionError):
            while True:
                try:
                    if not (asked := self._leash.recv(1)):
                        break
                    self.token.stop(Halt(asked[0]))
                except (TimeoutError, MemoryError):
                    with suppress(MemoryError):
                        self._send_progress()
        os._exit(1)


def confine(memory_bytes: int) -> None:
    """Ties the child's life to the fork server's, and limits its memory. Only Linux can do either."""
    threading.stack_size(THREAD_STACK_BYTES)
    if sys.platform != "linux":
        return
    CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # a machine that runs short kills a run, not the worker
    loaded = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()  # of data
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (loaded + memory_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
