"""Connects to an SFTP server, verifies its host key, and signs in."""

import io
import logging
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from console.connectors.base import Tested
from console.connectors.egress_policy import own_files, resolve
from console.connectors.sftp.client import SftpClient
from console.connectors.sftp.declaration import HELD, Sftp
from console.connectors.sftp.mailbox import Mailbox

_KEY_READERS: dict[type, type[paramiko.PKey]] = {
    rsa.RSAPrivateKey: paramiko.RSAKey,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
}

# Paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class _Transport(paramiko.Transport):
    """Keeps the server's list of algorithms, since paramiko's error names none of them."""

    offered: dict[str, Any] | None = None

    def _really_parse_kex_init(self, *arguments: Any, **options: Any) -> Any:
        parsed = super()._really_parse_kex_init(*arguments, **options)  # type: ignore[misc]
        self.offered = self.offered or parsed
        return parsed

    def mismatch(self) -> str:
        """What the server offers for the first purpose on which the two can't agree."""
        ours = self.get_security_options()
        for purpose, field, known, example in [
            ("key exchange", "kex_algo_list", ours.kex, "ecdh-sha2-nistp256"),
            ("its host key", "server_key_algo_list", ours.key_types, "rsa-sha2-256"),
            ("encryption", "client_encrypt_algo_list", ours.ciphers, "aes256-ctr"),
            ("message checks", "client_mac_algo_list", ours.digests, "hmac-sha2-256"),
        ]:
            names = [name for name in (self.offered or {}).get(field, []) if not re.match("ext-info|kex-strict", name)]
            if names and set(known).isdisjoint(names):
                old = all(re.search("sha1|^ssh-(rsa|dss)", name) for name in names)
                kind = "SHA-1 algorithms, which are no longer safe" if old else "algorithms that Tickwell lacks"
                listed = ", ".join(names)[:300]
                return f"For {purpose} it offers only {kind} ({listed}). Ask its owner to turn on {example}."
        return ""


