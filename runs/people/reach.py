"""What a user can reach, by the same checks that decide each request and each run."""

from typing import NamedTuple

from django.db.models.functions import Lower

from console.accounts.models import Token, User
from console.accounts.roles import Ability, allows
from console.connections import grants
from console.connections.models import Connection
from console.integrations import access, deployments
from console.integrations.models import Deployment
from runs import runas
from runs.people import handover
from schedules.models import Schedule


class Held(NamedTuple):
    ability: Ability
    roles: list[str]  # those of the user's that give it


class Granted(NamedTuple):
    connection: Connection
    why: list[str]


class Owned(NamedTuple):
    schedule: Schedule
    obstacle: str | None  # why it doesn't run


class Reach(NamedTuple):
    """For a locked user, the first three are what unlocking would give back."""

    abilities: list[Held]
    connections: list[Granted]
    integrations: list[Deployment]
    schedules: list[Owned]
    tokens: list[Token]


def of(user: User) -> Reach:
    return Reach(
        [Held(ability, [r for r in user.roles if allows([r], ability)]) for ability in Ability if user.may(ability)],
        [Granted(connection, _why(user, connection)) for connection in grants.usable(user)],
        _runnable(user),
        _owned(user),
        list(user.tokens.all()),
    )


def _why(user: User, connection: Connection) -> list[str]:
    reasons = ["Administrators may use every connection"] if user.may(Ability.ADMINISTER) else []
    reasons += [f"Granted to the role {role}" for role in user.roles if role in connection.granted_roles]
    return reasons + ([f"Granted to {user} by name"] if user in connection.granted_users.all() else [])


def _runnable(user: User) -> list[Deployment]:
    if not user.may(Ability.OPERATE):
        return []
    active = list(deployments.brief().exclude(version=None).order_by(Lower("integration__name"), "pk"))
    barred = set(access.barred(user, active))
    return [deployment for deployment in active if deployment not in barred]


def _owned(user: User) -> list[Owned]:
    schedules = handover.schedules_of(user)
    loaded = grants.load({code for schedule in schedules for code in runas.connections_of(schedule)})
    obstacles = [runas.obstacle_to(schedule, loaded) for schedule in schedules]
    return [Owned(schedule, found and found.reason) for schedule, found in zip(schedules, obstacles, strict=True)]
