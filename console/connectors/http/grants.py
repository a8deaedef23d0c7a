"""The OAuth 2.0 grants: what a connection gives in return for an access token. Email signs in with them too."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, SecretStr, StringConstraints

from console.common.validation import Document
from console.connectors.base import Secret
from console.connectors.http.addresses import Url
from console.connectors.keys import PrivateKey, private_key
from console.connectors.sharing import name_of
from console.flows.fields import Kind, setting

IF_ASKED = "If the service asks for one."


def one_line(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isprintable()):
        raise ValueError("This must be one line of text.")
    return SecretStr(text)


def signing_algorithm(key: SecretStr) -> str:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

    match private_key(key.get_secret_value()):
        case rsa.RSAPrivateKey(key_size=bits) if bits >= 2048:
            return "RS256"
        case ec.EllipticCurvePrivateKey(curve=ec.SECP256R1()):
            return "ES256"
    raise ValueError("This must be an RSA key of at least 2,048 bits, or a P-256 key.")


def _can_sign(key: SecretStr) -> SecretStr:
    signing_algorithm(key)
    return key


Key = Annotated[Secret, AfterValidator(one_line)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Scope = Annotated[str, setting(Kind.TEXT, "Scope", IF_ASKED, max_length=2000)]


class _Grant(Document):
    token_url: Url = setting(
        Kind.TEXT, "Token address", examples=["https://login.example.com/oauth2/token"], address=True
    )


class ClientCredentials(_Grant):
    model_config = ConfigDict(title="OAuth 2.0 client credentials")
    kind: Literal["oauth2"] = "oauth2"
    client_id: Id = setting(Kind.TEXT, "Client ID")
    client_secret: Key = setting(Kind.TEXT, "Client secret")
    scope: Scope = ""
    audience: str = setting(Kind.TEXT, "Audience", IF_ASKED, default="", max_length=2000)

    @property
    def shared_name(self) -> str:
        return name_of("token", self.token_url, self.client_id, self.scope, self.audience)


class RefreshToken(_Grant):
    model_config = ConfigDict(title="OAuth 2.0 refresh token")
    kind: Literal["oauth2_refresh"] = "oauth2_refresh"
    client_id: Id = setting(Kind.TEXT, "Client ID")
    client_secret: Key = setting(Kind.TEXT, "Client secret", IF_ASKED, default=SecretStr(""))
    refresh_token: Key = setting(
        Kind.TEXT, "Refresh token", "If the service replaces it, Tickwell keeps the new one. Use it nowhere else."
    )
    scope: Scope = ""

    @property
    def shared_name(self) -> str:
        """By the token that was typed and nothing else, so that its successor outlasts every other edit."""
        return name_of("token", self.token_url, self.refresh_token.get_secret_value())


class JwtBearer(_Grant):
    model_config = ConfigDict(title="OAuth 2.0 JWT bearer")
    kind: Literal["oauth2_jwt"] = "oauth2_jwt"
    issuer: Id = setting(Kind.TEXT, "Issuer", "Usually the client ID, or the service account's address.")
    subject: Text = setting(Kind.TEXT, "Subject", "The user to act as, if any.", default="")
    audience: Text = setting(Kind.TEXT, "Audience", "If empty, the token address.", default="")
    private_key: Annotated[PrivateKey, AfterValidator(_can_sign)] = setting(
        Kind.TEXT, "Private key", "In PEM format. The service has its certificate.", multiline=True
    )
    scope: Scope = ""
    key_id: Text = setting(Kind.TEXT, "Key ID", IF_ASKED, default="", advanced=True)
    client_id: Text = setting(Kind.TEXT, "Client ID", IF_ASKED, default="", advanced=True)
    client_secret: Key = setting(Kind.TEXT, "Client secret", IF_ASKED, default=SecretStr(""), advanced=True)

    @property
    def shared_name(self) -> str:
        return name_of("token", self.token_url, self.issuer, self.subject, self.audience, self.scope)


Grant = ClientCredentials | RefreshToken | JwtBearer


def lasting_names(auth: object) -> list[str]:
    return [auth.shared_name] if isinstance(auth, RefreshToken) else []
