from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from console.connectors.base import ConnectionType, Mark
from console.connectors.http.addresses import BaseUrl
from console.connectors.http.auth import Anonymous, Auth
from console.connectors.http.retry import Limits
from console.connectors.network import Certificate
from console.flows.web.vendors import FUSION, SALESFORCE


class HttpConnection(ConnectionType):
    label = "HTTP"
    summary = "Calls a web service's REST API, such as Salesforce or Oracle Fusion."
    icon = "globe"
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
    base_url: Annotated[BaseUrl, Mark.ADDRESS] = Field(
        title="Address",
        description="Steps can call everything below this address, and nothing else.",
        examples=["https://api.example.com/v2"],
    )
    auth: Auth = Field(Anonymous(), discriminator="kind", title="Sign-in")
    test_path: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = Field(
        "", title="Path to test with", description="Something that Test can read.", examples=["/customers?limit=1"]
    )
    longest_wait: Annotated[int, Mark.RARE] = Field(
        Limits().longest_wait,
        ge=0,
        le=3600,
        title="Longest wait",
        description="Seconds that one call may wait in all, when the service says that it is too busy.",
    )
    largest_reply: Annotated[int, Mark.RARE] = Field(
        Limits().largest_reply, ge=1, le=1000, title="Largest reply", description="Megabytes in one reply or page."
    )
    certificate: Certificate = ""
