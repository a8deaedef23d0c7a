"""Sign-in throttling: who is held back after wrong passwords, which django-axes enforces, and after wrong codes."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Max, Sum
from django.utils import timezone

LONGEST_HOLD = timedelta(days=1)


def held_back(usernames: Iterable[str]) -> dict[str, datetime]:
    """By user name, when the throttling ends, for those who are throttled at any address."""
    names = {name.lower(): name for name in usernames}
    recent = AccessAttempt.objects.filter(
        username__in=names, attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    by_address = recent.values("username", "ip_address").annotate(
        failures=Sum("failures_since_start"), last=Max("attempt_time")
    )
    return {
        names[str(row["username"])]: row["last"] + settings.AXES_COOLOFF_TIME
        for row in by_address.filter(failures__gte=settings.AXES_FAILURE_LIMIT).order_by("last")
    }


def after_wrong_codes(failures: int, last_at: datetime | None) -> datetime | None:
    """When the throttling ends, if it has not. Each round of wrong codes doubles it, for a code has only six digits."""
    rounds, since = divmod(failures, settings.AXES_FAILURE_LIMIT)
    if since or not rounds or not last_at:
        return None
    until: datetime = last_at + min(settings.AXES_COOLOFF_TIME * 2 ** min(rounds - 1, 10), LONGEST_HOLD)
    return until if until > timezone.now() else None
