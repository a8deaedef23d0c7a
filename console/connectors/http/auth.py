"""The ways of signing in to a web service."""

from base64 import b64encode
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field, SecretStr, StringConstraints

from console.common.validation import Document, Name
from console.connectors.base import Mark, Secret
from console.connectors.http.addresses import Url
from console.connectors.schema import ChoiceLabels
from console.flows.web import header_name


class Credentials(NamedTuple):
    """What a request carries to show who sends it."""

    place: Literal["header", "query"]
    name: str
    value: str


def one_line(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isprintable()):
        raise ValueError("This must be one line of text.")
    return SecretStr(text)


Key = Annotated[Secret, AfterValidator(one_line)]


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
    username: Name = Field(title="User name")
    password: Secret = Field(title="Password")

    def credentials(self) -> Credentials:
        return basic(self.username, self.password.get_secret_value())


class Bearer(Document):
    model_config = ConfigDict(title="Bearer token")
    kind: Literal["bearer"] = "bearer"
    token: Key = Field(title="Token")

    def credentials(self) -> Credentials:
        return bearer(self.token.get_secret_value())


class ApiKey(Document):
    model_config = ConfigDict(title="API key")
    kind: Literal["api_key"] = "api_key"
    place: Annotated[Literal["header", "query"], ChoiceLabels(header="A header", query="The address, after the ?")] = (
        Field("header", alias="in", title="Sent in")
    )
    name: Annotated[Name, AfterValidator(header_name)] = Field(title="Name of the key", examples=["X-API-Key"])
    value: Key = Field(title="Key")

    def credentials(self) -> Credentials:
        return Credentials(self.place, self.name, self.value.get_secret_value())


class OAuth2(Document):
    model_config = ConfigDict(title="OAuth 2.0 client credentials")
    kind: Literal["oauth2"] = "oauth2"
    token_url: Annotated[Url, Mark.ADDRESS] = Field(
        title="Token address", examples=["https://login.example.com/oauth2/token"]
    )
    client_id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)] = Field(
        title="Client ID"
    )
    client_secret: Key = Field(title="Client secret")
    scope: str = Field("", max_length=2000, title="Scope", description="If the service asks for one.")
    audience: str = Field("", max_length=2000, title="Audience", description="If the service asks for one.")


Auth = Anonymous | Basic | Bearer | ApiKey | OAuth2
