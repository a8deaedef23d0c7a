"""Carries Authlib's requests as a connection's are carried: under the egress policy, and within a time and a size."""

from contextlib import closing

import httpx2

from console.common.errors import Refusal
from console.connectors.egress_policy import OffLimits
from console.connectors.http.transport import HttpTransport, ReplyTooLarge
from console.connectors.network import Tls, describe_failure
from console.flows.messages import UNATTENDED
from console.flows.web import Call

SECONDS = 10
LARGEST_REPLY = 1_000_000


class ProviderFault(Refusal):
    """The provider can't be reached, or what it sent can't be trusted."""

    status = 424


class Transport(httpx2.BaseTransport):
    def __init__(self, trusted_certificate: str) -> None:
        self.tls = Tls(trusted_certificate)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url, host = str(request.url), request.url.host
        call = Call(request.method, body=request.read(), timeout=SECONDS)
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "content-length")}
        try:
            with closing(HttpTransport(url, self.tls, LARGEST_REPLY)) as transport:
                reply = transport.exchange(call, url, headers, UNATTENDED)
        except OSError as error:
            raise ProviderFault(describe_failure(error, host, SECONDS)) from None
        except OffLimits as error:
            raise ProviderFault(str(error)) from None
        except ReplyTooLarge:
            raise ProviderFault(f"The reply of {host} is larger than {LARGEST_REPLY // 1_000_000} MB.") from None
        media_type = reply.headers.get("content-type", "").partition(";")[0]
        return httpx2.Response(reply.status, headers={"content-type": media_type}, text=reply.text or "")
