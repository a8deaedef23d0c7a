"""Where a provider may be."""

from urllib.parse import urlsplit

from console.connectors.http import addresses

DISCOVERY = "/.well-known/openid-configuration"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def secure(url: str) -> str:
    parts = urlsplit(addresses.checked(url))
    if parts.scheme != "https" and parts.hostname not in THIS_MACHINE:
        raise ValueError("This must start with https://, or sign-ins could be read and forged on the way.")
    return url
