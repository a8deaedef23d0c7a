from typing import Annotated, Literal

from pydantic import StringConstraints

from console.connectors.base import ConnectionType
from console.connectors.http.addresses import BaseUrl
from console.connectors.http.auth import Anonymous, Auth
from console.connectors.http.retry import Limits
from console.connectors.network import Certificate
from console.flows.fields import Kind, setting
from console.flows.web.vendors import FUSION, SALESFORCE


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
