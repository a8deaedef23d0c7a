"""Issuing a token as it was asked for, which may be for certain integrations. `console/api/scopes.py` enforces it."""

from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models.functions import Lower

from console.accounts import tokens
from console.accounts.models import Scope, Token, User
from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.wording import quoted
from console.integrations.models import Integration


class Issued(NamedTuple):
    token: str
    expires_at: datetime | None
    scope: Scope
    integrations: list[str]


@transaction.atomic
def issue(user: User, new: tokens.NewToken, *, by: User | None) -> Issued:
    """One that a user makes with a token of their own expires no later than that one."""
    expires_at = new.expiry(by.token.expires_at if by and by.token and by == user else None)
    chosen = _chosen(new, by)
    text = tokens.issue(user, new.name, by=by, expires_at=expires_at, scope=new.scope, integrations=chosen)
    return Issued(text, expires_at, new.scope, list(chosen))


def codes_of(token: Token) -> list[str]:
    """The integrations that it was issued for, less those that have been deleted."""
    return _remaining([token])[0][1]


def listed(user: User) -> list[tuple[Token, list[str]]]:
    return _remaining(list(user.tokens.all()))


def _remaining(some: list[Token]) -> list[tuple[Token, list[str]]]:
    ids = {pk for token in some for pk in token.integrations.values()}
    standing = set(Integration.objects.filter(pk__in=ids).values_list("pk", flat=True))
    return [(token, [code for code, pk in token.integrations.items() if pk in standing]) for token in some]


def _chosen(new: tokens.NewToken, by: User | None) -> dict[str, int]:
    if new.scope is not Scope.SUBMIT:
        if new.integrations:
            raise Invalid.at("integrations", "Only a token with the scope submit is for certain integrations.")
        return {}
    if not new.integrations:
        raise Invalid.at("integrations", "Choose at least one integration that the token may start.")
    if by:
        by.require(Ability.VIEW)
    wanted = Integration.objects.alias(lower=Lower("code")).filter(lower__in=map(str.lower, new.integrations))
    found = dict(wanted.order_by("code").values_list("code", "pk"))
    known = {code.lower() for code in found}
    if missing := [code for code in new.integrations if code.lower() not in known]:
        raise Invalid.at("integrations", f"There is no integration with the code {quoted(missing[0])}.")
    return found
