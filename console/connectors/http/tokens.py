"""OAuth 2.0 access tokens. The runs of one process share them, since services limit how many they hand out."""

import math
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote_plus, urlencode

from console.connectors.http import auth
from console.connectors.http.client import Client, StatusError
from console.connectors.waiting import acquired
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.web import Call

MARGIN = 30  # seconds before its expiry at which a token is no longer used

# How the client's id and secret are sent. RFC 6749, 2.3.1, has them form-encoded in Basic, but not all services decode.
AuthMethod = Literal["basic", "body", "basic_unencoded"]


@dataclass
class _CachedToken:
    credentials: auth.Credentials | None = None
    until: float = 0
    lock: Lock = field(default_factory=Lock)
    method: AuthMethod = "basic"  # the one that the service last took


@lru_cache(maxsize=1024)
def _shared(settings: auth.OAuth2, certificate: str) -> _CachedToken:
    return _CachedToken()


class TokenSource:
    def __init__(self, settings: auth.OAuth2, client: Client, *, fresh: bool = False) -> None:
        self.settings, self.client = settings, client
        self.shared = _CachedToken() if fresh else _shared(settings, client.certificate)

    def __call__(self, control: Control, rejected: auth.Credentials | None) -> auth.Credentials:
        shared = self.shared
        with acquired(shared.lock, control):
            if not shared.credentials or shared.credentials is rejected or monotonic() >= shared.until:
                asked_at = monotonic()
                shared.credentials, seconds = self._read(self._fetch(control))
                shared.until = asked_at + max(seconds - MARGIN, seconds / 2)
            return shared.credentials

    def _fetch(self, control: Control) -> Any:
        """The standard lets a service take the secret in a header or in the body, and nothing says which it does."""
        try:
            *others, last = self._methods()
            for method in others:
                try:
                    return self._request(control, method)
                except StatusError as refusal:
                    if refusal.status not in (400, 401, 403):
                        raise
            return self._request(control, last)
        except StepError as error:
            cause = f"Tickwell could not get a token. {error.message}"
            if isinstance(error, StatusError) and error.status < 500:
                cause = f"The token address answered {error.status}. Check it, the client ID, the secret and the scope."
            said = f"{cause} It said: {error.said}" if isinstance(error, StatusError) and error.said else ""
            raise StepError(cause, detail=said, connection=self.client.code) from None

    def _methods(self) -> list[AuthMethod]:
        methods: list[AuthMethod] = [self.shared.method, "basic", "body"]
        if self._credentials("basic") != self._credentials("basic_unencoded"):
            methods.append("basic_unencoded")
        return list(dict.fromkeys(methods))

    def _credentials(self, method: AuthMethod) -> auth.Credentials | None:
        pair = self.settings.client_id, self.settings.client_secret.get_secret_value()
        return None if method == "body" else auth.basic(*map(quote_plus, pair) if method == "basic" else pair)

    def _request(self, control: Control, method: AuthMethod) -> Any:
        settings, secret = self.settings, self.settings.client_secret.get_secret_value()
        form = {"grant_type": "client_credentials", "scope": settings.scope, "audience": settings.audience}
        if method == "body":
            form |= {"client_id": settings.client_id, "client_secret": secret}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        call = Call("POST", headers=headers, body=body, timeout=30, safe_to_repeat=True, changes_nothing=True)
        with closing(self.client.for_address(settings.token_url, self._credentials(method))) as issuer:
            data = issuer.call_unredacted(call, control).json()
        self.shared.method = method
        return data

    def _read(self, data: Any) -> tuple[auth.Credentials, float]:
        token = data.get("access_token") if isinstance(data, dict) else None
        if not (isinstance(token, str) and token.strip() and token.isprintable()):
            raise StepError("The token address answered, but with no token. Check it.", connection=self.client.code)
        seconds = math.inf  # Salesforce states none, and answers 401 when the time has come
        with suppress(KeyError, TypeError, ValueError):
            seconds = float(data["expires_in"])
        return auth.bearer(token.strip()), seconds if seconds > 0 else math.inf
