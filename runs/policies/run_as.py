"""A run uses the access of its run-as user: who may be chosen as one, and what keeps a user from running."""

from collections.abc import Collection, Iterable, Mapping

from console.accounts import users
from console.accounts.granting import Resource
from console.accounts.models import User
from console.accounts.roles import Ability
from console.common.errors import Forbidden, Invalid, not_found_at
from console.connections import grants
from runs.models import Cause
from runs.policies.skip_reasons import SkipReason
from schedules.models import Schedule


def skip_reason(
    user: User | None, name: str, codes: Iterable[str], loaded: Mapping[str, Resource]
) -> SkipReason | None:
    """Why nothing that uses these connections and tables can run as this user, who is None once deleted."""
    if user is None:
        return SkipReason(Cause.USER_DELETED, f"The run-as user {name} was deleted.")
    if user.locked:
        return SkipReason(Cause.USER_LOCKED, f"The run-as user {name} is locked.")
    if not user.may(Ability.OPERATE):
        return SkipReason(Cause.LOST_ACCESS, f"The run-as user {name} has no role with access to run integrations.")
    if lacking := grants.denied(user, codes, loaded):
        resource = grants.title_of(lacking[0], loaded)
        return SkipReason(Cause.LOST_ACCESS, f"The run-as user {name} has no access to {resource}.")
    return None


def skip_reason_for(schedule: Schedule, loaded: Mapping[str, Resource] | None = None) -> SkipReason | None:
    codes = connections_of(schedule)
    loaded = grants.load(codes) if loaded is None else loaded
    return skip_reason(schedule.run_as, schedule.revision.run_as_name, codes, loaded)


def connections_of(schedule: Schedule) -> list[str]:
    return version.connections if (version := schedule.deployment.version) else []


def chosen(
    name: str | None,
    codes: Collection[str],
    *,
    by: User,
    kept: User | None = None,
    loaded: Mapping[str, Resource] | None = None,
) -> User:
    """The user that `by` asked to run as, or else the one that is `kept`, or else `by`.

    Only an administrator may bring in someone else. Anyone may leave a schedule with the user that it has.
    """
    name = name or (kept or by).username
    if name.lower() == by.username.lower():
        return by
    is_kept = kept is not None and name.lower() == kept.username.lower()
    if not is_kept:
        by.require(Ability.ADMINISTER)
        if by.token and by.token.is_narrowed:
            raise Forbidden("This token may start runs only as its own user.")
    with not_found_at("run_as"):
        user = kept if kept and is_kept else users.named(name)
    if lack := skip_reason(user, user.username, codes, grants.load(codes) if loaded is None else loaded):
        raise Invalid.at("run_as", lack.reason + (" Choose another user to run as." if is_kept else ""))
    return user


def candidates() -> list[User]:
    return [user for user in User.objects.filter(locked=False).order_by("username") if user.may(Ability.OPERATE)]