class Session:
    """Uses the connection's own secrets and no others: no agent, no key files, no known_hosts."""

    def __init__(self, settings: Sftp) -> None:
        self.settings = settings
        self.server = f"{settings.host}:{settings.port}"
        self.host_key = ""
        self._opened = ExitStack()

    def start(self) -> Mailbox:
        settings = self.settings
        key = self._private_key() if settings.private_key else None
        try:
            transport = self._opened.enter_context(_Transport(self._dial()))
            self._verify_host_key(transport)
            self._sign_in(transport, key)
            transport.set_keepalive(30)
            channel = transport.open_session(timeout=settings.timeout)
            channel.settimeout(settings.timeout)
            channel.invoke_subsystem("sftp")
            client = SftpClient(channel)
            folder = settings.path or "."
            if not folder.startswith("/"):
                with suppress(FileNotFoundError), client.suppress_refusal():
                    folder = f"{client.normalize('.')}/{settings.path}"
        except socket.gaierror:
            raise settings.fault(f"There is no server called {settings.host}. Check the spelling.") from None
        except ConnectionRefusedError:
            raise settings.fault(f"{self.server} refused the connection. Check the server and the port.") from None
        except TimeoutError:
            raise settings.fault(f"{self.server} did not answer within {settings.timeout} s.") from None
        except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
            cause = str(error).rstrip(".") or "it hung up"
            raise settings.fault(f"{self.server} did not answer as an SFTP server does: {cause}.") from None
        digest = sha256(f"{settings.username}@{self.server}/{folder.strip('/')}".encode()).hexdigest()[:16]
        home, _ = own_files()
        mailbox = Mailbox(settings.code, settings.name, client, self.server, folder, home / HELD / digest)
        self._opened.callback(mailbox.close)
        mailbox.require_folder()
        return mailbox

    def close(self) -> None:
        self._opened.close()

    def _dial(self) -> socket.socket:
        *others, last = resolve(self.settings.host, self.settings.port)
        for address in others:
            with suppress(OSError):
                return self._connect(address)
        return self._connect(last)

    def _connect(self, address: str) -> socket.socket:
        link = socket.create_connection((address, self.settings.port), self.settings.timeout)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return self._opened.enter_context(link)

    def _verify_host_key(self, transport: _Transport) -> None:
        """Comes before signing in, so that an impostor is sent no secret."""
        kind, _, pinned = self.settings.host_key.rpartition(" ")
        # A server has several keys and may gain more, so ask for the kind that was pinned.
        options, wanted = transport.get_security_options(), "rsa-" if kind == "ssh-rsa" else kind
        options.key_types = sorted(options.key_types, key=lambda name: not name.startswith(wanted))
        transport.auth_timeout = self.settings.timeout
        # Longer than our own wait, so that silence is always reported as silence.
        transport.banner_timeout = transport.handshake_timeout = self.settings.timeout + 5
        try:
            transport.start_client(timeout=self.settings.timeout)
        except (OSError, EOFError, paramiko.SSHException):
            if mismatch := transport.mismatch():
                raise self.settings.fault(f"{self.server} can't be used. {mismatch}") from None
            raise
        if not transport.initial_kex_done:
            raise TimeoutError
        key = transport.get_remote_server_key()
        self.host_key = f"{key.get_name()} {key.fingerprint}"
        if pinned and key.fingerprint != pinned:
            raise self.settings.fault(
                f"The host key of {self.server} is now {self.host_key}, not the one that is trusted, so this may be "
                "an impostor. If the server's owner confirms the new key, enter it as the connection's host key."
            )

    def _sign_in(self, transport: paramiko.Transport, key: paramiko.PKey | None) -> None:
        name, password = self.settings.username, self.settings.password.get_secret_value()
        if key:
            with suppress(paramiko.AuthenticationException):
                transport.auth_publickey(name, key)
        if password and not transport.is_authenticated():
            with suppress(paramiko.AuthenticationException):
                transport.auth_password(name, password)
        if not transport.is_authenticated():
            tried = " and ".join(word for word, given in [("private key", key), ("password", password)] if given)
            fault = f"{self.server} did not accept the user name {name} with this {tried}."
            signatures = getattr(transport, "server_extensions", {}).get("server-sig-algs", b"")
            if isinstance(key, paramiko.RSAKey) and b"rsa-sha2" not in signatures:
                fault += " It seems to check RSA keys only with SHA-1, which is no longer safe. Try an ECDSA key."
            raise self.settings.fault(fault)

    def _private_key(self) -> paramiko.PKey:
        """Paramiko can't read PKCS #8, nor tell a key's kind from its text, so cryptography reads it first."""
        text = self.settings.private_key.get_secret_value().strip().encode()
        passphrase = self.settings.passphrase.get_secret_value().encode() or None
        openssh = b"BEGIN OPENSSH" in text
        load = serialization.load_ssh_private_key if openssh else serialization.load_pem_private_key
        for password in dict.fromkeys([None, passphrase]):  # a stored passphrase may be that of an earlier key
            with suppress(ValueError, TypeError, UnsupportedAlgorithm):
                key = load(text, password)
                plain = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
                for kind, reader in _KEY_READERS.items():
                    if isinstance(key, kind):
                        return reader.from_private_key(io.StringIO(plain))
        raise self.settings.fault(
            "The private key can't be read. Paste the whole file, from its BEGIN line to its END line, and check the "
            "passphrase. A PuTTY key must first be exported in OpenSSH format."
        )


@contextmanager
def connect(settings: Sftp) -> Iterator[Mailbox]:
    if not settings.host_key:
        raise settings.fault(
            f"Test the connection “{settings.name}” first, so that Tickwell learns the server's host key."
        )
    with closing(Session(settings)) as session:
        yield session.start()


def test(settings: Sftp) -> Tested:
    with closing(Session(settings)) as session:
        found = f"Signed in. {session.start().describe()}"
    if settings.host_key:
        return Tested(found)
    learnt = {"host_key": session.host_key}
    return Tested(f"{found} From now on only this host key is trusted: {session.host_key}.", learnt)
