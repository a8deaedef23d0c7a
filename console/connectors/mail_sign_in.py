"""The ways of signing in to a mail server: with a password, or with an OAuth 2.0 token by SASL XOAUTH2."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, ValidationInfo

from console.common.validation import Document
from console.connectors.http.grants import Grant
from console.connectors.schema import read
from console.flows.fields import Kind, setting

ENCRYPTIONS = {"starttls": "STARTTLS", "tls": "SSL/TLS", "none": "No encryption"}


class Password(Document):
    """The password itself is a field of the connection."""

    model_config = ConfigDict(title="Password, or none")
    kind: Literal["password"] = "password"


MailAuth = Annotated[
    Password | Grant, setting(Kind.GROUP, "Sign-in", "Microsoft 365 and Gmail need OAuth 2.0.", discriminator="kind")
]


def without_unused_password(document: dict[str, Any]) -> dict[str, Any]:
    """For `ConnectionType.tidy`. Changing to OAuth removes the stored password."""
    return document if read(document, "auth.kind") in (None, "password") else document | {"password": ""}


def require_encryption(allowed: bool, given: ValidationInfo) -> bool:
    """Validates `password_in_clear`."""
    has_secret = given.data.get("password") or isinstance(given.data.get("auth"), Grant)
    if has_secret and given.data.get("security") == "none" and not allowed:
        raise ValueError("Others on the network could read the password. Choose an encryption, or allow this.")
    return allowed
