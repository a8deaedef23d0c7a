"""Deciding who someone is once the provider has vouched for them, and which roles they now have."""

from contextlib import suppress

from django.db import transaction

from console.accounts import tokens, users
from console.accounts.models import Link, User
from console.accounts.roles import Role
from console.audit import trail
from console.common.errors import Conflict, Forbidden, Invalid
from console.common.validation import parse
from console.runtimes import DEFAULT_RUNTIME, Runtime
from console.sso import configuring, identities, role_losses
from console.sso.claims import Claims
from console.sso.models import Identity, Provider
from runs.operations.users import editing
from runs.upcoming import outlook
from schedules.models import Schedule

PROVIDER = User(username=trail.PROVIDER)  # as whom the audit trail has these changes
NO_ROLE = "You have no role in Tickwell. Ask an administrator for one."
NOT_LINKED = (
    "Your account is not linked to a user of Tickwell, and your name there is taken or can't be used. "
    "Ask an administrator to let you in, and then sign in again."
)


def admit(asked: Provider, claims: Claims) -> User:
    """The user to sign in. Refusals come after the commit, since roles that were taken away must stay so."""
    with transaction.atomic():
        provider = configuring.locked()
        if not provider.enabled or provider.client != asked.client:
            raise Conflict("The settings of single sign-on were changed meanwhile. Start again.")
        roles = claims.roles(provider)
        if identity := identities.known_as(provider, claims.subject):
            user: User | None = identity.user
            if roles is not None and roles != identity.user.roles:
                _change_roles(identity, roles)
            if not identity.user.roles:
                _shut_out(identity.user)
        else:
            user = _add_or_list(provider, claims, roles or [])
    if not user:
        raise Forbidden(NOT_LINKED if roles else NO_ROLE)
    if user.locked:
        raise Forbidden(f"The user {user} is locked. Ask an administrator.")
    if not user.roles:
        raise Forbidden(NO_ROLE)
    return user


def _add_or_list(provider: Provider, claims: Claims, roles: list[Role]) -> User | None:
    """A name that is taken never leads to the user who has it: only a person may say that the two are the same."""
    if roles:
        zone = Runtime.objects.get(code=DEFAULT_RUNTIME).zone.key
        facts = {"username": claims.username, "name": claims.text("name"), "roles": roles, "time_zone": zone}
        with suppress(Conflict, Invalid):
            return identities.add_user(parse(users.Person, facts), claims.subject, by=PROVIDER)
    identities.note_applicant(provider, claims, roles)
    return None


def _change_roles(identity: Identity, roles: list[Role]) -> None:
    user = identity.user
    lost = [role for role in user.roles if role not in roles]
    theirs = Schedule.objects.filter(run_as=user)
    were_blocked = set(outlook.blocked(theirs))
    try:
        editing.change(user, users.UserChange(roles=roles), by=PROVIDER)
    except Conflict as last:
        raise Forbidden(
            f"The provider no longer makes you an administrator, and nothing has been changed. {last.detail} "
            "Until then, sign in with your password."
        ) from None
    blocked = set(outlook.blocked(theirs))
    role_losses.record(identity, lost, blocked - were_blocked, blocked)


def _shut_out(user: User) -> None:
    """Whatever they still held would work again, unasked, as soon as they had any role."""
    for token in user.tokens.all():
        tokens.revoke(token, by=PROVIDER)
    user.sign_ins.all().delete()
    Link.objects.filter(user=user).delete()
