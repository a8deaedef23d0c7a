from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.common.validation import Name
from console.connectors.base import ConnectionType, Host, Mark, Secret
from console.connectors.network import Certificate
from console.connectors.schema import ChoiceLabels
from console.connectors.smtp import messages
from console.flows.messages import MESSENGER

_ENCRYPTIONS = ChoiceLabels(starttls="STARTTLS", tls="SSL/TLS", none="No encryption")


def _sender(text: str) -> str:
    messages.address(text)
    return text


class Smtp(ConnectionType):
    label = "Email"
    summary = "Sends email, with attachments, through an SMTP server."
    icon = "mail"
    family = MESSENGER

    type: Literal["smtp"] = "smtp"
    host: Annotated[Host, Mark.ADDRESS] = Field(title="Server", examples=["smtp.example.com"])
    security: Annotated[Literal["starttls", "tls", "none"], Mark.ADDRESS, _ENCRYPTIONS] = Field(
        "starttls", title="Encryption", description="Your email provider says which. Most use STARTTLS."
    )
    port: Annotated[int | None, Mark.ADDRESS] = Field(
        None,
        ge=1,
        le=65535,
        title="Port",
        description="If empty, 587 for STARTTLS, 465 for SSL/TLS and 25 with no encryption.",
    )
    sender: Annotated[Name, AfterValidator(_sender)] = Field(title="From", examples=["Tickwell <reports@example.com>"])
    username: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = Field(
        "", title="User name", description="Empty if the server needs no sign-in."
    )
    password: Secret = Field(SecretStr(""), title="Password", validate_default=True)
    password_in_clear: Annotated[bool, Mark.RARE] = Field(
        False, title="Send the password even without encryption", validate_default=True
    )
    timeout: Annotated[int, Mark.RARE] = Field(
        60, ge=1, le=600, title="Timeout", description="Seconds to send one email."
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
    def _asked_for(cls, allowed: bool, given: ValidationInfo) -> bool:
        if given.data.get("password") and given.data.get("security") == "none" and not allowed:
            raise ValueError("Others on the network could read the password. Choose an encryption, or allow this.")
        return allowed
