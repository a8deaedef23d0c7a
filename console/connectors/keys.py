"""Private keys and their certificates, as they are pasted into a connection's form."""

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, SecretStr

from console.connectors.base import Secret

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
    from cryptography.x509 import Certificate


@lru_cache(maxsize=64)
def private_key(text: str) -> "PrivateKeyTypes":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        return load_pem_private_key(text.encode(), None)
    except TypeError:
        raise ValueError("This key is locked with a passphrase. Paste it without: Tickwell encrypts it.") from None
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("Paste the private key in PEM format, from its BEGIN line to its END line.") from None


def locked(key: str, password: bytes) -> bytes:
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

    return private_key(key).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))


def first_certificate(chain: str) -> "Certificate":
    return _certificates(chain)[0]


def tidied(chain: str) -> str:
    """As the TLS library needs it, which takes no indented or joined lines."""
    from cryptography.hazmat.primitives.serialization import Encoding

    return "".join(each.public_bytes(Encoding.PEM).decode() for each in _certificates(chain)).strip()


def _certificates(chain: str) -> list["Certificate"]:
    from cryptography.x509 import load_pem_x509_certificates

    if "PRIVATE KEY" in chain:
        raise ValueError("This holds a private key. Paste only the certificate.")
    try:
        return load_pem_x509_certificates(chain.encode())
    except ValueError:
        raise ValueError("Paste the certificate in PEM format, from its BEGIN line to its END line.") from None


def _valid_key(secret: SecretStr) -> SecretStr:
    """A key that was copied out of a JSON file, as Google's are, has its line breaks written as \\n."""
    if text := secret.get_secret_value().replace("\\n", "\n").strip():
        private_key(text)
    return SecretStr(text)


PrivateKey = Annotated[Secret, AfterValidator(_valid_key)]
