"""One request and its whole reply, within a deadline and a size."""

import json
import logging
import re
import select
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.message import Message
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import httpcore2
import httpx2

from console.connectors.http import addresses
from console.connectors.network import DeadlineSocket, Tls, tls_context
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.web import Call

# Servers drop idle sockets, some after 2 s, and a POST that crosses with the drop has an unknown outcome.
IDLE_SECONDS = 1.5
MAX_DOWNLOAD = 2_000_000_000  # it goes to disk, so the connection's limit, which is for memory, does not apply
SMALL_WRITE = 16_384  # up to this, a request's head and body leave together, and wake the server once

_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["'](?!(?i:utf-16))([\w-]+)""")

# At its lowest level it logs the headers of replies, which can hold secrets.
logging.getLogger("httpcore2").setLevel(logging.INFO)


class RawResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by their names in lower case
    text: str | None  # None if it is not text in the encoding that it claims
    file: File | None = None


class ReplyTooLarge(Exception):
    """With the limit, in bytes."""


class HttpTransport(httpcore2.NetworkBackend):
    """Replaces httpx2's client, whose timeouts restart with each byte, and whose look-ups skip the egress policy."""

    def __init__(self, url: str, tls: Tls, largest: int) -> None:
        self.largest = largest
        self.socket = DeadlineSocket()
        self.written = False  # whether any of the last request has left
        self._context = tls_context("http", tls) if addresses.origin(url)[0] == "https" else None
        self._connection: httpcore2.HTTPConnection | None = None

    def exchange(self, call: Call, url: str, headers: Mapping[str, str], control: Control) -> RawResponse:
        """Raises OSError when the connection fails or what comes back is not HTTP."""
        with self.stream(call, url, headers, control) as raw:
            response = RawResponse(raw.status, dict(httpx2.Headers(raw.headers).items()), None)
            if call.download and raw.status // 100 == 2:
                return _kept(response, _chunks(raw, response.headers, MAX_DOWNLOAD), url)
            return _read(response, _chunks(raw, response.headers, self.largest))

    @contextmanager
    def stream(
        self, call: Call, url: str, headers: Mapping[str, str], control: Control
    ) -> Iterator[httpcore2.Response]:
        """Like `exchange`, but gives the reply as it comes."""
        self.written = False
        where, host = _destination(url)
        lines = [(b"Host", host), *[(name.encode(), value.encode()) for name, value in headers.items()]]
        content: bytes | Iterator[bytes] | None = None
        if call.uploads and call.body:
            lines.append((b"Content-Length", b"%d" % call.uploads.size_of(call.body)))
            content = call.uploads.chunks_of(call.body)
        elif call.body or call.method in ("POST", "PUT", "PATCH"):
            lines.append((b"Content-Length", b"%d" % len(call.body)))
            content = call.body
        request = httpcore2.Request(call.method, where, headers=lines, content=content)
        try:
            with self.socket.within(call.timeout, control), closing(self._send(request)) as raw:
                yield raw
        except (httpcore2.ProtocolError, httpx2.DecodingError):
            raise ConnectionError(0, "the reply was missing, cut short or garbled") from None

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        return _Stream(self, self.socket.dial(host, port))

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _send(self, request: httpcore2.Request) -> httpcore2.Response:
        """The connection is kept for the next request. The library's pool would add a tenth to a quick call."""
        kept, origin = self._connection, request.url.origin
        if kept and kept.is_available() and not kept.has_expired() and kept.can_handle_request(origin):
            with suppress(httpcore2.ConnectionNotAvailable):  # the server has closed it, and nothing has left
                return kept.handle_request(request)
        self.close()
        self._connection = httpcore2.HTTPConnection(origin, self._context, IDLE_SECONDS, network_backend=self)
        return self._connection.handle_request(request)


@lru_cache(maxsize=256)
def _destination(url: str) -> tuple[httpcore2.URL, bytes]:
    """With the value of its Host header."""
    scheme, host, port = addresses.origin(url)
    where = httpcore2.URL(scheme=scheme, host=host, port=port, target=addresses.target(url))
    name = b"[%b]" % host if b":" in host else host
    return where, name if port == {"http": 80, "https": 443}[scheme] else b"%b:%d" % (name, port)


def _chunks(raw: httpcore2.Response, headers: Mapping[str, str], largest: int) -> Iterator[bytes]:
    size, chunks = 0, raw.iter_stream()
    if "content-encoding" in headers:  # it is unpacked a megabyte at a time at most
        chunks = httpx2.Response(raw.status, headers=raw.headers, content=chunks).iter_bytes()
    for chunk in chunks:
        if (size := size + len(chunk)) > largest:
            raise ReplyTooLarge(largest)
        yield chunk


def _kept(response: RawResponse, chunks: Iterator[bytes], url: str) -> RawResponse:
    stated = Message()
    for header in ("content-disposition", "content-type"):
        stated[header] = response.headers.get(header, "")
    name = re.split(r"[/\\]", stated.get_filename() or unquote(urlsplit(url).path))[-1]
    name = "".join(filter(str.isprintable, name)).strip(". ")[-200:] or "download"
    file = File(name, chunks, stated.get_content_type() if stated["content-type"] else "")
    return response._replace(text="", file=file)


def _read(response: RawResponse, chunks: Iterator[bytes]) -> RawResponse:
    body = bytearray()
    for chunk in chunks:
        body += chunk
    declared = _XML_ENCODING.match(body)
    default = declared[1].decode() if declared else json.detect_encoding(body)
    encoding = _encoding(response.headers.get("content-type", "").encode(), default)
    try:
        text = body.decode(encoding, "strict" if response.status // 100 == 2 else "replace")
    except (UnicodeError, LookupError):
        return response
    return response._replace(text=text.removeprefix("\ufeff"))


@lru_cache(maxsize=64)
def _encoding(content_type: bytes, default: str) -> str:
    return httpx2.Response(200, headers={b"content-type": content_type}, default_encoding=default).encoding or "utf-8"


class _Stream(httpcore2.NetworkStream):
    def __init__(self, transport: HttpTransport, link: socket.socket) -> None:
        self.transport, self.link = transport, link
        self._unsent = b""

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unsent:
            with suppress(httpcore2.WriteError):
                self._flush()
        self.link.settimeout(self.transport.socket.remaining())
        return self.link.recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._unsent += buffer
        if len(self._unsent) > SMALL_WRITE:
            self._flush()

    def _flush(self) -> None:
        rest, self._unsent = memoryview(self._unsent), b""
        while rest:
            self.link.settimeout(self.transport.socket.remaining())
            self.transport.written = True
            try:
                rest = rest[self.link.send(rest) :]
            except (ConnectionError, ssl.SSLEOFError):
                raise httpcore2.WriteError from None  # the reply is then read, and may say why

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _Stream(self.transport, self.transport.socket.secure(self.link, ssl_context, server_hostname))

    def get_extra_info(self, info: str) -> Any:
        return self._dropped() if info == "is_readable" else None

    def close(self) -> None:
        self.link.close()

    def _dropped(self) -> bool:
        """An idle socket has something to read only when the server has closed it."""
        watched = select.poll()
        watched.register(self.link, select.POLLIN)
        return bool(watched.poll(0))
