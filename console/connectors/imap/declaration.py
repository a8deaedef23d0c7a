from typing import Annotated, Any, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, Secret
from console.connectors.http import grants
from console.connectors.mail_sign_in import ENCRYPTIONS, MailAuth, Password, require_encryption, without_unused_password
from console.connectors.network import Certificate
from console.connectors.smtp.declaration import Smtp
from console.flows import messages
from console.flows.fields import Kind, setting
from console.flows.storage.base import INBOX

MICROSOFT_365 = "outlook.office365.com"
MAX_SENDERS = 200


def _senders(texts: list[str]) -> list[str]:
    """Each is an address, or `@` and a domain."""
    senders = []
    for entry in messages.entries(texts):
        domain = entry.removeprefix("*").removeprefix("@")
        try:
            is_address = "@" in domain
            found = messages.address(entry if is_address else f"anyone@{domain}")
        except ValueError:
            raise ValueError(f"“{entry[:100]}” is not an address, or a domain such as @example.com.") from None
        senders.append((found.addr_spec if is_address else f"@{found.domain}").lower())
    if not 0 < len(senders) <= MAX_SENDERS:
        raise ValueError(f"Name from 1 to {MAX_SENDERS} senders.")
    return list(dict.fromkeys(senders))


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("This must be one line of text.")
    return text


class Imap(ConnectionType):
    label = "Email inbox"
    summary = "Takes the attachments that named senders mail to a mailbox, over IMAP."
    icon = "mail"
    family = INBOX
    presets = {
        "Microsoft 365": {**Smtp.presets["Microsoft 365"], "host": MICROSOFT_365},
        "Gmail": {**Smtp.presets["Gmail"], "host": "imap.gmail.com"},
    }

    type: Literal["imap"] = "imap"
    host: Host = setting(Kind.TEXT, "Server", examples=["imap.example.com"], address=True)
    security: Literal["tls", "starttls", "none"] = setting(
        Kind.CHOICE,
        "Encryption",
        "Your email provider says which. Most use SSL/TLS.",
        default="tls",
        address=True,
        labels=ENCRYPTIONS,
    )
    port: int | None = setting(
        Kind.NUMBER, "Port", "If empty, 993 for SSL/TLS and 143 otherwise.", default=None, ge=1, le=65535, address=True
    )
    auth: MailAuth = Password()
    username: Annotated[Name, AfterValidator(_one_line)] = setting(
        Kind.TEXT, "User name", "Usually the mailbox's address.", examples=["feeds@example.com"]
    )
    password: Secret = setting(
        Kind.TEXT, "Password", "Not used with OAuth.", default=SecretStr(""), validate_default=True
    )
    folder: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500), AfterValidator(_one_line)
    ] = setting(Kind.TEXT, "Mail folder", "Put / between a folder and one inside it.", default="INBOX")
    senders: Annotated[list[str], AfterValidator(_senders)] = setting(
        Kind.NAMES, "Senders", "Addresses, or whole domains such as @example.com. Other mail is left alone."
    )
    verify_senders: bool = setting(
        Kind.BOOLEAN,
        "Take only mail whose sender the mail server has verified",
        "Anyone can write any From address. Turn this off only if no stranger can send to this mailbox.",
        default=True,
    )
    password_in_clear: bool = setting(
        Kind.BOOLEAN, "Send the password even without encryption", default=False, validate_default=True, advanced=True
    )
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds to wait for each answer.", default=60, ge=1, le=600, advanced=True
    )
    certificate: Certificate = ""

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        return without_unused_password(document)

    def lasting_names(self) -> list[str]:
        return grants.lasting_names(self.auth)

    @field_validator("password")
    @classmethod
    def _can_sign_in(cls, password: SecretStr, given: ValidationInfo) -> SecretStr:
        if isinstance(given.data.get("auth"), Password) and not password:
            raise ValueError("Give a password, or sign in with OAuth.")
        return password

    _clear_text_is_allowed = field_validator("password_in_clear")(require_encryption)
