"""Makes a request that came through a proxy look as it did when the client sent it."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin


class ProxyMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        meta = request.META
        meta["REMOTE_ADDR"] = client_address(meta.get("REMOTE_ADDR", ""), meta.pop("HTTP_X_FORWARDED_FOR", ""))
        # Tickwell speaks no TLS, so an https address means that a proxy ended it. Taking that as given spares a
        # silent proxy an endless redirect, and a client that forges "http" only gets itself redirected.
        if settings.SECURE_SSL_REDIRECT and meta.get("HTTP_X_FORWARDED_PROTO") != "http":
            meta["wsgi.url_scheme"] = "https"


def client_address(peer: str, forwarded_for: str) -> str:
    """Each proxy adds its own peer on the right, so the header is true only as far back as the first stranger."""
    client = _address(peer)
    for hop in reversed(forwarded_for.split(",")):
        if not (client and any(client in network for network in settings.TRUSTED_PROXIES)):
            break
        if not (earlier := _address(hop)):
            break
        client = earlier
    return str(client or peer)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    text = text.strip()
    if text.startswith("[") or text.count(":") == 1:  # some proxies add the port
        text = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
