"""OAuth 2.0 access tokens. All runs share them, since services limit how many they hand out.

One run at a time asks for a new one, under a lease. A service that replaces its refresh token with each use takes a
second use of the old one for theft, and revokes them all.
"""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from threading import Lock
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote_plus, urlencode
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace
from pydantic import SecretStr

from console.connectors.http import auth
from console.connectors.http.client import Client, StatusError
from console.connectors.http.grants import ClientCredentials, Grant, JwtBearer, RefreshToken, signing_algorithm
from console.connectors.sharing import SharedValue, name_of
from console.connectors.waiting import acquired
from console.flows.errors import StepError
from console.flows.host import Control
from console.flows.shared_state import SharedState
from console.flows.web import Call

MARGIN = 30  # seconds before its expiry at which a token is no longer used
TIMEOUT = 30
LEASE_SECONDS = TIMEOUT + 10
ASSERTION_SECONDS = 180  # the most that Salesforce takes

ADVICE = {
    ClientCredentials: "Check it, the client ID, the secret and the scope.",
    RefreshToken: "The refresh token may have expired or been revoked. Enter a new one, or check the client's secret.",
    JwtBearer: "Check it, the issuer, subject and audience, and that the service has the key's certificate.",
}

# How the client's id and secret are sent. RFC 6749, 2.3.1, has them form-encoded in Basic, but not all services decode.
AuthMethod = Literal["basic", "body", "basic_unencoded"]


class Tokens(Struct, frozen=True):
    access: str = ""
    id: str = ""  # of the lease under which it was got, since a service may give the same token twice
    settings: str = ""  # a digest of those with which it was got
    until: float | None = None  # Salesforce states no end, and answers 401 when the time has come
    refresh: str = ""  # takes the place of the one that was typed
    method: AuthMethod = "basic"  # the one that the service last took
    lease: str = ""
    leased_until: float = 0


class TokenSource:
    def __init__(self, grant: Grant, client: Client, state: SharedState, *, fresh: bool = False) -> None:
        """`client` has the connection's limits, certificates and redactor. `fresh` passes over a stored token."""
        self.grant, self.client = grant, client
        self._shared = SharedValue(state, grant.shared_name, Tokens)
        values = [value.get_secret_value() if isinstance(value, SecretStr) else value for _, value in grant]
        self._settings = name_of("settings", values, client.tls)
        self._lock = Lock()
        self._credentials: auth.Credentials | None = None
        self._id = self._shared.read()[0].id if fresh else ""
        self._until = 0.0

    def __call__(self, control: Control, rejected: auth.Credentials | None = None) -> auth.Credentials:
        with acquired(self._lock, control):
            if not self._credentials or self._credentials is rejected or monotonic() >= self._until:
                tokens, now = self._following(control)
                self._id, self._until = tokens.id, monotonic() + (tokens.until or math.inf) - now
                self._credentials = auth.bearer(tokens.access)
                self.client.redactor.add(tokens.access, tokens.refresh)
            return self._credentials

    def _following(self, control: Control) -> tuple[Tokens, float]:
        """Another token than the one in hand: that which another run has got meanwhile, or else a new one."""
        lease = _Lease(self._shared, control, may_be_cut=not isinstance(self.grant, RefreshToken))
        while True:
            tokens, now = self._shared.change(
                lambda old, now: old if self._will_do(old, now) else lease.taken(old, now)
            )
            if self._will_do(tokens, now):
                return tokens, now
            if tokens.lease == lease.id:
                with suppress(_LeaseLost), closing(lease):
                    return self._renew(tokens, now, lease)
            control.sleep(0.05)

    def _will_do(self, tokens: Tokens, now: float) -> bool:
        return tokens.settings == self._settings and tokens.id != self._id and now < (tokens.until or math.inf)

    def _renew(self, old: Tokens, asked_at: float, lease: "_Lease") -> tuple[Tokens, float]:
        self.client.redactor.add(old.refresh)
        data, method = self._fetch(old, lease)
        got: dict[str, Any] = {"method": method, "lease": "", "leased_until": 0}
        if isinstance(self.grant, RefreshToken) and (refresh := _token(data, "refresh_token")):
            got["refresh"] = refresh
        if access := _token(data, "access_token"):
            got |= {"access": access, "id": lease.id, "settings": self._settings, "until": _until(data, asked_at)}
        stored = self._shared.change(lambda tokens, _: replace(tokens, **got))
        if not access:
            raise StepError("The token address answered, but with no token. Check it.", connection=self.client.code)
        return stored

    def _fetch(self, old: Tokens, control: Control) -> tuple[Any, AuthMethod]:
        """The standard lets a service take the secret in a header or in the body, and nothing says which it does."""
        try:
            *others, last = self._methods(old.method)
            for method in others:
                try:
                    return self._request(old, method, control), method
                except StatusError as refusal:
                    if refusal.status not in (400, 401, 403):
                        raise
            return self._request(old, last, control), last
        except StepError as error:
            cause = f"Tickwell could not get a token. {error.message}"
            if isinstance(error, StatusError) and error.status < 500:
                cause = f"The token address answered {error.status}. {ADVICE[type(self.grant)]}"
            said = f"{cause} It said: {error.said}" if isinstance(error, StatusError) and error.said else ""
            raise StepError(cause, detail=said, connection=self.client.code) from None

    def _methods(self, first: AuthMethod) -> list[AuthMethod]:
        if not self.grant.client_secret:
            return ["body"]
        methods: list[AuthMethod] = [first, "basic", "body"]
        if self._client_credentials("basic") != self._client_credentials("basic_unencoded"):
            methods.append("basic_unencoded")
        return list(dict.fromkeys(methods))

    def _client_credentials(self, method: AuthMethod) -> auth.Credentials | None:
        pair = self.grant.client_id, self.grant.client_secret.get_secret_value()
        return None if method == "body" else auth.basic(*map(quote_plus, pair) if method == "basic" else pair)

    def _request(self, old: Tokens, method: AuthMethod, control: Control) -> Any:
        grant = self.grant
        form = self._grant_fields(old) | {"scope": grant.scope}
        if method == "body":
            form |= {"client_id": grant.client_id, "client_secret": grant.client_secret.get_secret_value()}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        call = Call("POST", headers=headers, body=body, timeout=TIMEOUT, safe_to_repeat=True, changes_nothing=True)
        with closing(self.client.for_address(grant.token_url, self._client_credentials(method))) as issuer:
            return issuer.call_unredacted(call, control).json()

    def _grant_fields(self, old: Tokens) -> dict[str, str]:
        match self.grant:
            case ClientCredentials(audience=audience):
                return {"grant_type": "client_credentials", "audience": audience}
            case RefreshToken(refresh_token=typed):
                return {"grant_type": "refresh_token", "refresh_token": old.refresh or typed.get_secret_value()}
            case JwtBearer():
                self.client.redactor.add(assertion := _assertion(self.grant))
                return {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}


