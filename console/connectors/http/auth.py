"""The ways of signing in to a web service."""

from base64 import b64encode
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict

from console.common.validation import Document, Name
from console.connectors.base import Secret
from console.connectors.http.grants import Grant, Key
from console.flows.fields import Kind, setting
from console.flows.web import header_name


class Credentials(NamedTuple):
    """What a request carries to show who sends it."""

    place: Literal["header", "query"]
    name: str
    value: str


def basic(username: str, password: str) -> Credentials:
    return Credentials("header", "Authorization", "Basic " + b64encode(f"{username}:{password}".encode()).decode())


def bearer(token: str) -> Credentials:
    return Credentials("header", "Authorization", f"Bearer {token.removeprefix('Bearer ')}")


class Anonymous(Document):
    model_config = ConfigDict(title="None")
    kind: Literal["none"] = "none"

    def credentials(self) -> None:
        return None


class Basic(Document):
    model_config = ConfigDict(title="User name and password")
    kind: Literal["basic"] = "basic"
    username: Name = setting(Kind.TEXT, "User name")
    password: Secret = setting(Kind.TEXT, "Password")

    def credentials(self) -> Credentials:
        return basic(self.username, self.password.get_secret_value())


class Bearer(Document):
    model_config = ConfigDict(title="Bearer token")
    kind: Literal["bearer"] = "bearer"
    token: Key = setting(Kind.TEXT, "Token")

    def credentials(self) -> Credentials:
        return bearer(self.token.get_secret_value())


class ApiKey(Document):
    model_config = ConfigDict(title="API key")
    kind: Literal["api_key"] = "api_key"
    place: Literal["header", "query"] = setting(
        Kind.CHOICE,
        "Sent in",
        default="header",
        alias="in",
        labels={"header": "A header", "query": "The address, after the ?"},
    )
    name: Annotated[Name, AfterValidator(header_name)] = setting(Kind.TEXT, "Name of the key", examples=["X-API-Key"])
    value: Key = setting(Kind.TEXT, "Key")

    def credentials(self) -> Credentials:
        return Credentials(self.place, self.name, self.value.get_secret_value())


Auth = Anonymous | Basic | Bearer | ApiKey | Grant
