from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints

from console.connectors.base import ConnectionType
from console.flows.fields import Kind, setting

if TYPE_CHECKING:
    from console.connectors.pgp.keys import PgpKey

THEIRS, OURS = "Their key", "Our key"
MAX_KEY_LENGTH = 100_000


def _read(text: str) -> "PgpKey":
    from console.connectors.pgp.keys import read_key

    return read_key(text)


def _tidied(text: str) -> str:
    """Notepad leaves a byte order mark, an email leaves no-break spaces, and a JSON file has \\n for a line break."""
    text = text.replace("\ufeff", "").replace("\xa0", " ").strip()
    return text if "\n" in text else text.replace("\\n", "\n").strip()


def _public(pasted: str) -> str:
    text = _tidied(pasted)
    if "PRIVATE KEY" in text or (text and _read(text).is_private):
        raise ValueError("This is a private key. Paste the public key that the other side gave you.")
    return text


def _private(secret: SecretStr) -> SecretStr:
    if len(text := _tidied(secret.get_secret_value())) > MAX_KEY_LENGTH:
        raise ValueError(f"A key can have at most {MAX_KEY_LENGTH:,} characters.")
    if text and not _read(text).is_private:
        raise ValueError("This is a public key. Paste our private key, which starts with BEGIN PGP PRIVATE KEY BLOCK.")
    return SecretStr(text)


PublicKey = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_KEY_LENGTH), AfterValidator(_public)]


class Pgp(ConnectionType):
    label = "PGP keys"
    summary = "Encrypts and signs files for a bank or partner, and decrypts and verifies theirs."
    icon = "lock"

    type: Literal["pgp"] = "pgp"
    public_key: PublicKey = setting(
        Kind.TEXT,
        "Their public key",
        "Files are encrypted for it, and their signatures are checked with it.",
        default="",
        multiline=True,
    )
    private_key: Annotated[SecretStr, AfterValidator(_private)] = setting(
        Kind.TEXT,
        "Private key",
        "Ours, which signs what is written and decrypts what is read. If you have none, save, and then make one.",
        default=SecretStr(""),
        multiline=True,
    )
    passphrase: SecretStr = setting(
        Kind.TEXT, "Passphrase", "If our private key has one.", default=SecretStr(""), max_length=1000
    )
    accept_unsigned: bool = setting(
        Kind.BOOLEAN,
        "Accept files that are not signed",
        "For a sender that only encrypts. Anyone who has our public key can make such a file.",
        default=False,
        advanced=True,
    )

    def keys(self) -> dict[str, "PgpKey"]:
        """Those that it has, under THEIRS and OURS."""
        texts = {THEIRS: self.public_key, OURS: self.private_key.get_secret_value()}
        return {whose: _read(text) for whose, text in texts.items() if text}
