"""A scriptable HTTP server on the loopback address, and the base of the vendors' stand-ins.

with WebServer() as server:
    server.on("GET /items", Answer(status=429, headers={"Retry-After": "1"}), [{"id": 1}])
    server.url, server.requests
"""

import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread
from typing import Any
from urllib.parse import parse_qsl

from console.common import exactjson


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    port: int  # the caller's

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return exactjson.decode(self.body)


@dataclass
class Answer:
    """`body` is bytes, text, or anything else as JSON. `delay` is in seconds."""

    body: Any = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Raw:
    """Bytes that are sent as they come, before the server hangs up."""

    chunks: Iterator[bytes] | list[bytes]
    pause: float = 0


HANG_UP = Raw([])


class WebServer:
    def __init__(self, tls: ssl.SSLContext | None = None):
        self.requests: list[Request] = []
        self.connections = 0
        self.closing = Event()
        self._scripts = {}
        self._lock = Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def on(self, route, *answers):
        """Gives these in turn for "METHOD /path" or "*", and the last one ever after.

        Each is an Answer, a Raw, a body, or a function from the Request to one of those. None leaves it to `answer`.
        """
        self._scripts[route] = list(answers)

    def answer(self, request):
        """What no script covers. A vendor's stand-in overrides it."""
        return Answer({"error": "not found"}, 404)

    @property
    def targets(self):
        return [request.target for request in self.requests]

    def _respond(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(f"{request.method} {request.path}") or self._scripts.get("*") or [None]
            answer = script.pop(0) if len(script) > 1 else script[0]
        answer = answer(request) if callable(answer) else answer
        answer = self.answer(request) if answer is None else answer
        return answer if isinstance(answer, Answer | Raw) else Answer(answer)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        self.socket.bind(self.server_address)  # the base class also looks up the machine's name
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner.connections += 1
        with suppress(OSError):
            super().handle()

    def respond(self):
        owner = self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.requestline.split()[1], self.headers, body, self.client_address[1])
        answer = owner._respond(request)
        if isinstance(answer, Raw):
            self.close_connection = True
            for chunk in answer.chunks:
                self.wfile.write(chunk)
                if owner.closing.wait(answer.pause):
                    break
            return
        owner.closing.wait(answer.delay)
        body, media_type = answer.body, "application/json"
        if isinstance(body, str):
            body, media_type = body.encode(), "text/plain; charset=utf-8"
        elif not isinstance(body, bytes):
            body = exactjson.encode(body)
        self.send_response_only(answer.status)
        for name, value in {"Content-Type": media_type, "Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *arguments):
        pass


def bound_socket():
    """Holds a loopback port on which nothing listens, until it is told to."""
    link = socket.socket()
    link.bind(("127.0.0.1", 0))
    return link
