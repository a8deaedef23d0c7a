from typing import Annotated, Any, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, Secret
from console.connectors.http import grants
from console.connectors.mail_sign_in import ENCRYPTIONS, MailAuth, Password, require_encryption, without_unused_password
from console.connectors.network import Certificate
from console.flows import messages
from console.flows.fields import Kind, setting
from console.flows.messages import MESSENGER


def _sender(text: str) -> str:
    messages.address(text)
    return text


class Smtp(ConnectionType):
    label = "Email"
    summary = "Sends email, with attachments, through an SMTP server."
    icon = "mail"
    family = MESSENGER
    has_recipients = True
    presets = {
        "Microsoft 365": {
            "host": "smtp.office365.com",
            "auth": {
                "kind": "oauth2",
                "token_url": "https://login.microsoftonline.com/YOUR-TENANT/oauth2/v2.0/token",
                "scope": "https://outlook.office365.com/.default",
            },
        },
        "Gmail": {
            "host": "smtp.gmail.com",
            "auth": {"kind": "oauth2_refresh", "token_url": "https://oauth2.googleapis.com/token"},
        },
    }

    type: Literal["smtp"] = "smtp"
    host: Host = setting(Kind.TEXT, "Server", examples=["smtp.example.com"], address=True)
    security: Literal["starttls", "tls", "none"] = setting(
        Kind.CHOICE,
        "Encryption",
        "Your email provider says which. Most use STARTTLS.",
        default="starttls",
        address=True,
        labels=ENCRYPTIONS,
    )
    port: int | None = setting(
        Kind.NUMBER,
        "Port",
        "If empty, 587 for STARTTLS, 465 for SSL/TLS and 25 with no encryption.",
        default=None,
        ge=1,
        le=65535,
        address=True,
    )
    sender: Annotated[Name, AfterValidator(_sender)] = setting(
        Kind.TEXT, "From", examples=["Tickwell <reports@example.com>"]
    )
    auth: MailAuth = Password()
    username: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = setting(
        Kind.TEXT,
        "User name",
        "Empty if the server needs no sign-in. With OAuth, the mailbox, if not the sender's.",
        default="",
    )
    password: Secret = setting(
        Kind.TEXT, "Password", "Not used with OAuth.", default=SecretStr(""), validate_default=True
    )
    password_in_clear: bool = setting(
        Kind.BOOLEAN, "Send the password even without encryption", default=False, validate_default=True, advanced=True
    )
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds to send one email.", default=60, ge=1, le=600, advanced=True
    )
    certificate: Certificate = ""

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        return without_unused_password(document)

    def lasting_names(self) -> list[str]:
        return grants.lasting_names(self.auth)

    @field_validator("password")
    @classmethod
    def _with_a_user(cls, password: SecretStr, given: ValidationInfo) -> SecretStr:
        if isinstance(given.data.get("auth"), Password) and bool(password) != bool(given.data.get("username")):
            raise ValueError("Give both a user name and a password, or neither.")
        return password

    @field_validator("password_in_clear")
    @classmethod
    def _clear_text_is_allowed(cls, allowed: bool, given: ValidationInfo) -> bool:
        return require_encryption(allowed, given)
