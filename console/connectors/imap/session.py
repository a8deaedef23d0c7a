"""A session with one folder of an IMAP server, which signs in again if the server drops it during a long run."""

import imaplib
import logging
import socket
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import LoginError, ProtocolError

from console.connectors.egress_policy import OffLimits
from console.connectors.http.grants import Grant
from console.connectors.imap.declaration import Imap
from console.connectors.network import DeadlineSocket, Tls, describe_failure, tls_context
from console.connectors.xoauth2 import XOAuth2
from console.flows.messages import UNATTENDED

T = TypeVar("T")

logging.getLogger("imapclient").setLevel(logging.INFO)  # at its lowest level it logs tokens and mail


class _Protocol(imaplib.IMAP4):
    def __init__(self, host: str, link: socket.socket) -> None:
        self._link = link
        super().__init__(host)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._link


class _Client(IMAPClient):  # type: ignore[misc]
    """Uses a socket that has passed the egress policy."""

    def __init__(self, host: str, link: socket.socket) -> None:
        self._link = link
        super().__init__(host, ssl=False, timeout=link.gettimeout())
        self.normalise_times = False

    def _create_IMAP4(self) -> imaplib.IMAP4:  # noqa: N802
        return _Protocol(self.host, self._link)

    def answer(self, mechanism: str, response: bytes) -> None:
        """Gmail gives its reason for a refusal as a second challenge, and waits for an empty line."""
        responses = iter([response])
        try:
            self._imap.authenticate(mechanism, lambda _: next(responses, b""))
        except imaplib.IMAP4.abort:
            raise
        except imaplib.IMAP4.error as error:
            raise LoginError(str(error)) from None


class Session:
    def __init__(self, settings: Imap, *, testing: bool = False) -> None:
        self._settings = settings
        self._port = settings.port or (993 if settings.security == "tls" else 143)
        self.server = f"“{settings.name}” ({settings.host}:{self._port})"
        self._redactor, self._tls = settings.redactor(), Tls(settings.certificate)
        self._oauth = None
        if isinstance(settings.auth, Grant):
            self._oauth = XOAuth2(settings, settings.auth, self._redactor, self._tls, testing=testing)
        self._client: _Client | None = None
        self._validity = None
        self.folder = ""  # as the server spells it

    def ask(self, request: Callable[[IMAPClient], T]) -> T:
        """The request must be safe to repeat. Raises OSError if it fails."""
        try:
            if self._client:
                with suppress(OSError, imaplib.IMAP4.abort):
                    return request(self._client)
            return request(self._open())
        except (OSError, imaplib.IMAP4.abort) as error:
            self.close()
            raise OSError(None, self._failure(error)) from None
        except (imaplib.IMAP4.error, ProtocolError) as error:
            raise OSError(None, f"the server said: {self._quote(error)}") from None

    def close(self) -> None:
        """Sends no CLOSE, which would expunge what other programs have marked as deleted."""
        if self._client:
            with suppress(OSError):
                self._client.shutdown()
        self._client = None

    def _open(self) -> IMAPClient:
        self.close()
        settings = self._settings
        try:
            self._client = client = self._connect()
            if settings.security == "starttls":
                if not client.has_capability("STARTTLS"):
                    raise settings.fault(f"{self.server} does not offer STARTTLS. Check the port and encryption.")
                client.starttls(tls_context("imap", self._tls))
            self._sign_in(client)
            self._select(client)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | OffLimits | imaplib.IMAP4.error):
                raise settings.fault(self._failure(error)) from None
            raise
        return client

    def _connect(self) -> _Client:
        settings, dialler = self._settings, DeadlineSocket()
        with dialler.within(settings.timeout, UNATTENDED):
            link = dialler.dial(settings.host, self._port)
            if settings.security == "tls":
                link = dialler.secure(link, tls_context("imap", self._tls), settings.host)
        link.settimeout(settings.timeout)
        try:
            return _Client(settings.host, link)
        except BaseException:
            link.close()
            raise

    def _sign_in(self, client: _Client) -> None:
        user = self._settings.username
        refusals: list[LoginError] = []

        def is_rejected(response: str, mechanism: str = "XOAUTH2") -> bool:
            refusals.clear()
            try:
                client.answer(mechanism, b64decode(response))
            except LoginError as error:
                refusals.append(error)
            return bool(refusals)

        password = self._settings.password.get_secret_value()
        if self._oauth:
            if not client.has_capability("AUTH=XOAUTH2"):
                raise self._settings.fault(f"{self.server} does not offer signing in with OAuth.")
            self._oauth.sign_in(user, is_rejected, UNATTENDED)
        elif client.has_capability("AUTH=PLAIN"):
            self._redactor.add(plain := b64encode(f"\0{user}\0{password}".encode()).decode())
            is_rejected(plain, "PLAIN")
        elif client.has_capability("LOGINDISABLED") or not f"{user}{password}".isascii() or not password.isprintable():
            raise self._settings.fault(f"{self.server} does not take such a password. Check encryption and sign-in.")
        else:
            try:
                client.login(user, password)
            except LoginError as error:
                refusals.append(error)
        if refusals:
            token = f"the token for {user}. Check the scope, and that the app may read this mailbox"
            cause = f"{self.server} did not accept {token if self._oauth else f'the password for {user}'}."
            raise self._settings.fault(cause, detail=f"{cause} It said: {self._quote(refusals[0])}")

    def _select(self, client: IMAPClient) -> None:
        self.folder, exists = find_folder(client, self._settings.folder)
        if not exists:
            raise self._settings.fault(f"The mail folder of connection “{self._settings.name}” does not exist.")
        validity = client.select_folder(self.folder).get(b"UIDVALIDITY")
        if self._validity not in (None, validity):
            raise self._settings.fault(f"{self.server} renumbered its messages during the run.")
        self._validity = validity

    def _failure(self, error: Exception) -> str:
        if isinstance(error, OffLimits):
            return str(error)
        if isinstance(error, OSError):
            return describe_failure(error, self.server, self._settings.timeout)
        return f"The session with {self.server} broke off: {self._quote(error)}"

    def _quote(self, error: Exception) -> str:
        return self._redactor.quote(str(error), 200)


def find_folder(client: IMAPClient, path: str) -> tuple[str, bool]:
    """The server's name for a folder that is spelt with slashes, in any letter case, and whether it is there."""
    listed = client.list_folders()
    delimiter = next((mark.decode() for _, mark, _ in listed if mark), "/")
    spaces = client.namespace().personal if client.has_capability("NAMESPACE") else None
    prefix, name = spaces[0][0] if spaces else "", path.strip("/").replace("/", delimiter)
    names = [str(each) for flags, _, each in listed if b"\\noselect" not in map(bytes.lower, flags)]
    alike = [each for each in names if each.casefold() in (name.casefold(), f"{prefix}{name}".casefold())]
    return (name if name in alike else alike[0], True) if alike else (prefix + name.removeprefix(prefix), False)
