import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, SecretStr, StringConstraints, ValidationInfo, field_validator

from console.connectors import keys
from console.connectors.base import ConnectionType
from console.connectors.http import grants
from console.connectors.http.addresses import BaseUrl
from console.connectors.http.auth import Anonymous, Auth
from console.connectors.http.retry import Limits
from console.connectors.network import NO_CERTIFICATES, Certificate, Tls, tls_context
from console.flows.fields import Kind, setting
from console.flows.web import header_name
from console.flows.web.vendors import FUSION, SALESFORCE

Trimmed = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50_000)]


class HttpConnection(ConnectionType):
    label = "HTTP"
    summary = "Calls a web service's REST API, such as Salesforce or Oracle Fusion."
    icon = "globe"
    takes_alerts = True
    presets = {
        "Salesforce": {
            "base_url": "https://YOUR-DOMAIN.my.salesforce.com",
            "auth": {"kind": "oauth2", "token_url": "https://YOUR-DOMAIN.my.salesforce.com/services/oauth2/token"},
            "test_path": f"{SALESFORCE}/",
        },
        "Oracle Fusion": {
            "base_url": "https://YOUR-POD.fa.YOUR-REGION.oraclecloud.com",
            "auth": {"kind": "basic"},
            "test_path": f"{FUSION}/suppliers?limit=1",
        },
    }

    type: Literal["http"] = "http"
    base_url: BaseUrl = setting(
        Kind.TEXT,
        "Address",
        "Steps can call everything below this address, and nothing else.",
        examples=["https://api.example.com/v2"],
        address=True,
    )
    auth: Auth = setting(Kind.GROUP, "Sign-in", default=Anonymous(), discriminator="kind")
    test_path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = setting(
        Kind.TEXT, "Path to test with", "Something that Test can read.", default="", examples=["/customers?limit=1"]
    )
    calls_per_minute: int | None = setting(
        Kind.NUMBER,
        "Calls a minute",
        "The most that the service allows. All runs on this connection share them. If empty, there is no limit.",
        default=None,
        ge=1,
        le=1_000_000,
    )
    idempotency_header: Annotated[Trimmed, AfterValidator(lambda name: name and header_name(name))] = setting(
        Kind.TEXT,
        "Idempotency header",
        "Only if the service's guide names one. A call that got no answer can then be sent again, with the same key.",
        default="",
        examples=["Idempotency-Key"],
        advanced=True,
    )
    longest_wait: int = setting(
        Kind.NUMBER,
        "Longest wait",
        "Seconds that one call may wait in all, when the service says that it is too busy.",
        default=Limits().longest_wait,
        ge=0,
        le=3600,
        advanced=True,
    )
    largest_reply: int = setting(
        Kind.NUMBER,
        "Largest reply",
        "Megabytes in one reply or page.",
        default=Limits().largest_reply,
        ge=1,
        le=1000,
        advanced=True,
    )
    certificate: Certificate = ""
    client_certificate: Trimmed = setting(
        Kind.TEXT,
        "Client certificate",
        "Only for a service that asks for one (mutual TLS). In PEM format, followed by any of its issuers'.",
        default="",
        multiline=True,
        advanced=True,
    )
    client_key: keys.PrivateKey = setting(
        Kind.TEXT,
        "Client certificate's key",
        "The private key, in PEM format.",
        default=SecretStr(""),
        validate_default=True,
        multiline=True,
        advanced=True,
    )

    @classmethod
    def preload(cls) -> None:
        super().preload()
        codecs.lookup("idna")
        tls_context("http", NO_CERTIFICATES)

    @classmethod
    def tidy(cls, document: dict[str, Any]) -> dict[str, Any]:
        """Removing the client certificate removes its stored key."""
        return (
            document
            if document.get("client_certificate") or document.get("client_key")
            else document | {"client_key": ""}
        )

    @field_validator("client_certificate")
    @classmethod
    def _can_be_shown(cls, chain: str, given: ValidationInfo) -> str:
        if chain:
            chain = keys.tidied(chain)
            if given.data.get("base_url", "").lower().startswith("http:"):
                raise ValueError("A client certificate needs an address that starts with https://.")
        return chain

    @field_validator("client_key")
    @classmethod
    def _fits_the_certificate(cls, key: SecretStr, given: ValidationInfo) -> SecretStr:
        if (chain := given.data.get("client_certificate")) is None:
            return key
        if bool(chain) != bool(key):
            raise ValueError("Give both a client certificate and its key, or neither.")
        if (
            chain
            and keys.first_certificate(chain).public_key() != keys.private_key(key.get_secret_value()).public_key()
        ):
            raise ValueError("This is not the key of that certificate.")
        return key

    @property
    def tls(self) -> Tls:
        return Tls(self.certificate, self.client_certificate, self.client_key.get_secret_value())

    def lasting_names(self) -> list[str]:
        return grants.lasting_names(self.auth)
