"""Checking a code. Each works once, and guesses are throttled for the user, wherever they come from."""

from math import ceil

from django.db import transaction
from django.utils import timezone

from console.accounts.models import SecondFactor, User
from console.audit import chain, trail
from console.common.errors import Busy, Conflict, Invalid
from console.common.wording import counted
from console.connections.encryption import WrongKey, decrypt
from console.factors import codes

NONE = "You have no second factor."
WRONG = "That code is not right. Type the one that your app shows now, or an unused recovery code."
USED = "That code has been used. Wait for your app to show the next one."
UNREADABLE = (
    "Your app's codes can't be checked, because Tickwell's encryption key was lost. Use a recovery code, and then set "
    "up the app again. An administrator can also reset your second factor."
)


def check(user: User, typed: str, *, field: str = "code") -> SecondFactor:
    """Uses up a code from the app or a recovery code. Call it outside any transaction, so that a failure is kept."""
    with transaction.atomic():
        factor = locked(user)
        _refuse_if_held_back(factor)
        fault = _use(factor, typed)
        factor.failures, factor.failed_at = (factor.failures + 1, timezone.now()) if fault else (0, None)
        factor.save()
        if fault:
            actor = user.username if user.sign_in or user.token else trail.STRANGER
            chain.add(trail.event(actor, "access.wrong_code", user, after={"held_back_until": factor.held_back_until}))
    if fault:
        _refuse_if_held_back(factor)
        raise Invalid.at(field, fault)
    return factor


def locked(user: User) -> SecondFactor:
    if not (factor := SecondFactor.objects.select_for_update().filter(user=user).first()):
        raise Conflict(NONE)
    return factor


def _use(factor: SecondFactor, typed: str) -> str | None:
    """Returns what is wrong with the code, if anything."""
    if (digest := codes.recovery_digest(typed)) in factor.recovery_digests:
        factor.recovery_digests.remove(digest)
        trail.record(factor.user, "factor.recover", factor.user, after={"codes_left": factor.recovery_codes_left})
        return None
    try:
        step = codes.step_of(typed, decrypt(factor.secret)["secret"], timezone.now())
    except WrongKey:
        return UNREADABLE
    if step is None:
        return WRONG
    if step <= factor.last_step:
        return USED
    factor.last_step = step
    return None


def _refuse_if_held_back(factor: SecondFactor) -> None:
    if until := factor.held_back_until:
        minutes = ceil((until - timezone.now()).total_seconds() / 60)
        wait = counted(minutes, "minute") if minutes <= 120 else counted(ceil(minutes / 60), "hour")
        raise Busy(f"There have been too many wrong codes. Try again in {wait}.")
