import gc
import socket
import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.utilities import RequestEntityTooLarge

from console import children, watchdog
from console.accounts import setup
from console.common import exactjson
from console.common.call_stack import call_with_room
from console.common.errors import Conflict
from console.uploads import store

THREADS = 8 + children.MAX_FOR_PAGES
PROBE_SECONDS = 0.5
MAX_BODY_BYTES = store.MAX_BYTES + 2_000_000  # an upload and its form. Django refuses far smaller bodies with no file


class Application(WSGIHandler):
    """Leaves the body out of a reply to HEAD. Waitress would send it, and a browser take it for the next reply."""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        response = call_with_room(super().__call__, environ, start_response)
        if environ["REQUEST_METHOD"] != "HEAD":
            return response
        response.close()
        return []


class BodyTooLarge(RequestEntityTooLarge):
    """Waitress's refusal of a body, in the words and shapes of Tickwell's own."""

    def __init__(self, path: str) -> None:
        super().__init__(store.TOO_LARGE)
        self.is_api = path.startswith("/api/")

    def to_response(self, ident: str | None = None) -> Any:
        body = exactjson.encode({"detail": self.body, "errors": []}) if self.is_api else self.body.encode()
        media_type = "application/json" if self.is_api else "text/plain; charset=utf-8"
        return f"{self.code} {self.reason}", [("Content-Type", media_type)], body


class Parser(HTTPRequestParser):
    path = ""

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if isinstance(self.error, RequestEntityTooLarge):
            # Or a client that asks first would be told to send all that is about to be refused.
            self.error, self.expect_continue = BodyTooLarge(self.path), False
        return consumed


class Channel(HTTPChannel):
    parser_class = Parser


class Probe:
    """A task that goes the way of a request, through waitress's loop and then one of its threads, to beat there."""

    def __init__(self, server: Any) -> None:
        self._server = server
        self._threads = [thread.ident for thread in threading.enumerate() if thread.name.startswith("waitress-")]
        self._served = threading.Event()

    def repeat(self) -> None:
        while True:
            self._server.trigger.pull_trigger(lambda: self._server.add_task(self))
            self._served.wait()
            self._served.clear()
            time.sleep(PROBE_SECONDS)

    def service(self) -> None:
        watchdog.beat("web server", self._threads)
        self._served.set()

    def cancel(self) -> None:
        """Waitress calls it at shutdown."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--port", default=8000, type=int)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Conflict(f"Can't listen on {host}, port {port}: {error}. Choose another with --host or --port.") from None


def run(host: str, port: int) -> None:
    application = Application()
    gc.freeze()  # or every so often a request would wait while the collector walked all that was imported
    gc.set_threshold(20_000)
    server = create_server(
        application,
        sockets=[listen(host, port)],
        threads=THREADS,
        max_request_body_size=MAX_BODY_BYTES,
        clear_untrusted_proxy_headers=False,  # waitress can trust one address only, so ProxyMiddleware decides
        ident="Tickwell",
    )
    server.channel_class = Channel  # type: ignore[union-attr]
    address = settings.PUBLIC_URL or f"http://{'localhost' if host in ('0.0.0.0', '::') else host}:{port}"
    print(f"Tickwell is running at {address}", flush=True)
    if path := setup.path():
        print(f"Create the first administrator at {address}{path}", flush=True)
    threading.Thread(target=Probe(server).repeat, name="probe", daemon=True).start()
    server.run()
