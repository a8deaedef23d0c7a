"""The outcome of an administrator's latest test. It stays in their session, so the map can be tried against it."""

import json
from typing import Any

from django.contrib.sessions.backends.base import SessionBase

from console.common.errors import Refusal
from console.sso import identities
from console.sso.claims import Claims
from console.sso.models import Provider

KEY = "sso_trial"


def keep(session: SessionBase, provider: Provider, outcome: Claims | Refusal) -> None:
    kept = {"claims": outcome.values} if isinstance(outcome, Claims) else {"fault": outcome.detail}
    session[KEY] = {"client": provider.client, **kept}


def latest(session: SessionBase, provider: Provider) -> dict[str, Any] | None:
    kept: dict[str, Any] = session.get(KEY, {})
    if kept.get("client") != provider.client:
        return None
    if "fault" in kept:
        return kept
    claims = Claims(kept["claims"])
    shown = {
        "claims": [(name, _text(value)) for name, value in sorted(claims.values.items())],
        "who": claims.username or claims.subject,
        "identity": identities.known_as(provider, claims.subject),
        "lacks_claim": provider.roles_claim and claims.find(provider.roles_claim) is None,
    }
    try:
        return shown | {"roles": claims.roles(provider)}
    except Refusal as refusal:
        return shown | {"fault": refusal.detail}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
