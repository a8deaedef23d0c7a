"""A self-signed certificate for servers on the loopback address."""

import ssl
from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Identity(NamedTuple):
    context: ssl.SSLContext  # for the server
    certificate: str  # for the connection
    key: str


@cache
def identity(holder="Tickwell tests"):
    """Valid for 127.0.0.1, and not for localhost."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={holder}")
    years = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    with NamedTemporaryFile(buffering=0) as file:
        file.write(certificate + private)
        context.load_cert_chain(file.name)
    return Identity(context, certificate.decode(), private.decode())
