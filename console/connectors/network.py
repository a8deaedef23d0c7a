"""Sockets that keep to a deadline, can be shut down from another thread, and never reach a link-local address."""

import re
import socket
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from time import monotonic
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StringConstraints

from console.connectors.egress_policy import check_host, resolve
from console.connectors.keys import locked
from console.flows.fields import Kind, setting
from console.flows.host import Control

SECONDS_TO_CONNECT = 10  # to one address, before the host's next one is tried

_look_ups = ThreadPoolExecutor(32, "look-up")
_building = Lock()


class Tls(NamedTuple):
    """A connection's certificates, in PEM format."""

    trusted: str = ""  # in place of the system's
    client_certificate: str = ""
    client_key: str = ""


NO_CERTIFICATES = Tls()


def tls_context(protocol: str, tls: Tls) -> ssl.SSLContext:
    """Reading the system's certificates takes longer than most calls, so the result is kept.

    Protocols can't share it, because the HTTP library writes its own name into the context.
    """
    with _building:
        return _context(protocol, tls)


@lru_cache(maxsize=64)
def _context(protocol: str, tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=tls.trusted or None)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if tls.client_certificate:
        # The library reads a key only from a file, so it is written under a password that is then forgotten.
        password = token_hex().encode()
        with TemporaryDirectory() as folder:
            file = Path(folder, "client.pem")
            file.write_bytes(locked(tls.client_key, password) + tls.client_certificate.encode())
            context.load_cert_chain(file, password=password)
    return context


def _valid_certificate(certificate: str) -> str:
    if "PRIVATE KEY" in certificate:
        raise ValueError("This holds a private key. Paste only the certificate.")
    try:
        if certificate:
            tls_context("", Tls(certificate))
    except (ssl.SSLError, TypeError, ValueError):
        raise ValueError("Paste the certificate in PEM format, from its BEGIN line to its END line.") from None
    return certificate


Certificate = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=50_000),
    AfterValidator(_valid_certificate),
    setting(
        Kind.TEXT,
        "Trusted certificate",
        "Only for a server whose certificate is your company's own: that certificate, or its issuer's.",
        multiline=True,
        advanced=True,
        address=True,
    ),
]


class DeadlineSocket:
    """Connects to one server, one socket at a time. A failure raises OSError, or the guard's OffLimits."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._deadline = 0.0

    @contextmanager
    def within(self, seconds: float, control: Control) -> Iterator[None]:
        self._deadline = monotonic() + seconds
        try:
            with control.cancelling(self.cut):
                yield
        finally:
            if self.expired:
                control.check()  # a cut can look like the end of a reply

    @property
    def expired(self) -> bool:
        return monotonic() >= self._deadline

    def remaining(self) -> float:
        if (seconds := self._deadline - monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def cut(self) -> None:
        self._deadline = 0
        if link := self._socket:
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)  # an SSLSocket's own would also turn encryption off

    def dial(self, host: str, port: int) -> socket.socket:
        *others, last = self._addresses(host, port)
        for address in others:
            with suppress(OSError):
                return self._connect(address, port, min(self.remaining() / 2, SECONDS_TO_CONNECT))
        return self._connect(last, port, self.remaining())

    def secure(self, link: socket.socket, context: ssl.SSLContext, host: str | None) -> ssl.SSLSocket:
        self._socket = link = context.wrap_socket(link, server_hostname=host, do_handshake_on_connect=False)
        with _closed_on_failure(link):
            link.settimeout(self.remaining())
            link.do_handshake()
        return link

    def _addresses(self, host: str, port: int) -> list[str]:
        try:
            ip_address(host)
        except ValueError:
            found = _look_ups.submit(resolve, host, port)  # it can't be broken off, only left behind
            while not found.done():
                wait([found], min(self.remaining(), 0.2))
            return found.result()
        return [check_host(host)]

    def _connect(self, address: str, port: int, seconds: float) -> socket.socket:
        self._socket = link = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        with _closed_on_failure(link):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            link.settimeout(seconds)
            link.connect((address, port))
        return link


@contextmanager
def _closed_on_failure(link: socket.socket) -> Iterator[None]:
    try:
        yield
    except OSError:
        link.close()
        raise


def refuses_certificate(error: OSError) -> bool:
    """With TLS 1.3 a server says so only after the request has left, but it has read none of it."""
    return bool(re.search("ALERT_.*(CERTIFICATE|UNKNOWN_CA)", getattr(error, "reason", "") or ""))


def describe_failure(error: OSError, server: str, seconds: float) -> str:
    """A sentence on why the connection to a server failed."""
    match error:
        case socket.gaierror():
            return f"The name of {server} was not found. Check the spelling."
        case ConnectionRefusedError():
            return f"{server} refused the connection. Check the address and the port."
        case TimeoutError():
            return f"{server} did not answer in full within {seconds:g} s."
        case ssl.SSLCertVerificationError():
            return f"The certificate of {server} can't be trusted: {error.verify_message.rstrip('.')}."
        case ssl.SSLError() if refuses_certificate(error):
            return f"{server} wants a client certificate that it trusts, and that has not expired."
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
            return f"{server} did not agree on encryption. Check that it uses TLS on that port."
    return f"The connection to {server} failed: {(error.strerror or 'it hung up').lower()}."
