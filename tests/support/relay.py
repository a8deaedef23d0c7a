"""A network between Tickwell and a server of the test's own, which can swallow connections without closing them."""

import socket
from contextlib import suppress
from threading import Event, Thread


class Relay:
    def __init__(self, server):
        self.server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url.replace(f":{server.port}", f":{self._listener.getsockname()[1]}")
        self._silent = Event()
        self._sockets = [self._listener]

    def __enter__(self):
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for link in self._sockets:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()

    def go_silent(self):
        """Nothing passes on the connections that are open, ever again, nor on those opened before `mend`."""
        self._silent.set()

    def mend(self):
        self._silent = Event()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket()
                self._sockets += [near, far]
                far.connect_ex(("127.0.0.1", self.server.port))
                for ends in [(near, far), (far, near)]:
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    Thread(target=self._pass_on, args=[*ends, self._silent], daemon=True).start()

    def _pass_on(self, source, target, silent):
        with suppress(OSError):
            while chunk := source.recv(65536):
                if not silent.is_set():
                    target.sendall(chunk)
        if not silent.is_set():
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)
