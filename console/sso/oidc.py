"""OpenID Connect's authorization code flow, with PKCE, state and nonce, on Authlib.

Authlib checks the ID token's signature, algorithm, issuer, audience, times and nonce, and that UserInfo is about the
same person. This file adds what it leaves to its caller: that there is an ID token and a subject at all, that every
address is https, and that a reply belongs to an attempt that this browser began.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import (
    BaseApp,
    FrameworkIntegration,
    InvalidIDTokenError,
    OAuth2Mixin,
    OpenIDMixin,
)
from authlib.integrations.httpx_client import OAuth2Client
from django.contrib.sessions.backends.base import SessionBase
from django.core.cache import cache
from joserfc.errors import ExpiredTokenError, JoseError
from pydantic import AfterValidator, BaseModel

from console.common.errors import Conflict, Invalid
from console.common.validation import parse
from console.connections.encryption import WrongKey, decrypt
from console.sso.addresses import DISCOVERY, secure
from console.sso.claims import Claims
from console.sso.models import Provider
from console.sso.transport import ProviderFault, Transport

METADATA_KEPT_SECONDS = 300
ADVICE = {
    "invalid_client": "Check the client ID and the client secret, which may have expired.",
    "unauthorized_client": "Check the client ID and the client secret, which may have expired.",
    "invalid_scope": "Check the scopes.",
}

Endpoint = Annotated[str, AfterValidator(secure)]

_attempts = FrameworkIntegration("sso")  # keeps a browser's ten latest in its session, for an hour


class Metadata(BaseModel):
    issuer: str
    authorization_endpoint: Endpoint
    token_endpoint: Endpoint
    jwks_uri: Endpoint
    userinfo_endpoint: Endpoint | None = None
    id_token_signing_alg_values_supported: list[str] = ["RS256"]
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class SignInAttempt(NamedTuple):
    """What is remembered while the person is at the provider."""

    purpose: dict[str, Any]  # the caller's own
    client: str
    redirect_uri: str
    code_verifier: str
    nonce: str


class _App(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


def begin(provider: Provider, session: SessionBase, redirect_uri: str, purpose: dict[str, Any]) -> str:
    """Returns the address at the provider to send the browser to."""
    with _explaining_faults():
        made = _app(provider).create_authorization_url(redirect_uri)
    attempt = SignInAttempt(purpose, provider.client, redirect_uri, made["code_verifier"], made["nonce"])
    _attempts.set_state_data(session, made["state"], list(attempt))
    return str(made["url"])


def resume(provider: Provider, session: SessionBase, reply: Mapping[str, Any]) -> SignInAttempt:
    """The attempt that the provider's reply belongs to. It can be had only once."""
    kept = _attempts.get_state_data(session, reply.get("state"))
    _attempts.clear_state_data(session, reply.get("state"))
    if not kept:
        raise Invalid("That sign-in has expired, was used already, or began in another browser. Start again.")
    if (attempt := SignInAttempt(*kept)).client != provider.client:
        raise Conflict("The settings of single sign-on were changed meanwhile. Start again.")
    return attempt


def finish(provider: Provider, attempt: SignInAttempt, reply: Mapping[str, Any]) -> Claims:
    """Exchanges the reply's code for an ID token, and verifies that. No token is kept."""
    if "error" in reply or not reply.get("code"):
        raise _refusal(reply.get("error", "no code"), reply.get("error_description"))
    with _explaining_faults():
        app = _app(provider)
        token = app.fetch_access_token(attempt.redirect_uri, code=reply["code"], code_verifier=attempt.code_verifier)
        if not (verified := app.parse_id_token(token, attempt.nonce)):
            raise ProviderFault("The provider sent no ID token. Check that the application there uses OpenID Connect.")
        claims = Claims(dict(verified))
        if not (0 < len(claims.subject) <= 255 and claims.subject.isprintable() and verified["sub"] == claims.subject):
            raise ProviderFault("The provider's ID token does not say who signed in.")
        if "userinfo_endpoint" in app.server_metadata and _is_incomplete(claims, provider):
            return Claims(app.userinfo(token={**token, "userinfo": verified}) | claims.values)
        return claims


def _is_incomplete(claims: Claims, provider: Provider) -> bool:
    """Some providers keep the ID token small, and give names and groups only at UserInfo."""
    lacks_groups = provider.roles_claim and claims.find(provider.roles_claim) is None
    return not claims.has_overage and bool(lacks_groups or not claims.username)


def _app(provider: Provider) -> _App:
    if not provider.is_set_up:
        raise Conflict("Give the provider's issuer, client ID and client secret first.")
    # Kept, so that a provider that hangs does not hold a thread of the web server for everyone who tries to sign in.
    metadata = cache.get_or_set(f"sso-{provider.client}", lambda: _discover(provider), METADATA_KEPT_SECONDS)
    assert metadata
    takes_basic = "client_secret_basic" in metadata.token_endpoint_auth_methods_supported
    app = _App(
        _attempts,
        client_id=provider.client_id,
        client_secret=decrypt(provider.secrets)["client_secret"],
        client_kwargs={
            "scope": provider.scopes,
            "code_challenge_method": "S256",
            "token_endpoint_auth_method": "client_secret_basic" if takes_basic else "client_secret_post",
            "transport": Transport(provider.trusted_certificate),
        },
    )
    app.server_metadata.update(metadata.model_dump(exclude_none=True))
    return app


def _discover(provider: Provider) -> Metadata:
    with httpx2.Client(transport=Transport(provider.trusted_certificate)) as client:
        reply = client.get(provider.issuer + DISCOVERY)
    try:
        metadata = parse(Metadata, reply.raise_for_status().json())
    except (httpx2.HTTPStatusError, ValueError):
        raise ProviderFault(f"There is no OpenID Connect provider at {reply.url}. Check the issuer.") from None
    except Invalid as fault:
        raise ProviderFault(f"The provider's description of itself can't be used. {fault}") from None
    if metadata.issuer.rstrip("/") != provider.issuer:
        raise ProviderFault(f"The provider calls itself {metadata.issuer[:200]}, and not {provider.issuer}.")
    return metadata


def _refusal(error: object, description: object) -> ProviderFault:
    said = " ".join(str(description or error).split())[:300].rstrip(".")
    return ProviderFault(f"The provider refused: “{said}”. {ADVICE.get(str(error), '')}".strip())


@contextmanager
def _explaining_faults() -> Iterator[None]:
    try:
        yield
    except WrongKey:
        raise Conflict("The client secret was stored under another encryption key. Enter it again.") from None
    except InvalidIDTokenError as error:
        advice = " Check the clocks here and at the provider." * isinstance(error.__cause__, ExpiredTokenError)
        raise ProviderFault(f"The provider's ID token can't be trusted ({str(error).strip(': ')}).{advice}") from None
    except AuthlibBaseError as error:
        raise _refusal(error.error, error.description) from None
    except httpx2.HTTPStatusError as error:
        raise ProviderFault(f"The provider answered {error.response.status_code} at {error.request.url}.") from None
    except (httpx2.HTTPError, JoseError, ValueError, TypeError, LookupError, AttributeError) as error:
        # The libraries take a reply's shape on trust.
        raise ProviderFault("The provider sent something that can't be read.") from error
