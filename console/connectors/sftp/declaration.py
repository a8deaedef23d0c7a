import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, LongSecret, Mark, Secret
from console.flows.storage.base import STORAGE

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

    type: Literal["sftp"] = "sftp"
    host: Annotated[Host, Mark.ADDRESS] = Field(title="Server", examples=["sftp.example.com"])
    port: Annotated[int, Mark.ADDRESS] = Field(22, ge=1, le=65535, title="Port")
    username: Name = Field(title="User name")
    password: Secret = Field(SecretStr(""), title="Password", description="Give a password, a private key, or both.")
    private_key: LongSecret = Field(
        SecretStr(""), title="Private key", description="The whole text of the key file, in OpenSSH or PEM format."
    )
    passphrase: Secret = Field(SecretStr(""), title="Passphrase", description="If the private key has one.")
    path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] = Field(
        "", title="Folder", description="If empty, the folder that the user starts in.", examples=["/outbox"]
    )
    host_key: Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_fingerprint), Mark.LEARNT] = (
        Field("", title="Host key", description="The first Test fills this in. From then on, no other key is trusted.")
    )
    timeout: Annotated[int, Mark.RARE] = Field(
        30, ge=1, le=600, title="Timeout", description="Seconds to wait for each answer."
    )

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if not (self.password or self.private_key):
            raise ValueError("Give a password or a private key.")
        return self
