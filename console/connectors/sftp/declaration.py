import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, SecretStr, StringConstraints, model_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, Secret
from console.flows.fields import Kind, setting
from console.flows.storage.base import STORAGE

HELD = "held"  # the folder in Tickwell's home for files that a server removed once they were read

_HOST_KEY = re.compile(r"([\w@.-]+ )?SHA256:[A-Za-z0-9+/]{43}")


def _fingerprint(text: str) -> str:
    if text and not _HOST_KEY.fullmatch(text):
        raise ValueError("Give the key's fingerprint, which starts with SHA256:, or leave this empty for Test to fill.")
    return text


class Sftp(ConnectionType):
    label = "SFTP"
    summary = "Reads and writes files on an SFTP server."
    icon = "server"
    family = STORAGE
    reading_may_remove = True

    type: Literal["sftp"] = "sftp"
    host: Host = setting(Kind.TEXT, "Server", examples=["sftp.example.com"], address=True)
    port: int = setting(Kind.NUMBER, "Port", default=22, ge=1, le=65535, address=True)
    username: Name = setting(Kind.TEXT, "User name")
    password: Secret = setting(Kind.TEXT, "Password", "Give a password, a private key, or both.", default=SecretStr(""))
    private_key: Secret = setting(
        Kind.TEXT,
        "Private key",
        "The whole text of the key file, in OpenSSH or PEM format.",
        default=SecretStr(""),
        multiline=True,
    )
    passphrase: Secret = setting(Kind.TEXT, "Passphrase", "If the private key has one.", default=SecretStr(""))
    path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] = setting(
        Kind.TEXT, "Folder", "If empty, the folder that the user starts in.", default="", examples=["/outbox"]
    )
    host_key: Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_fingerprint)] = setting(
        Kind.TEXT,
        "Host key",
        "The first Test fills this in. From then on, no other key is trusted.",
        default="",
        learnt=True,
    )
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds to wait for each answer.", default=30, ge=1, le=600, advanced=True
    )

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.password or self.private_key):
            raise ValueError("Give a password or a private key.")
        return self
