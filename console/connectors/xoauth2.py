"""Signs in to a mail server with an OAuth 2.0 token, by SASL XOAUTH2, which is the same for SMTP and IMAP."""

from base64 import b64encode
from collections.abc import Callable

from console.connectors.base import ConnectionType
from console.connectors.http.client import Client
from console.connectors.http.grants import Grant
from console.connectors.http.retry import NO_RETRIES, Limits
from console.connectors.http.tokens import TokenSource
from console.connectors.network import Tls
from console.flows.host import Control
from console.flows.redaction import Redactor

LIMITS = Limits(longest_wait=10)  # so that it fits into one attempt of an alert


class XOAuth2:
    def __init__(
        self, settings: ConnectionType, grant: Grant, redactor: Redactor, tls: Tls, *, testing: bool = False
    ) -> None:
        """Tokens are added to `redactor`."""
        self._redactor = redactor
        issuer = Client(settings.code, grant.token_url, redactor, NO_RETRIES if testing else LIMITS, tls=tls)
        issuer.title = settings.name
        self._tokens = TokenSource(grant, issuer, settings.shared, fresh=testing)

    def sign_in(self, user: str, offer: Callable[[str], bool], control: Control) -> None:
        """`offer` sends the response, which is in base64, and returns whether the server rejected its token.

        A token can be revoked before its time, so a rejected one is replaced, once.
        """
        rejected = None
        for _ in range(2):
            token = self._tokens(control, rejected)
            response = b64encode(f"user={user}\1auth={token.value}\1\1".encode()).decode()
            self._redactor.add(response)
            if not offer(response):
                return
            rejected = token
