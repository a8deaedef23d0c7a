"""What connections to mail servers share: signing in with a password, or with an OAuth 2.0 token by SASL XOAUTH2."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, SecretStr, ValidationInfo, field_validator

from console.common.validation import Document
from console.connectors.base import ConnectionType, Secret
from console.connectors.http import grants
from console.connectors.network import Certificate
from console.connectors.schema import read
from console.flows.fields import Kind, setting

Security = Literal["starttls", "tls", "none"]

_ENCRYPTIONS = {"starttls": "STARTTLS", "tls": "SSL/TLS", "none": "No encryption"}


class Password(Document):
    """The password itself is a field of the connection."""

    model_config = ConfigDict(title="Password, or none")
    kind: Literal["password"] = "password"


MailAuth = Annotated[Password | grants.Grant, setting(Kind.GROUP, "Sign-in", discriminator="kind")]


def security_setting(usual: Security) -> Any:
    help = f"Your email provider says which. Most use {_ENCRYPTIONS[usual]}."
    return setting(Kind.CHOICE, "Encryption", help, default=usual, address=True, labels=_ENCRYPTIONS)


def port_setting(help: str) -> Any:
    return setting(Kind.NUMBER, "Port", help, default=None, ge=1, le=65535, address=True)


def timeout_setting(help: str) -> Any:
    return setting(Kind.NUMBER, "Timeout", help, default=60, ge=1, le=600, advanced=True)


class MailServer(ConnectionType):
    """Each protocol words the fields that have no `setting` here. They stand here for their order."""

    icon = "mail"
    kind_title = "Provider"
    in_full = "Another mail server"

    host: str
    security: Security
    port: int | None
    auth: MailAuth = Password()
    username: str
    password: Secret = setting(
        Kind.TEXT, "Password", "Not used with OAuth.", default=SecretStr(""), validate_default=True
    )
    password_in_clear: bool = setting(
        Kind.BOOLEAN, "Send the password even without encryption", default=False, validate_default=True, advanced=True
    )
    timeout: int
    certificate: Certificate = ""

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        """Changing to OAuth removes the stored password."""
        return document if read(document, "auth.kind") in (None, "password") else document | {"password": ""}

    def lasting_names(self) -> list[str]:
        return grants.lasting_names(self.auth)

    @field_validator("password")
    @classmethod
    def _goes_with_the_user(cls, password: SecretStr, given: ValidationInfo) -> SecretStr:
        if not isinstance(given.data.get("auth"), Password) or "username" not in given.data:
            return password
        if not password and cls.model_fields["username"].is_required():
            raise ValueError("Give a password, or sign in with OAuth.")
        if bool(password) != bool(given.data["username"]):
            raise ValueError("Give both a user name and a password, or neither.")
        return password

    @field_validator("password_in_clear")
    @classmethod
    def _is_encrypted(cls, allowed: bool, given: ValidationInfo) -> bool:
        has_secret = given.data.get("password") or isinstance(given.data.get("auth"), grants.Grant)
        if has_secret and given.data.get("security") == "none" and not allowed:
            raise ValueError("Others on the network could read the password. Choose an encryption, or allow this.")
        return allowed
