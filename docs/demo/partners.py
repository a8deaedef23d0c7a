"""The web services that the demo's company uses: a card provider, and a chat room that takes its alerts."""

import json
import os
import signal
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

UNLUCKY_CLAIM = "EC-0007"  # its reply is a gateway's error, so nobody knows whether it was paid


class Partner(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._reply(HTTPStatus.OK)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._reply(HTTPStatus.BAD_GATEWAY if UNLUCKY_CLAIM.encode() in body else HTTPStatus.OK)

    def _reply(self, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        body = json.dumps({"status": status.phrase}).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        """The terminal is for the demo's own log."""


def start() -> str:
    """Serves them from a process that lasts as long as this one and what it becomes. Returns their address."""
    lifeline, held = os.pipe()
    os.set_inheritable(held, True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Partner) as server:
        if not (middle := os.fork()):
            if not os.fork():  # twice, so that `serve` has no child that it does not know
                os.close(held)
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                Thread(target=server.serve_forever, daemon=True).start()
                os.read(lifeline, 1)
            os._exit(0)
        os.waitpid(middle, 0)
        os.close(lifeline)
        return f"http://127.0.0.1:{server.server_port}"
