"""Setting up, replacing and removing a second factor. Whoever has one needs a code from it to change it."""

from django.db import transaction
from django.utils import timezone

from console.accounts import factor_policy, sign_ins, users
from console.accounts.models import SecondFactor, User
from console.audit import trail
from console.common.errors import Conflict, Invalid
from console.connections.encryption import encrypt
from console.factors import checking, codes

MISMATCH = (
    "That code doesn't match. Check that the app has this very key and that the phone's clock is right, and type the "
    "code that it shows now."
)


def set_up(user: User, secret: str, code: str, *, current_code: str = "") -> list[str]:
    """Returns the recovery codes, which can't be shown again. The user's other sign-ins end."""
    require_possible(user)
    if (step := codes.step_of(code, secret, timezone.now())) is None:
        raise Invalid.at("code", MISMATCH)
    replaced = user.factor if user.has_factor else None
    if needs_current_code(user):
        if not current_code:
            raise Invalid.at("current_code", "Give a code from the app that you use now, or a recovery code.")
        checking.check(user, current_code, field="current_code")
    recovery_codes = codes.new_recovery_codes()
    with transaction.atomic():
        users.lock_row(user)
        if SecondFactor.objects.filter(user=user).exclude(pk=replaced.pk if replaced else 0).exists():
            raise Conflict("A second factor has just been set up for you elsewhere. Reload to see it.")
        SecondFactor.objects.filter(user=user).delete()
        SecondFactor.objects.create(
            user=user,
            secret=encrypt({"secret": secret}),
            last_step=step,
            recovery_digests=[codes.recovery_digest(each) for each in recovery_codes],
        )
        sign_ins.others(user, user).delete()
        user.sign_ins.update(with_factor=True)
        trail.record(user, "factor.set_up", user, after={"replaces_another": bool(replaced) or None})
    return recovery_codes


def needs_current_code(user: User) -> bool:
    """Not from someone who has just signed in with one, which may have been their last recovery code."""
    return user.has_factor and not (user.sign_in and user.sign_in.with_factor and user.sign_in.is_fresh)


def require_possible(user: User) -> None:
    if not user.has_usable_password():
        raise Conflict(f"A second factor goes with a password, and {user} has none.")


def renew_recovery_codes(user: User, code: str) -> list[str]:
    checking.check(user, code)
    recovery_codes = codes.new_recovery_codes()
    with transaction.atomic():
        factor = checking.locked(user)
        factor.recovery_digests = [codes.recovery_digest(each) for each in recovery_codes]
        factor.save(update_fields=["recovery_digests"])
        trail.record(user, "factor.renew_codes", user)
    return recovery_codes


def turn_off(user: User, code: str) -> None:
    if factor_policy.applies_to(user):
        raise Conflict("Your role needs a second factor, so it can't be turned off. You can move it to a new phone.")
    checking.check(user, code)
    with transaction.atomic():
        users.lock_row(user)
        checking.locked(user).delete()
        trail.record(user, "factor.turn_off", user)


@transaction.atomic
def reset(user: User, *, by: User | None) -> None:
    """For a lost phone. Their sign-ins end, since one may be on that phone."""
    if users.person_behind(by) == user.username:
        raise Conflict("You can't reset your own second factor. Use a recovery code, or ask another administrator.")
    user = users.lock_row(user)
    if not user.has_factor:
        raise Conflict(f"{user} has no second factor.")
    user.factor.delete()
    user.sign_ins.all().delete()
    user.factor_reset_by, user.factor_reset_at = users.person_behind(by), timezone.now()
    user.save(update_fields=["factor_reset_by", "factor_reset_at"])
    trail.record(by, "factor.reset", user)
