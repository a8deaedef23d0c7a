"""Microsoft 365 and Gmail, whose servers and sign-in addresses nobody should have to look up."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, create_model

from console.common.validation import Name
from console.connectors.mail_server import Security
from console.connectors.shorthands import Shorthand
from console.flows.fields import Kind, setting

_MICROSOFT_TOKENS = "https://login.microsoftonline.com/{}/oauth2/v2.0/token"


def _tenant(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", text):
        raise ValueError("Give the Directory (tenant) ID, or your domain, such as example.com.")
    return text


class Microsoft365(Shorthand):
    kind, label = "microsoft_365", "Microsoft 365"
    note = "Register an app in Microsoft Entra, and let it use the mailbox. Its page shows the IDs and the secret."
    fixed: ClassVar = {
        "auth.kind": "oauth2",
        "auth.scope": "https://outlook.office365.com/.default",
        "auth.audience": None,
        "password": "",
    }
    makes = "auth.token_url"

    tenant: Annotated[Name, AfterValidator(_tenant)] = setting(
        Kind.TEXT, "Tenant", "The Directory (tenant) ID, or your organisation's domain.", examples=["example.com"]
    )

    def made(self) -> str:
        return _MICROSOFT_TOKENS.format(self.tenant)

    @classmethod
    def fields_in(cls, made: str) -> dict[str, Any]:
        start, _, end = _MICROSOFT_TOKENS.partition("{}")
        return {"tenant": made.removeprefix(start).removesuffix(end)}


class Gmail(Shorthand):
    kind, label = "gmail", "Gmail, with an app password"
    note = "The user name is the address. Make an app password in its Google Account: the usual one is refused."
    fixed: ClassVar = {"auth.kind": "password"}


class GmailOAuth(Shorthand):
    kind, label = "gmail_oauth", "Gmail, with OAuth 2.0"
    note = "Make an OAuth client in Google Cloud, and get a refresh token for the scope https://mail.google.com/."
    fixed: ClassVar = {
        "auth.kind": "oauth2_refresh",
        "auth.token_url": "https://oauth2.googleapis.com/token",
        "auth.scope": None,
        "password": "",
    }


def providers(security: Security, *, microsoft: str, google: str) -> list[type[Shorthand]]:
    """For one protocol, given each provider's server for it."""
    server = {"security": security, "port": None, "password_in_clear": None, "certificate": None}
    hosts: dict[type[Shorthand], str] = {Microsoft365: microsoft, Gmail: google, GmailOAuth: google}
    return [_fixing(provider, server | {"host": host}) for provider, host in hosts.items()]


def _fixing(provider: type[Shorthand], settings: dict[str, Any]) -> type[Shorthand]:
    made = create_model(provider.__name__, __base__=provider)
    made.fixed = {**provider.fixed, **settings}
    return made