class _LeaseLost(Exception):
    """This run stood still for so long that another has taken over."""


class _Lease:
    """The right to ask for a token. As the `Control` of that call, it is renewed before each try and each wait."""

    def __init__(self, shared: SharedValue[Tokens], control: Control, *, may_be_cut: bool) -> None:
        self.id = uuid4().hex
        self._shared, self._control, self._may_be_cut = shared, control, may_be_cut

    def taken(self, tokens: Tokens, now: float) -> Tokens:
        return tokens if now < tokens.leased_until else replace(tokens, lease=self.id, leased_until=now + LEASE_SECONDS)

    def check(self) -> None:
        self._control.check()
        self._keep(LEASE_SECONDS)

    before_write = check

    def sleep(self, seconds: float) -> None:
        self._keep(seconds + LEASE_SECONDS)
        self._control.sleep(seconds)

    def cancelling(self, cancel: Callable[[], None]) -> AbstractContextManager[None]:
        """An abort does not break off a reply that may hold the only refresh token that still works."""
        return self._control.cancelling(cancel) if self._may_be_cut else nullcontext()

    def close(self) -> None:
        self._shared.change(lambda old, _: replace(old, lease="", leased_until=0) if old.lease == self.id else old)

    def _keep(self, seconds: float) -> None:
        kept, _ = self._shared.change(
            lambda old, now: replace(old, leased_until=now + seconds) if old.lease == self.id else old
        )
        if kept.lease != self.id:
            raise _LeaseLost


def _assertion(grant: JwtBearer) -> str:
    """By RFC 7523. Google looks for the scope here, and others beside it."""
    import jwt

    now = int(time.time())
    claims = {"iss": grant.issuer, "sub": grant.subject, "aud": grant.audience or grant.token_url, "scope": grant.scope}
    return jwt.encode(
        {name: value for name, value in claims.items() if value}
        | {"iat": now, "exp": now + ASSERTION_SECONDS, "jti": uuid4().hex},
        grant.private_key.get_secret_value(),
        signing_algorithm(grant.private_key),
        headers={"kid": grant.key_id} if grant.key_id else None,
    )


def _token(data: Any, name: str) -> str:
    token = data.get(name) if isinstance(data, dict) else None
    return token.strip() if isinstance(token, str) and token.isprintable() else ""


def _until(data: dict[str, Any], asked_at: float) -> float | None:
    with suppress(KeyError, TypeError, ValueError):
        if 0 < (seconds := float(data["expires_in"])) < math.inf:
            return asked_at + max(seconds - MARGIN, seconds / 2)
    return None
