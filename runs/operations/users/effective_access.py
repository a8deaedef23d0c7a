"""A user's effective access, by the same checks that decide each request and each run."""

from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Lower

from console.accounts.granting import Resource
from console.accounts.models import Token, User
from console.accounts.roles import Ability, allows
from console.connections import grants
from console.integrations import access, deployments
from console.integrations.models import Deployment
from runs.operations.users import handover
from runs.upcoming import outlook
from schedules.models import Schedule


class Allowed(NamedTuple):
    ability: Ability
    roles: list[str]  # those of the user's that give it


class Granted(NamedTuple):
    resource: Resource
    why: list[str]


class EffectiveAccess(NamedTuple):
    """For a locked user, the first four are what unlocking would give back."""

    abilities: list[Allowed]
    connections: list[Granted]
    tables: list[Granted]
    integrations: QuerySet[Deployment]
    schedules: QuerySet[Schedule]
    skip_reasons: dict[int, str]  # why some of those schedules don't run
    tokens: list[Token]


def of(user: User) -> EffectiveAccess:
    return EffectiveAccess(
        [Allowed(ability, [r for r in user.roles if allows([r], ability)]) for ability in Ability if user.may(ability)],
        [Granted(connection, _why(user, connection, "connection")) for connection in grants.usable(user)],
        [Granted(table, _why(user, table, "table")) for table in grants.usable_tables(user)],
        _runnable(user),
        handover.schedules_of(user),
        {pk: found.reason for pk, found in outlook.blocked(Schedule.objects.filter(run_as=user)).items()},
        list(user.tokens.all()),
    )


def _why(user: User, resource: Resource, noun: str) -> list[str]:
    reasons = [f"Administrators may use every {noun}"] if user.may(Ability.ADMINISTER) else []
    reasons += [f"Granted to the role {role}" for role in user.roles if role in resource.granted_roles]
    return reasons + ([f"Granted to {user} by name"] if user in resource.granted_users.all() else [])


def _runnable(user: User) -> QuerySet[Deployment]:
    active = deployments.brief().exclude(version=None)
    if not user.may(Ability.OPERATE):
        return active.none()
    sets = {} if user.may(Ability.ADMINISTER) else dict(access.by_connections(active))
    barred = [pk for deployment in access.barred(user, sets) for pk in sets[deployment]]
    return active.exclude(pk__in=barred).order_by(Lower("integration__name"), "pk")
