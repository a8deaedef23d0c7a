"""The parent's side: children are forked when tasks need them, reused, and let go when idle."""

import logging
import os
import resource
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread, Timer
from typing import Any, TypeVar

from console.flows.cancellation import CancelToken
from console.flows.host import Halted
from console.isolation import fork_server
from console.isolation.channel import CALL, PROGRESS, RAISED, RETURNED, Channel, Closed
from console.isolation.tasks import ChildLost, Task

GRACE_SECONDS = 1.2  # from asking to killing. Noticing an abort and recording the end take the rest of two seconds
DYING_SECONDS = 0.2  # a process that waits on a dead disk outlives SIGKILL, and its run must end all the same
IDLE_SECONDS = 60
OPEN_FILES = 8192  # two for each child

T = TypeVar("T")
logger = logging.getLogger(__name__)


class ChildProcess:
    def __init__(self, channel: socket.socket, leash: socket.socket) -> None:
        self.channel, self.leash = Channel(channel), leash
        self.is_reusable = False
        self.idle_since = 0.0
        self._killer: Timer | None = None

    def attend(self, task: Task[T]) -> T:
        """Answers the child's calls until the task that it was sent has ended."""
        self.is_reusable = False
        with task.token.cancelling(lambda: self._stop(task.token)):
            try:
                while (message := self.channel.receive())[0] in (PROGRESS, CALL):
                    if message[0] == PROGRESS:
                        task.on_progress(message[1])
                    else:
                        self.channel.send(*_answer(task, message[1]))
            except Closed:
                raise self.lost() from None
        says, value, may_go_on = message
        self.is_reusable = may_go_on and not task.token.halt
        if says == RAISED:
            raise value
        return value  # type: ignore[no-any-return]

    def lost(self) -> ChildLost:
        with suppress(OSError):
            return ChildLost(self.leash.recv(1000).decode() or "ended")
        return ChildLost("ended")

    def close(self) -> None:
        self.channel.close()
        self.leash.close()

    def _stop(self, token: CancelToken) -> None:
        if token.halt and not self._killer:
            self._killer = Timer(GRACE_SECONDS, self._kill)
            self._killer.start()
            with suppress(OSError):
                self.leash.send(bytes([token.halt.value]))

    def _kill(self) -> None:
        with suppress(OSError):  # it has ended already
            self.leash.shutdown(socket.SHUT_RDWR)
            time.sleep(DYING_SECONDS)
            self.channel.hang_up()


class Pool:
    def __init__(self, memory_bytes: int, prepare: Callable[[], None]) -> None:
        """Forks the fork server, which calls `prepare`. The process must not have started a thread yet."""
        _allow_open_files()
        self._requests, theirs = socket.socketpair()

        def serve() -> None:
            self._requests.close()
            prepare()
            fork_server.ForkServer(theirs, memory_bytes).serve()

        with theirs:
            fork_server.fork(serve)
        self._idle: deque[ChildProcess] = deque()  # the longest idle first
        self._lock = Lock()
        Thread(target=self._keep, name="pool", daemon=True).start()

    def run(self, task: Task[T]) -> T:
        """Raises what the task raises, `ChildLost`, or `Halted` if it had to be killed."""
        while True:
            child, is_new = self._take(task)
            try:
                task.token.check()
                try:
                    child.channel.send(task.function, task.arguments)
                except Closed:
                    if is_new:
                        raise child.lost() from None
                    child.is_reusable = False
                    continue  # it died while idle
                return child.attend(task)
            finally:
                self._give_back(child)

    def _take(self, task: Task[Any]) -> tuple[ChildProcess, bool]:
        with self._lock:
            return (self._idle.pop(), False) if self._idle else (self._fork(task), True)

    def _give_back(self, child: ChildProcess) -> None:
        if not child.is_reusable:
            child.close()
            return
        with self._lock:
            child.idle_since = time.monotonic()
            self._idle.append(child)

    def _fork(self, task: Task[Any]) -> ChildProcess:
        (channel, their_channel), (leash, their_leash) = socket.socketpair(), socket.socketpair()
        request = " ".join(task.connectors).encode().ljust(fork_server.REQUEST_BYTES)
        with their_channel, their_leash:
            socket.send_fds(self._requests, [request], [their_channel.fileno(), their_leash.fileno()])
        return ChildProcess(channel, leash)

    def _keep(self) -> None:
        """Lets idle children go. If the fork server dies, so does this process, which can't safely fork another."""
        self._requests.settimeout(IDLE_SECONDS / 4)
        with suppress(ConnectionError):
            while True:
                with suppress(TimeoutError):
                    self._requests.recv(1)
                    break
                with self._lock:
                    while self._idle and time.monotonic() - self._idle[0].idle_since > IDLE_SECONDS:
                        self._idle.popleft().close()
        logger.error("The process that starts each run's process has ended, so this one is ending too.")
        os._exit(1)


def _answer(task: Task[Any], call: Any) -> tuple[int, Any]:
    try:
        return RETURNED, task.answer(*call)
    except (Exception, Halted) as error:
        return RAISED, error


def _allow_open_files() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(OPEN_FILES, most)), most))
