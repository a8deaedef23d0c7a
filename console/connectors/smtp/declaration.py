from typing import Annotated, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, Secret
from console.connectors.network import Certificate
from console.flows import messages
from console.flows.fields import Kind, setting
from console.flows.messages import MESSENGER

_ENCRYPTIONS = {"starttls": "STARTTLS", "tls": "SSL/TLS", "none": "No encryption"}


def _sender(text: str) -> str:
    messages.address(text)
    return text


class Smtp(ConnectionType):
    label = "Email"
    summary = "Sends email, with attachments, through an SMTP server."
    icon = "mail"
    family = MESSENGER
    has_recipients = True

    type: Literal["smtp"] = "smtp"
    host: Host = setting(Kind.TEXT, "Server", examples=["smtp.example.com"], address=True)
    security: Literal["starttls", "tls", "none"] = setting(
        Kind.CHOICE,
        "Encryption",
        "Your email provider says which. Most use STARTTLS.",
        default="starttls",
        address=True,
        labels=_ENCRYPTIONS,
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
    username: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = setting(
        Kind.TEXT, "User name", "Empty if the server needs no sign-in.", default=""
    )
    password: Secret = setting(Kind.TEXT, "Password", default=SecretStr(""), validate_default=True)
    password_in_clear: bool = setting(
        Kind.BOOLEAN, "Send the password even without encryption", default=False, validate_default=True, advanced=True
    )
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds to send one email.", default=60, ge=1, le=600, advanced=True
    )
    certificate: Certificate = ""

    @field_validator("password")
    @classmethod
    def _with_a_user(cls, password: SecretStr, given: ValidationInfo) -> SecretStr:
        if bool(password) != bool(given.data.get("username")):
            raise ValueError("Give both a user name and a password, or neither.")
        return password

    @field_validator("password_in_clear")
    @classmethod
    def _clear_text_is_allowed(cls, allowed: bool, given: ValidationInfo) -> bool:
        if given.data.get("password") and given.data.get("security") == "none" and not allowed:
            raise ValueError("Others on the network could read the password. Choose an encryption, or allow this.")
        return allowed
