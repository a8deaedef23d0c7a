"""Changing and deleting users, and handing over their schedules on the way."""

from django.db import transaction

from console.accounts import users
from console.accounts.models import User
from console.audit.gate import Deferred, proposable
from console.common.errors import Conflict, Invalid, not_found_at
from console.db.optimistic_locking import Seen
from console.sso import passwords
from runs.dashboard import attention
from runs.operations.users import handover


def change(user: User, changes: users.UserChange, *, by: User | None, seen: Seen = None) -> User:
    if changes.username and changes.username.lower() != user.username.lower():
        raise Invalid.at("username", "A user name can't be changed, because history refers to it.")
    if changes.service not in (None, user.service):
        raise Invalid.at("service", "A person can't become a service account, nor the other way round. Add a new user.")
    fields = changes.model_dump(mode="json", exclude_none=True, include={*users.AUDITED, "password"})
    if changes.password is not None:
        fields["password"] = users.hashed(user, changes.password)
    # Access is taken away at once, even where handing over must wait for approval.
    with Deferred() as deferred, transaction.atomic():
        administrators = _lock_and_hand_over(user, changes.hand_over_to, by, seen, deferred)
        deferred.notes.append(f"{user} has been saved. Only handing over waits for approval.")
        attention.expire_cleared_blocks()
        for_emergencies = passwords.emergency_administrators()
        users.apply(user, fields, by=by)
        if not user.administers:
            _require_another(user, administrators, for_emergencies)
        if user in for_emergencies:
            passwords.end_barred_sign_ins()
    return user


@proposable
@transaction.atomic
def delete(user: User, *, hand_over_to: str | None = None, by: User, seen: Seen = None) -> None:
    administrators = _lock_and_hand_over(user, hand_over_to, by, seen, Deferred())
    _require_another(user, administrators, passwords.emergency_administrators())
    handover.lock_schedules_of(user)  # deleting clears their run-as user, which a scheduler could write back
    users.remove(user, by=by)


def _lock_and_hand_over(
    user: User, hand_over_to: str | None, by: User | None, seen: Seen, deferred: Deferred
) -> list[User]:
    """Locks and rereads the user, and hands over if asked. Returns the administrators, who are locked too."""
    with not_found_at("hand_over_to"):
        successor = users.named(hand_over_to) if hand_over_to else None
    if successor == user:
        raise Invalid.at("hand_over_to", f"Choose someone other than {user}.")
    rows = users.lock_rows(user, successor or user)
    users.among(rows, user)
    user.refresh_from_db()
    users.snapshot(user).require(seen)
    if successor:
        with deferred.part():
            handover.hand_over(user, users.among(rows, successor), by=by)
    return [other for other in rows if other.administers]


def _require_another(user: User, administrators: list[User], for_emergencies: list[User]) -> None:
    if administrators == [user]:
        raise Conflict(f"{user} is the last administrator. Make someone else a ServiceAdministrator first.")
    if [other for other in administrators if other.can_sign_in] == [user]:
        raise Conflict(
            f"{user} is the last administrator who can sign in with a password: the others are service accounts, or "
            "have none. Make someone else a ServiceAdministrator first."
        )
    if for_emergencies == [user]:
        raise Conflict(f"{user} is the last emergency administrator. Name another under Single sign-on first.")
