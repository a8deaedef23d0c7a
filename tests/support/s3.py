"""moto, a stand-in for S3, on a loopback port. Import `s3` and `bucket` into a conftest to use it."""

import logging
from contextlib import contextmanager
from secrets import token_hex
from threading import Lock, Thread

import pytest


class S3Server:
    """`meddle` sees each request first, and may give a WSGI application to answer it in place of `app`."""

    def __init__(self):
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.app, self.meddle, self.requests = create_backend_app("s3"), None, []
        self._lock = Lock()
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def _answer(self, environ, start):
        from werkzeug import Request

        with self._lock:  # S3's conditional writes are atomic, and moto's are not
            self.requests.append(request := Request(environ))
            return ((self.meddle and self.meddle(request)) or self.app)(environ, start)


class Bucket:
    """A bucket of a test's own, whose files are under a prefix."""

    prefix = "feeds/größe +1"

    def __init__(self, server):
        from moto.s3.models import s3_backends

        self.server, self.name = server, f"bucket-{token_hex(6)}"
        self.backend = s3_backends["123456789012"]["aws"]
        self.stored = self.backend.create_bucket(self.name, "us-east-1")

    def connection(self, **changes):
        where = {"bucket": self.name, "prefix": self.prefix, "endpoint_url": self.server.url}
        return {"type": "s3", **where, "access_key": "AKIAGIVEN", "secret_key": "zebra-secret"} | changes

    def put(self, path, content):
        return self.backend.put_object(self.name, f"{self.prefix}/{path}", content)

    def files(self):
        return {key.removeprefix(f"{self.prefix}/"): self.stored.keys[key].value for key in list(self.stored.keys)}


@contextmanager
def running_s3():
    server = S3Server()
    Thread(target=server.server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.server.shutdown()


@pytest.fixture(scope="session")
def s3():
    with running_s3() as server:
        yield server


@pytest.fixture
def bucket(s3):
    s3.meddle, s3.requests = None, []
    return Bucket(s3)
