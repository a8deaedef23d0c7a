"""Reaching an SFTP server, checking that it is the right one, and signing in."""

import io
import logging
import socket
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from console.connections.guards import resolve
from console.flows.storage.sftp import SftpFolder

if TYPE_CHECKING:
    from console.connections.types.sftp import Sftp

_KEY_READERS: dict[type, type[paramiko.PKey]] = {
    rsa.RSAPrivateKey: paramiko.RSAKey,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
}

# Paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class Session:
    """Uses the connection's own secrets and no others: no agent, no key files, no known_hosts."""

    def __init__(self, settings: "Sftp") -> None:
        self.settings = settings
        self.server = f"{settings.host}:{settings.port}"
        self.host_key = ""
        self._opened = ExitStack()

    def start(self) -> SftpFolder:
        settings = self.settings
        key = self._private_key() if settings.private_key else None
        try:
            transport = self._opened.enter_context(paramiko.Transport(self._dial()))
            self._identify(transport)
            self._sign_in(transport, key)
            transport.set_keepalive(30)
            channel = transport.open_session(timeout=settings.timeout)
            channel.settimeout(settings.timeout)
            channel.invoke_subsystem("sftp")
            client = paramiko.SFTPClient(channel)
            folder = settings.path if settings.path.startswith("/") else f"{client.normalize('.')}/{settings.path}"
        except socket.gaierror:
            raise settings.fault(f"There is no server called {settings.host}. Check the spelling.") from None
        except ConnectionRefusedError:
            raise settings.fault(f"{self.server} refused the connection. Check the server and the port.") from None
        except TimeoutError:
            raise settings.fault(f"{self.server} did not answer within {settings.timeout} s.") from None
        except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
            cause = str(error).rstrip(".") or "it hung up"
            raise settings.fault(f"{self.server} did not answer as an SFTP server does: {cause}.") from None
        return SftpFolder(settings.code, client, self.server, folder)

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

    def _identify(self, transport: paramiko.Transport) -> None:
        """Comes before signing in, so that an impostor is sent no secret."""
        kind, _, pinned = self.settings.host_key.rpartition(" ")
        # A server has several keys and may gain more, so ask for the kind that was pinned.
        options, wanted = transport.get_security_options(), "rsa-" if kind == "ssh-rsa" else kind
        options.key_types = sorted(options.key_types, key=lambda name: not name.startswith(wanted))
        transport.auth_timeout = self.settings.timeout
        # Longer than our own wait, so that silence is always reported as silence.
        transport.banner_timeout = transport.handshake_timeout = self.settings.timeout + 5
        transport.start_client(timeout=self.settings.timeout)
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
            raise self.settings.fault(f"{self.server} did not accept the user name {name} with this {tried}.")

    def _private_key(self) -> paramiko.PKey:
        """Paramiko can't read PKCS #8, nor tell a key's kind from its text, so cryptography reads it first."""
        text = self.settings.private_key.get_secret_value().strip().encode()
        passphrase = self.settings.passphrase.get_secret_value().encode() or None
        openssh = b"BEGIN OPENSSH" in text
        load = serialization.load_ssh_private_key if openssh else serialization.load_pem_private_key
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            key = load(text, passphrase)
            plain = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
            for kind, reader in _KEY_READERS.items():
                if isinstance(key, kind):
                    return reader.from_private_key(io.StringIO(plain))
        raise self.settings.fault(
            "The private key can't be read. Paste the whole file, from its BEGIN line to its END line, and check the "
            "passphrase. A PuTTY key must first be exported in OpenSSH format."
        )
