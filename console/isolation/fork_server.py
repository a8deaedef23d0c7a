"""The process that children are forked from. It has one thread and no database connection, so a fork is safe.

Each child has two sockets to the parent. The channel carries its tasks. On the leash, the parent asks it to stop, and
the fork server says how it ended. When the parent's end of the leash closes, for whatever reason, the child is killed.
"""

import gc
import logging
import os
import select
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from console.common.processes import name_process
from console.connectors import registry
from console.isolation import child

REQUEST_BYTES = 512  # the types of connection whose drivers are to be loaded first, padded with spaces

logger = logging.getLogger(__name__)


class ForkServer:
    def __init__(self, requests: socket.socket, memory_bytes: int) -> None:
        self.requests, self.memory_bytes = requests, memory_bytes
        self.leashes: dict[int, socket.socket] = {}  # by child
        self.signals, self.signals_sent = socket.socketpair()

    def serve(self) -> None:
        """Returns when the parent has gone."""
        name_process("forks")
        # Ctrl-C reaches the whole group, and the parent decides whether runs finish first.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.signals_sent.setblocking(False)
        signal.set_wakeup_fd(self.signals_sent.fileno(), warn_on_full_buffer=False)
        try:
            while self._turn():
                pass
        finally:
            for pid in self.leashes:
                os.kill(pid, signal.SIGKILL)

    def _turn(self) -> bool:
        poll = select.poll()
        poll.register(self.requests, select.POLLIN)
        poll.register(self.signals, select.POLLIN)
        for leash in self.leashes.values():
            poll.register(leash, select.POLLHUP)
        ready = dict(poll.poll())
        for pid in [pid for pid, leash in self.leashes.items() if leash.fileno() in ready]:
            os.kill(pid, signal.SIGKILL)
            self.leashes.pop(pid).close()
        if self.signals.fileno() in ready:
            self.signals.recv(4096)
            self._reap()
        if self.requests.fileno() in ready:
            connectors, descriptors, _, _ = socket.recv_fds(self.requests, REQUEST_BYTES, 2)
            if not connectors:
                return False
            for name in connectors.decode().split():
                with suppress(Exception):  # the child will meet the same fault, and report it
                    registry.load_drivers(name)
            self._fork(*(socket.socket(fileno=each) for each in descriptors))
        return True

    def _fork(self, channel: socket.socket, leash: socket.socket) -> None:
        gc.freeze()  # or a child's collections would write to all the memory that it shares
        with channel:
            try:
                self.leashes[fork(lambda: self._become_child(channel, leash))] = leash
            except OSError as error:
                _tell(leash, f"could not be started: {error.strerror}")

    def _become_child(self, channel: socket.socket, leash: socket.socket) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for inherited in (self.requests, self.signals, self.signals_sent, *self.leashes.values()):
            inherited.close()
        name_process("child")
        child.confine(self.memory_bytes)
        child.Child(channel, leash).serve()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if leash := self.leashes.pop(ended[0], None):
                    _tell(leash, _cause(os.waitstatus_to_exitcode(ended[1])))


def fork(life: Callable[[], None]) -> int:
    """Returns only in the parent."""
    return os.fork() or _live(life)


def _live(life: Callable[[], None]) -> NoReturn:
    code = 1
    try:
        life()
        code = 0
    except BaseException:
        logger.exception("A process met a fault in Tickwell.")
    finally:
        os._exit(code)


def _tell(leash: socket.socket, cause: str) -> None:
    with leash, suppress(OSError):
        leash.sendall(cause.encode())


def _cause(code: int) -> str:
    if code == -signal.SIGKILL:
        return "was killed (SIGKILL), by someone or because the machine ran out of memory"
    if code == -signal.SIGABRT:
        return "crashed (SIGABRT), as some libraries do when they need more memory than TICKWELL_RUN_MEMORY_MB allows"
    return f"crashed ({signal.strsignal(-code)})" if code < 0 else f"ended with code {code}. The log may say why"
