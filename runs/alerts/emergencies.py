"""An emergency administrator's sign-in gets round single sign-on, so others are told of it."""

from django.db import transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit import trail
from console.db import bulk
from console.sso import passwords
from runs.alerts import scopes, wording
from runs.alerts.models import Condition, Rule


@transaction.atomic
def signed_in_with_password(user: User) -> None:
    if passwords.are_restricted():
        trail.record(user, "access.emergency", user)
        draft = wording.emergency_access(user.username, timezone.now())
        bulk.insert([draft.alert(rule) for rule in listening()])


def listening() -> list[Rule]:
    """It concerns every integration, so a rule's scope is no matter. If no rule asks for it, all are told."""
    rules = list(scopes.enabled())
    return [rule for rule in rules if Condition.EMERGENCY_ACCESS in rule.conditions] or rules
